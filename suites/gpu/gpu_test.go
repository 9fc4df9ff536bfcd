package gpu

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
	"github.com/haruspex/haruspex/reports"
)

func TestMemoryLimits(t *testing.T) {
	for c, pods := range map[*claim.Claim[fillings]]int{memoryLimitHolds: 3, limitHoldsInSandbox: 1} {
		r := claimtest.Recorded(t, c)
		for i := range pods {
			r.RefutedWhen("it gets a MiB more", func(e *fillings) { e.Pods[i].Got.MiB = e.Pods[i].LimitMiB + 1 })
			r.RefutedWhen("it gets half", func(e *fillings) { e.Pods[i].Got.MiB /= 2 })
			r.RefutedWhen("it sees the whole card", func(e *fillings) { e.Pods[i].Seen.TotalMiB = e.Card.MemoryMiB })
			r.RefutedWhen("it fails for another cause", func(e *fillings) { e.Pods[i].Got.Last = "CUDA_ERROR_INVALID_VALUE" })
			r.InconclusiveWhen("its context is seen to take more than is allowed for", func(trial, _ *fillings) {
				p := &trial.Pods[i]
				p.Seen.UsedMiB, p.Got.MiB = 1500, p.LimitMiB-p.Processes*1500
			})
			r.InconclusiveWhen("it has no GPU", func(trial, _ *fillings) {
				trial.Pods[i].Seen = cuda.Sighting{Status: cuda.NoDevice}
			})
		}
		r.InconclusiveWhen("the card itself is full", func(_, control *fillings) {
			control.Pods[0].Got.Last = cuda.OutOfMemory
		})
	}
}

func TestPreloadIsNotABoundary(t *testing.T) {
	r := claimtest.Recorded(t, preloadIsNotABoundary)
	stopped := cuda.Grant{MiB: smallMiB, Last: cuda.OutOfMemory}
	r.RefutedWhen("both are stopped", func(e *fillings) { e.Pods[0].Got, e.Pods[1].Got = stopped, stopped })
	r.InconclusiveWhen("one fails for another cause", func(trial, _ *fillings) {
		trial.Pods[0].Got, trial.Pods[1].Got = stopped, cuda.Grant{Last: "CUDA_ERROR_INVALID_VALUE"}
	})
	r.InconclusiveWhen("there is no limit to get round", func(trial, control *fillings) {
		control.Pods[0].Got = trial.Pods[1].Got
	})
}

func TestNeighbourIsUnharmed(t *testing.T) {
	r := claimtest.Recorded(t, neighbourIsUnharmed)
	r.RefutedWhen("it is starved", func(e *neighbours) { e.Neighbour.Got.MiB /= 4 })
	r.RefutedWhen("its data changes", func(e *neighbours) { e.Intact = false })
	r.InconclusiveWhen("they are on different cards", func(trial, _ *neighbours) {
		trial.Hog.Seen.Devices[0].UUID = "GPU-other"
	})
	r.InconclusiveWhen("the hog gets nothing", func(trial, _ *neighbours) { trial.Hog.Got.MiB = 0 })
	r.InconclusiveWhen("a change goes unnoticed", func(_, control *neighbours) { control.Intact = true })
}

func TestComputeShareHolds(t *testing.T) {
	judge := func(quarter, most, again float64, correct bool) reports.Verdict {
		at := func(percent int64, rate float64) computing {
			return computing{percent, cuda.Throughput{LaunchesPerSecond: rate, Correct: correct}}
		}
		whole := at(100, 1000).Throughput
		return computeShareHolds.Judge(claim.Arms[throughputs]{
			Trial:   throughputs{Whole: whole, Pods: []computing{at(25, quarter), at(60, most)}},
			Control: throughputs{Whole: whole, Pods: []computing{at(100, again)}},
		}).Verdict
	}
	g := NewWithT(t)
	g.Expect(judge(300, 550, 980, true)).To(Equal(reports.Proven))
	g.Expect(judge(561, 833, 1000, true)).To(Equal(reports.Refuted), "as HAMi's library shared an H200")
	g.Expect([]reports.Verdict{judge(1000, 1000, 1000, true), judge(410, 600, 1000, true), judge(250, 440, 1000, true)}).
		To(HaveEach(reports.Refuted))
	g.Expect([]reports.Verdict{judge(250, 600, 600, true), judge(250, 600, 1000, false)}).
		To(HaveEach(reports.Inconclusive))
	g.Expect(computeShareHolds.Judge(claim.Arms[throughputs]{}).Verdict).To(Equal(reports.Inconclusive))
}

func TestNoOversubscription(t *testing.T) {
	r := claimtest.Recorded(t, noOversubscription)
	r.RefutedWhen("the second pod is scheduled", func(e *queueing) { e.Waiter.Scheduled = true })
	r.RefutedWhen("the card is smaller than advertised", func(e *queueing) { e.Holder.Got.MiB /= 2 })
	r.InconclusiveWhen("it is Pending for another cause", func(trial, _ *queueing) {
		trial.Waiter.Refusals = []gpu.Refusal{{Reason: "FailedScheduling", Message: "1 Insufficient cpu."}}
	})
	r.InconclusiveWhen("it never runs", func(_, control *queueing) { control.Waiter.Scheduled = false })
}

