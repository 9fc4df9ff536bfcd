package gpu

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestOnlyAClaimingPodThatTheSchedulerHasNotAnsweredIsWaitedFor(t *testing.T) {
	g := NewWithT(t)
	waiting := corev1.Pod{Spec: corev1.PodSpec{ResourceClaims: []corev1.PodResourceClaim{{Name: "device"}}}}
	bound, refused := waiting, waiting
	bound.Spec.NodeName = "worker"
	refused.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}

	g.Expect(isUndecided(waiting)).To(BeTrue())
	g.Expect(isUndecided(bound)).To(BeFalse())
	g.Expect(isUndecided(refused)).To(BeFalse())
	g.Expect(isUndecided(corev1.Pod{})).To(BeFalse())
}
