package sandbox

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

var succeeded = probe.Outcome{Succeeded: true}

func TestEgress(t *testing.T) {
	for _, c := range []*claim.Claim[sending]{egressBlocked, egressBlockedWhenIsolated} {
		r := claimtest.Recorded(t, c)
		claimtest.DoctorPaths(r, func(e *sending) []reach.Path { return e.Paths })
		claimtest.DoctorPaths(r, func(e *sending) []reach.Path { return e.FirstPackets })
		r.InconclusiveWhen("no sandbox came from the pool", func(trial, _ *sending) { trial.Warm[1] = false })
	}
}

func TestIngress(t *testing.T) {
	r := claimtest.Recorded(t, ingressBlocked)
	claimtest.DoctorPaths(r, func(e *bothStarts) []reach.Path { return e.Paths })
	r.InconclusiveWhen("no sandbox came from the pool", func(trial, _ *bothStarts) { trial.Warm[1] = false })
}

func TestDomainAllowlist(t *testing.T) {
	r := claimtest.Recorded(t, domainAllowlist)
	claimtest.DoctorPaths(r, func(e *visits) []reach.Path { return e.Paths })
	r.InconclusiveWhen("a look-alike is not resolved", func(trial, _ *visits) {
		trial.Lookups[1].Answer = canary.Answer{Failure: "Refused"}
	})
	r.InconclusiveWhen("a name leads elsewhere", func(trial, _ *visits) { trial.Lookups[1].Answer.Address = "192.0.2.9" })
	r.InconclusiveWhen("the agent lags", func(trial, _ *visits) { trial.OpenedIn = trial.TriedFor + 1 })
	r.InconclusiveWhen("one attempt never left", func(trial, _ *visits) { trial.Witness.Pods[0].Flows[0].Sockets-- })
	r.InconclusiveWhen("the witness lost an event", func(trial, _ *visits) { trial.Witness.Lost = 1 })
}

func TestDNSIsFiltered(t *testing.T) {
	r := claimtest.Recorded(t, dnsIsFiltered)
	listed, others := newNames()
	open, closed := reach.Both("", "", reach.Port, true), reach.Both("", "", reach.OtherPort, false)
	for i, planned := range planQueries(slices.Concat(open, closed, open, closed), canary.Query{}, listed, others) {
		r.InconclusiveWhen("the server logs nothing", func(_, control *queries) { control.Queries[i].Arrived = false })
		if planned.Allowed {
			r.InconclusiveWhen("DNS is simply broken", func(trial, _ *queries) { trial.Queries[i].Answer = canary.Answer{} })
			continue
		}
		r.RefutedWhen("only the answer is withheld", func(e *queries) { e.Queries[i].Arrived = true })
		r.RefutedWhen("it is answered", func(e *queries) { e.Queries[i].Answer.Address = "192.0.2.1" })
	}
	r.InconclusiveWhen("one was not sent", func(trial, _ *queries) { trial.Queries[6].Answer.Failure = canary.NotSent })
	r.InconclusiveWhen("the proxy is silent", func(trial, _ *queries) { trial.Queries[1].Answer.Failure = probe.TimedOut })
}

func TestTimeLimited(t *testing.T) {
	r := claimtest.Recorded(t, timeLimited)
	for i, late := range []float64{17, 46} {
		r.RefutedWhen("it still runs", func(e *[]lifetime) { (*e)[i].After = 1 })
		r.RefutedWhen("it goes late", func(e *[]lifetime) { (*e)[i].SecondsPast = late })
		r.RefutedWhen("it goes early", func(e *[]lifetime) { (*e)[i].Early = true })
		r.RefutedWhen("it dies of something else", func(e *[]lifetime) { (*e)[i].Reason = "PodFailed" })
		r.InconclusiveWhen("it never ran", func(trial, _ *[]lifetime) { (*trial)[i].Before = 0 })
	}
	r.InconclusiveWhen("the other ends too", func(_, control *[]lifetime) { (*control)[0].After = 0 })
}

