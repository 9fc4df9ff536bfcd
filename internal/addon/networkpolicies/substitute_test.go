package networkpolicies

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/haruspex/haruspex/framework/need"
)

func failing(verb, resource string, err error) *fake.Clientset {
	client := fake.NewClientset()
	client.PrependReactor(verb, resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, err
	})
	return client
}

func TestAnAnnouncedSubstituteIsFound(t *testing.T) {
	g, client := NewWithT(t), fake.NewClientset()
	g.Expect(Substitutes(t.Context(), client)).To(BeEmpty())
	for range 2 { // an installation that was cut short is repeated
		g.Expect(announceSubstitute(t.Context(), client)).To(Succeed())
		g.Expect(Substitutes(t.Context(), client)).To(ConsistOf(HaveField("Name", need.QueueStandIn)))
	}
}

func TestEveryUserMayReadTheNoticeAndNothingMore(t *testing.T) {
	g, client := NewWithT(t), fake.NewClientset()
	g.Expect(announceSubstitute(t.Context(), client)).To(Succeed())
	binding, err := client.RbacV1().RoleBindings("kube-public").Get(t.Context(), noticeName, metav1.GetOptions{})
	g.Expect(err).To(Succeed())
	g.Expect(binding.Subjects).To(ConsistOf(rbacv1.Subject{Kind: "Group", Name: "system:authenticated"}))
	g.Expect(binding.RoleRef.Kind).To(Equal("Role"))
	role, err := client.RbacV1().Roles("kube-public").Get(t.Context(), binding.RoleRef.Name, metav1.GetOptions{})
	g.Expect(err).To(Succeed())
	g.Expect(role.Rules).To(ConsistOf(rbacv1.PolicyRule{
		Verbs: []string{"get"}, APIGroups: []string{""},
		Resources: []string{"configmaps"}, ResourceNames: []string{noticeName},
	}))
}

func TestAnAnnouncementFailsIfAnyPartDoes(t *testing.T) {
	away := errors.New("the server is away")
	for _, resource := range []string{"configmaps", "roles", "rolebindings"} {
		NewWithT(t).Expect(announceSubstitute(t.Context(), failing("patch", resource, away))).To(MatchError(away), resource)
	}
}

func TestARefusalMeansNoSubstituteAndAnOutageDoesNot(t *testing.T) {
	g, away := NewWithT(t), errors.New("the server is away")
	forbidden := apierrors.NewForbidden(corev1.Resource("configmaps"), noticeName, errors.New("no role"))
	g.Expect(Substitutes(t.Context(), failing("get", "configmaps", forbidden))).To(BeEmpty())
	g.Expect(Substitutes(t.Context(), failing("get", "configmaps", away))).Error().To(MatchError(away))
}
