package ai

import (
	"net/http"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/reports"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

func TestAGangStartsWholeOrNotAtAll(t *testing.T) {
	r := claimtest.Recorded(t, gangIsAllOrNothing)
	r.RefutedWhen("one pod starts early", func(q *queueing) { q.Early, q.HeldForQuota = 1, false })
	r.RefutedWhen("the quota is ignored", func(q *queueing) { q.Early = 2 })
	r.RefutedWhen("it is never admitted", func(q *queueing) { q.Later = 0 })
	r.InconclusiveWhen("something else holds it", func(trial, _ *queueing) { trial.HeldForQuota = false })
	r.InconclusiveWhen("the first Job does not run", func(trial, _ *queueing) { trial.Ahead = 0 })
	r.InconclusiveWhen("no partial start can be seen", func(_, control *queueing) { control.Early = 0 })
}

func TestOnlyTrainersOwnRefusalCounts(t *testing.T) {
	r := claimtest.Recorded(t, operatorValidates)
	r.RefutedWhen("it is accepted", func(a *lab.Answer) { *a = lab.Answer{Status: http.StatusCreated} })
	for _, message := range []string{"", `admission webhook "policy.example.com" ... ` + noRuntime, trainerWebhook} {
		r.InconclusiveWhen("something else refuses it", func(trial, _ *lab.Answer) { trial.Message = message })
	}
}

func TestATrainJobNeedsItsRanksAndItsStatus(t *testing.T) {
	r := claimtest.Recorded(t, operatorReconciles)
	r.RefutedWhen("a pod is missing", func(e *training) { e.Succeeded = e.Succeeded[:1] })
	r.RefutedWhen("two have one rank", func(e *training) { e.Succeeded[1].Rank = "0" })
	r.RefutedWhen("one is told the runtime's size", func(e *training) { e.Succeeded[1].Nodes = "1" })
	r.RefutedWhen("it never completes", func(e *training) { e.Ended = "" })
	r.InconclusiveWhen("a pod is evicted", func(trial, _ *training) { trial.Ended, trial.FailedPods = failed, 1 })
	r.InconclusiveWhen("everything completes", func(_, control *training) { control.Ended = complete })
}

func TestEveryRequestMustReachItsModel(t *testing.T) {
	r := claimtest.Recorded(t, headerChoosesModel)
	r.RefutedWhen("a header is ignored", func(e *[]routed) { (*e)[1].Replies[0].Backend = usual })
	r.RefutedWhen("a prefix matches", func(e *[]routed) { (*e)[2].Replies[0].Backend = large })
	r.RefutedWhen("one request strays", func(e *[]routed) {
		(*e)[0].Replies = append((*e)[0].Replies, traffic.Reply{Status: http.StatusOK, Backend: usual, Count: 1})
	})
	r.InconclusiveWhen("there is no answer", func(trial, _ *[]routed) { (*trial)[0].Replies = nil })
}

func TestAPodSeesOnlyItsOwnGPU(t *testing.T) {
	r := claimtest.Recorded(t, othersGPUIsHidden)
	r.RefutedWhen("the driver shows both", func(v *view) {
		v.Seen.Devices = append(v.Seen.Devices, cuda.Device{UUID: v.Guarded})
	})
	r.RefutedWhen("both files open", func(v *view) { v.Seen.Files = append(v.Seen.Files, "/dev/nvidia1") })
	r.RefutedWhen("it got the other one", func(v *view) { v.Seen.Devices[0].UUID = v.Guarded })
	r.InconclusiveWhen("a device plugin time-slices one GPU", func(trial, _ *view) {
		trial.Card.UUID, trial.Seen.Devices[0].UUID = "", trial.Guarded
	})
	r.InconclusiveWhen("its driver is broken", func(trial, _ *view) { trial.Seen = cuda.Sighting{Status: cuda.NoDevice} })
}

func TestReplicasMustComeAndGoWithTheirGPUs(t *testing.T) {
	r := claimtest.Recorded(t, gpuPodsFollowLoad)
	r.RefutedWhen("it never scales down", func(s *scaling) {
		s.Timeline.Scales = slices.DeleteFunc(s.Timeline.Scales, func(scale serving.Scale) bool {
			return scale.At > s.Timeline.Phases[2].From
		})
	})
	r.RefutedWhen("a replica has no GPU", func(s *scaling) { s.Replicas[1] = cuda.Sighting{Status: cuda.NoLibrary} })
	r.InconclusiveWhen("the new replica is not ready", func(trial, _ *scaling) {
		for i := range trial.Timeline.Scales {
			trial.Timeline.Scales[i].Ready = 1
		}
	})
}

func TestBothGPUMetricsMustFollow(t *testing.T) {
	r := claimtest.Recorded(t, gpuMetricsFollowUse)
	r.RefutedWhen("utilisation stays low", func(u *usage) { u.Exported.BusyPercent = new(49.0) })
	r.RefutedWhen("memory stays low", func(u *usage) { u.Exported.UsedMiB = new(3071.0) })
	r.RefutedWhen("memory is not exported", func(u *usage) { u.Exported.UsedMiB = nil })
	r.InconclusiveWhen("the names are unknown", func(trial, _ *usage) { trial.Exported = reading{} })
	r.InconclusiveWhen("the kernel did not run", func(trial, _ *usage) { trial.Computed = false })
	r.InconclusiveWhen("it had no figure before", func(trial, control *usage) {
		trial.Before.BusyPercent, control.Exported.BusyPercent = nil, nil
	})
	r.InconclusiveWhen("the GPU is always busy", func(_, control *usage) { control.Exported.BusyPercent = new(100.0) })
}

func TestAnExporterIsReadByUUID(t *testing.T) {
	for page, want := range map[string]reading{
		`# TYPE DCGM_FI_DEV_GPU_UTIL gauge
DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-other"} 3
DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-own",pod="a"} 91
DCGM_FI_DEV_GPU_UTIL{gpu="1",UUID="GPU-own",pod="b"} 91
DCGM_FI_DEV_FB_USED{gpu="1",UUID="GPU-own"} 5120
`: {"DCGM", new(91.0), new(5120.0)},
		`hami_host_gpu_utilization_ratio{device_uuid="GPU-own"} 70
hami_host_gpu_memory_used_bytes{device_uuid="GPU-own"} 4.294967296e+09
`: {"HAMi", new(70.0), new(4096.0)},
		"DCGM_FI_DEV_GPU_UTIL{UUID=\"GPU-other\"} 100\n": {Dialect: "DCGM"},
		"go_goroutines 7\n": {},
	} {
		NewWithT(t).Expect(readingOf(lab.ParseMetrics([]byte(page), "a page"), "GPU-own")).To(Equal(want))
	}
}

func TestTheExporterIsTheReadyOneOnTheGPUsNode(t *testing.T) {
	on := func(node, address string, ready bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{
			NodeName: &node, Addresses: []string{address}, Conditions: discoveryv1.EndpointConditions{Ready: &ready},
		}
	}
	g, found := NewWithT(t), []discoveryv1.EndpointSlice{{}, {
		Ports:     []discoveryv1.EndpointPort{{Port: new(int32(9400))}},
		Endpoints: []discoveryv1.Endpoint{on("a", "fd00::1", true), on("b", "fd00::2", false), on("b", "fd00::3", true)},
	}}
	g.Expect(metricsURL(found, "b")).To(Equal("http://[fd00::3]:9400/metrics"))
	g.Expect(metricsURL(found, "c")).To(BeEmpty())
}

func TestACounterMustBeCollectedTwice(t *testing.T) {
	r := claimtest.Recorded(t, serviceMetricsAreCollected)
	r.RefutedWhen("it is never found", func(c *collection) { c.Rounds = []round{{Served: 2}} })
	r.RefutedWhen("it goes stale", func(c *collection) { c.Rounds[1].Collected = c.Rounds[0].Collected })
	r.InconclusiveWhen("any query has an answer", func(_, control *collection) { control.Rounds[0].Collected = new(2.0) })
}

func TestOnlyTheClustersOwnPrometheusIsReal(t *testing.T) {
	for own, fidelity := range map[bool]reports.Fidelity{true: reports.Reference, false: reports.Real} {
		judged := serviceMetricsAreCollected.Judge(claim.Arms[collection]{Trial: collection{OwnPrometheus: own}})
		NewWithT(t).Expect(catalog.FindClaim(serviceMetricsAreCollected.ID).Entry(judged).Fidelity).To(Equal(fidelity))
	}
}

func TestAQuerysAnswerIsRead(t *testing.T) {
	g := NewWithT(t)
	g.Expect(valueIn([]byte(`{"status":"success","data":{"result":[{"metric":{},"value":[1767225600.5,"5"]}]}}`))).
		To(HaveValue(Equal(5.0)))
	g.Expect(valueIn([]byte(`{"status":"success","data":{"result":[]}}`))).To(BeNil())
	for _, other := range []string{"<html>", "{}", `{"status":"error"}`} {
		g.Expect(valueIn([]byte(other))).Error().To(HaveOccurred())
	}
}