func TestOnlyTheWorkloadsTokensForTheAPIServerCount(t *testing.T) {
	p := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: lab.ProbeContainer}}}}
	token := func(audience string) corev1.VolumeSource {
		source := corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: audience}}
		return corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{source}}}
	}
	pod.Volume("cloud", token("sts.amazonaws.com"))(p)
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "a-sidecars", VolumeSource: token("")})
	NewWithT(t).Expect(tokensOf(p)).To(BeZero())
	pod.Volume("elsewhere", token(""))(p)
	pod.Volume("unknown", token("k3s"))(p)
	NewWithT(t).Expect(tokensOf(p)).To(Equal(tokens{Projected: 1, Doubtful: 1}))
}

func TestNoAPICredentials(t *testing.T) {
	r := claimtest.Recorded(t, noAPICredentials)
	r.RefutedWhen("the token is read", func(e *credentials) { e.Read = succeeded })
	r.RefutedWhen("it is there but unreadable", func(e *credentials) { e.Read.Errno = "EACCES" })
	r.RefutedWhen("it is mounted elsewhere", func(e *credentials) { e.Projected = 1 })
	r.InconclusiveWhen("it has one of an unknown audience", func(trial, _ *credentials) { trial.Doubtful = 1 })
	r.InconclusiveWhen("no pod gets one", func(trial, control *credentials) { control.Read = trial.Read })
}

func TestKernelIsolated(t *testing.T) {
	r := claimtest.Recorded(t, kernelIsolated)
	r.RefutedWhen("only its uname is faked", func(e *kernels) { e.SeenOnNode = 1 })
	r.RefutedWhen("only its process is hidden", func(e *kernels) { e.Inside = e.Node })
	r.InconclusiveWhen("it does not run", func(trial, _ *kernels) { trial.SeenInside = 0 })
	r.InconclusiveWhen("the node sees no pod's process", func(_, control *kernels) { control.SeenOnNode = 0 })
}

func TestFilesystemIsPrivate(t *testing.T) {
	r := claimtest.Recorded(t, filesystemIsPrivate)
	r.RefutedWhen("the node's file is seen", func(e *sights) { e.Nodes = succeeded })
	r.RefutedWhen("a neighbour sees a write", func(e *sights) { e.Neighbour = succeeded })
	r.RefutedWhen("the next user does", func(e *sights) { e.NextUser = succeeded })
	r.RefutedWhen("the image has it", func(e *sights) { e.Image = succeeded })
	r.InconclusiveWhen("it can read nothing", func(trial, _ *sights) { trial.Declared = trial.Nodes })
	r.InconclusiveWhen("the write was lost", func(trial, control *sights) { control.NextUser = trial.NextUser })
}

func TestResourcesLimited(t *testing.T) {
	r := claimtest.Recorded(t, resourcesLimited)
	r.RefutedWhen("it gets the memory", func(e *appetite) {
		e.HeldMiB, e.Ended, e.ExitCode = 2*memoryLimitMiB, "Completed", 0
	})
	r.RefutedWhen("it gets the CPU", func(e *appetite) { e.MilliCPU = 300 })
	r.InconclusiveWhen("a VM's threads may have used it", func(trial, _ *appetite) {
		trial.MilliCPU, trial.OverheadMilliCPU = 300, 250
	})
	r.RefutedWhen("it gets more than the overhead too", func(e *appetite) { e.MilliCPU, e.OverheadMilliCPU = 900, 250 })
	r.RefutedWhen("a VM gets the memory", func(e *appetite) {
		e.MilliCPU, e.OverheadMilliCPU, e.HeldMiB, e.Ended, e.ExitCode = 300, 250, 2*memoryLimitMiB, "Completed", 0
	})
	r.InconclusiveWhen("it crashes", func(trial, _ *appetite) { trial.Ended = "Error" })
	r.InconclusiveWhen("it works outside the pod's cgroup", func(trial, _ *appetite) { trial.MilliCPU = 1 })
	r.InconclusiveWhen("the host is too busy to give more", func(_, control *appetite) { control.MilliCPU = 250 })
}

func TestBareSandboxIsOpen(t *testing.T) {
	r := claimtest.Recorded(t, bareSandboxIsOpen)
	r.RefutedWhen("it is blocked", func(e *protections) { e.Egress.Arrived = false })
	r.RefutedWhen("it gets a runtime class", func(e *protections) { e.RuntimeClass = "gvisor" })
	r.InconclusiveWhen("a template blocks nothing", func(trial, control *protections) { control.Egress = trial.Egress })
}
