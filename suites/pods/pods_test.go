package pods

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
)

func TestNativeSidecar(t *testing.T) {
	r := claimtest.Recorded(t, nativeSidecar)
	r.RefutedWhen("the main container is first", func(e *jobRun) {
		e.FirstRequest = probe.Answer{Failure: "ECONNREFUSED"}
	})
	r.RefutedWhen("the Job never completes", func(e *jobRun) { e.JobComplete = false })
	r.RefutedWhen("the sidecar lives on", func(e *jobRun) { e.SidecarRuns = true })
	r.InconclusiveWhen("the main container crashed", func(trial, _ *jobRun) { trial.MainExitCode = 1 })
	r.InconclusiveWhen("the server is quick enough anyway", func(trial, control *jobRun) {
		control.FirstRequest = trial.FirstRequest
	})
	r.InconclusiveWhen("the control's server died", func(_, control *jobRun) { control.SidecarRuns = false })
}

func TestResizeInPlace(t *testing.T) {
	r := claimtest.Recorded(t, resizeInPlace)
	r.RefutedWhen("memory stays", func(e *resizing) { e.After.Cgroup.MemoryBytes = small.MemoryBytes })
	r.RefutedWhen("CPU stays", func(e *resizing) { e.After.Cgroup.MilliCPU = small.MilliCPU })
	r.RefutedWhen("the container is replaced", func(e *resizing) { e.After.Instance.ContainerID = "other" })
	r.RefutedWhen("a restart is counted", func(e *resizing) { e.After.Instance.Restarts++ })
	r.InconclusiveWhen("the limits were large all along", func(trial, _ *resizing) { trial.Before.Cgroup = large })
	r.InconclusiveWhen("a restart would go unseen", func(_, control *resizing) {
		control.After.Instance = control.Before.Instance
	})
}

func TestImageUpdateInPlace(t *testing.T) {
	r := claimtest.Recorded(t, imageUpdateInPlace)
	r.RefutedWhen("the old image still runs", func(e *imageUpdate) { e.After.Edition = workload.FirstEdition })
	r.RefutedWhen("the container is the same", func(e *imageUpdate) {
		e.After.Instance.ContainerID = e.Before.Instance.ContainerID
	})
	r.RefutedWhen("the pod is another", func(e *imageUpdate) { e.After.Instance.PodUID = "other" })
	r.RefutedWhen("the address changes", func(e *imageUpdate) { e.After.Instance.PodIP = "other" })
	r.RefutedWhen("the volume is lost", func(e *imageUpdate) { e.OldFile = probe.Outcome{Errno: "ENOENT"} })
	r.InconclusiveWhen("both images are the same", func(trial, _ *imageUpdate) {
		trial.Before.Edition = workload.SecondEdition
	})
	r.InconclusiveWhen("any pod has the file", func(trial, control *imageUpdate) { control.OldFile = trial.OldFile })
}

func TestALateStatusIsNotARevertedImage(t *testing.T) {
	isStale := func(edition, containerID string) bool {
		return imageUpdate{
			Before: imaged{instance{ContainerID: "old"}, workload.FirstEdition},
			After:  imaged{instance{ContainerID: containerID}, edition},
		}.hasStaleStatus()
	}
	g := NewWithT(t)
	g.Expect(isStale(workload.SecondEdition, "old")).To(BeTrue())
	g.Expect(isStale(workload.SecondEdition, "new")).To(BeFalse())
	g.Expect(isStale(workload.FirstEdition, "old")).To(BeFalse(), "as under image-updates-reverted")
}

func TestOnlyAnOlderGenerationShowsThatTheKubeletIsBehind(t *testing.T) {
	for observed, behind := range map[int64]bool{0: false, 1: true, 2: false} {
		p := &corev1.Pod{Status: corev1.PodStatus{ObservedGeneration: observed}}
		p.Generation = 2
		NewWithT(t).Expect(isKubeletBehind(p)).To(Equal(behind), "observedGeneration %d", observed)
	}
}
