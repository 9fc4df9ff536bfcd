package podstate

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestAPullWithASecretGetsTheKubeletsSecondTry(t *testing.T) {
	g := NewWithT(t)
	failed := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "401"}}
	p := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a"}, Status: corev1.PodStatus{
		Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{State: failed}},
	}}
	g.Expect(Stuck(p)).To(MatchError("ErrImagePull: 401"))

	p.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "pull"}}
	g.Expect(Stuck(p)).To(Succeed())
	after := func(waited time.Duration) error {
		patience := Patience{since: time.Now().Add(-waited)}
		return patience.Check(func() error { return Hindrance(t.Context(), nil, p) })
	}
	g.Expect(after(20 * time.Second)).To(Succeed())
	g.Expect(after(31 * time.Second)).To(MatchError("ErrImagePull: 401"))
}
