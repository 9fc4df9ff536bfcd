package podstate

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestWhatAnInjectedContainerPrintsIsNotRecorded(t *testing.T) {
	g := NewWithT(t)
	unhealthy := corev1.Event{Reason: "Unhealthy", Message: "probe failed: GET /health?token=s3cr3t-Q9x"}
	g.Expect(Describe(unhealthy)).To(And(HavePrefix("Unhealthy: probe failed"), Not(ContainSubstring("s3cr3t"))))
	g.Expect(Describe(corev1.Event{Reason: "FailedMount", Message: "volume zq7"})).To(Equal("FailedMount: volume zq7"))

	ended := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", Message: "bad licence s3cr3t-Q9x"}
	failed := &corev1.Pod{Status: corev1.PodStatus{
		Phase:                 corev1.PodFailed,
		InitContainerStatuses: []corev1.ContainerStatus{{Name: "apm", State: corev1.ContainerState{Terminated: ended}}},
	}}
	g.Expect(Stuck(failed)).To(MatchError("apm ended with status 1: Error"))
}
