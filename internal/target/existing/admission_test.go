package existing_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/existing"
)

const assigned = int64(1000680000)

// scc acts as OpenShift does: a container that names no user is given one, and only some users may name another.
func scc(mayChoose, wantsLimits bool) func(*corev1.Pod) string {
	return func(p *corev1.Pod) string {
		c := p.Spec.Containers[0]
		if c.SecurityContext.RunAsUser == nil {
			c.SecurityContext.RunAsUser, c.SecurityContext.RunAsNonRoot = new(assigned), new(true)
		}
		if *c.SecurityContext.RunAsUser != assigned && !mayChoose {
			return "unable to validate against any security context constraint"
		}
		if wantsLimits && len(c.Resources.Limits) == 0 {
			return "must specify limits.cpu"
		}
		return ""
	}
}

func scouted(t *testing.T, admission func(*corev1.Pod) string) session.Session {
	t.Helper()
	client, run := fake.NewClientset(), runWith(session.Existing{})
	admit(client, "pods", admission)
	NewWithT(t).Expect(existing.TryAdmission(t.Context(), client, run)).To(Succeed())
	return run
}

func userAskedFor(run session.Session, options ...pod.Option) *int64 {
	return run.ProbePod("own", options...).Spec.Containers[0].SecurityContext.RunAsUser
}

func TestWhereIDsAreAssignedAndRootIsRefusedPodsNameNoUser(t *testing.T) {
	g := NewWithT(t)
	for _, wantsLimits := range []bool{false, true} {
		run := scouted(t, scc(false, wantsLimits))
		g.Expect(run.Existing.Admission.RefusesRoot).To(HavePrefix("the cluster assigns user ids"))
		g.Expect(run.Existing.Admission.WantsLimits != "").To(Equal(wantsLimits))
		g.Expect(userAskedFor(run)).To(BeNil())
		g.Expect(userAskedFor(run, pod.OwnUsers)).To(HaveValue(BeEquivalentTo(1000)))
	}
}

func TestWhereIDsAreAssignedOnlyAPodThatNeedsRootAsksForIt(t *testing.T) {
	g, run := NewWithT(t), scouted(t, scc(true, false))
	g.Expect(run.Existing.Admission).To(Equal(session.Admission{AssignsIDs: true}))
	g.Expect(userAskedFor(run)).To(BeNil())
	g.Expect(userAskedFor(run, pod.Privileged)).To(HaveValue(BeZero()))
	run.NeedsRoot = true
	g.Expect(userAskedFor(run)).To(HaveValue(BeZero()))
	g.Expect(userAskedFor(run, pod.RunAs(1000, 2000))).To(BeNil(), "the pod's own user holds")
}

func TestAClusterThatSilentlyTakesRootAwayRefusesIt(t *testing.T) {
	g := NewWithT(t)
	overwriting := scouted(t, func(p *corev1.Pod) string {
		p.Spec.Containers[0].SecurityContext.RunAsUser = new(assigned)
		return ""
	})
	g.Expect(overwriting.Existing.Admission.RefusesRoot).To(ContainSubstring("even to a pod that asks for root"))

	nonRoot := scouted(t, func(p *corev1.Pod) string {
		p.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true)}
		return ""
	})
	g.Expect(userAskedFor(nonRoot)).To(HaveValue(BeEquivalentTo(1000)), "or the kubelet would refuse the image's root")
}