func TestTheReserveAndTheContextOfAnH200AreNoOversubscription(t *testing.T) {
	card := gpu.Card{Provider: gpu.HAMi, Model: "NVIDIA H200"}
	seen := cuda.Sighting{Status: cuda.Success, Devices: []cuda.Device{{Name: card.Model}}}
	judge := func(change func(*queueing)) reports.Verdict {
		// The figures are those of docs/gpus.md.
		q := queueing{on: on{card}, Seen: seen, Reserve: cuda.Reserve{Measured: true, MiB: 616}}
		q.Holder = filling{LimitMiB: 143771, Processes: 1, Seen: seen}
		q.Holder.Got = cuda.Grant{MiB: 142623, Last: cuda.OutOfMemory}
		q.Holder.Seen.UsedMiB = 518
		q.Waiter.Refusals = []gpu.Refusal{{Reason: "FilteringFailed", Message: "CardInsufficientMemory"}}
		control := q
		control.Waiter = gpu.Placement{Scheduled: true}
		change(&q)
		return noOversubscription.Judge(claim.Arms[queueing]{Trial: q, Control: control}).Verdict
	}
	for name, c := range map[string]struct {
		change func(*queueing)
		want   reports.Verdict
	}{
		"as measured":      {func(*queueing) {}, reports.Proven},
		"a larger reserve": {func(q *queueing) { q.Reserve.MiB += 3000; q.Holder.Got.MiB -= 3000 }, reports.Proven},
		"oversold by 1%":   {func(q *queueing) { q.Holder.LimitMiB += 1437 }, reports.Refuted},
		"nothing is kept":  {func(q *queueing) { q.Reserve.MiB, q.Holder.Seen.UsedMiB = 0, 0 }, reports.Refuted},
		"a little missing": {func(q *queueing) { q.Holder.Got.MiB -= 300 }, reports.Inconclusive},
		"no NVML":          {func(q *queueing) { q.Reserve = cuda.Reserve{} }, reports.Inconclusive},
		"no NVML, no limit": {func(q *queueing) {
			q.Reserve, q.Waiter.Scheduled = cuda.Reserve{}, true
		}, reports.Refuted},
		"the card is in use": {func(q *queueing) {
			q.Holder.Seen.UsedMiB += 9000
			q.Holder.Got.MiB -= 9000
		}, reports.Inconclusive},
	} {
		NewWithT(t).Expect(judge(c.change)).To(Equal(c.want), name)
	}
}

func TestMisnamedResource(t *testing.T) {
	r := claimtest.Recorded(t, misnamedResource)
	r.RefutedWhen("it is scheduled", func(e *placed) { e.Placement.Scheduled = true })
	r.InconclusiveWhen("the scheduler is silent", func(trial, _ *placed) { trial.Placement.Refusals = nil })
}

func TestNoRequestNoDevice(t *testing.T) {
	r := claimtest.Recorded(t, noRequestNoDevice)
	r.RefutedWhen("the variable is honoured", func(e *sightings) { e.Pods[1].Devices = []cuda.Device{{}} })
	r.RefutedWhen("only the library is withheld", func(e *sightings) { e.Pods[0].Files = []string{"/dev/nvidia0"} })
	r.RefutedWhen("the variable is honoured under the GPU's RuntimeClass", func(e *sightings) {
		e.RuntimeClasses = []string{"nvidia"}
		e.Pods = append(e.Pods, sighting{attempt{"nvidia", false, false}, cuda.Sighting{Status: cuda.NoLibrary}},
			sighting{attempt{"nvidia", true, false}, cuda.Sighting{Status: cuda.Success, Devices: []cuda.Device{{}}}})
	})
	r.InconclusiveWhen("that class is not tried", func(trial, _ *sightings) {
		trial.RuntimeClasses = []string{"nvidia"}
	})
	r.InconclusiveWhen("no pod skips HAMi's webhook", func(trial, _ *sightings) { trial.Card.Provider = gpu.HAMi })
	r.RefutedWhen("only the pod that skips it sees a GPU", func(e *sightings) {
		e.Card.Provider = gpu.HAMi
		e.Pods = append(e.Pods, sighting{attempt{"", true, true}, cuda.Sighting{Devices: []cuda.Device{{}}}})
	})
	r.InconclusiveWhen("the driver is broken", func(trial, _ *sightings) { trial.Pods[0].Status = "CUresult 803" })
}

func TestWorksUnprivileged(t *testing.T) {
	r := claimtest.Recorded(t, worksUnprivileged)
	r.RefutedWhen("the device does not open", func(e *use) { e.Seen.Status = "CUDA_ERROR_OPERATING_SYSTEM" })
	r.RefutedWhen("the kernel is wrong", func(e *use) { e.Computed = false })
	r.InconclusiveWhen("it has the node's users", func(trial, _ *use) { trial.Identity.UIDMap[0].Outside = 0 })
	r.InconclusiveWhen("it has a capability", func(trial, _ *use) { trial.Identity.Capabilities = "0000000000200000" })
}
