package existing_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/existing"
)

const enforce, warn = "pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/warn"

func runWith(terms session.Existing) session.Session {
	return session.Session{RunID: "r1", Existing: &terms}
}

// admit has the cluster refuse a new object for the reason that refusal gives, unless that is "".
func admit[T runtime.Object](client *fake.Clientset, resource string, refusal func(T) string) {
	client.PrependReactor("create", resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
		object := action.(clienttesting.CreateAction).GetObject()
		if reason := refusal(object.(T)); reason != "" {
			return true, nil, apierrors.NewForbidden(corev1.Resource(resource), "", errors.New(reason))
		}
		return true, object, nil
	})
}

func TestOnlyIntrusiveAsksForALaxPodSecurityLevel(t *testing.T) {
	type set = map[string]string
	for _, c := range []struct {
		intrusive   bool
		given, want set
	}{
		{false, nil, set{}},
		{false, set{enforce: "privileged", "team": "a"}, set{"team": "a"}},
		{false, set{enforce: "baseline", warn: "privileged", enforce + "-version": "v1.0"}, set{}},
		{false, set{enforce: "restricted"}, set{enforce: "restricted"}},
		{false, set{session.RunLabel: "another"}, set{}},
		{true, nil, set{enforce: "privileged"}},
		{true, set{enforce: "privileged", "team": "a"}, set{enforce: "privileged", "team": "a"}},
		{true, set{enforce: "baseline"}, set{enforce: "baseline"}},
		{true, set{enforce: "restricted"}, set{enforce: "restricted"}},
	} {
		c.want[session.RunLabel] = "r1"
		run := runWith(session.Existing{Intrusive: c.intrusive})
		made, err := existing.MakeNamespace(t.Context(), fake.NewClientset(), run, "own", c.given)
		NewWithT(t).Expect(made, err).To(HaveField("Labels", c.want), "%+v", c)
	}
}

func TestAClusterThatForbidsThePrivilegedLevelStillGivesANamespace(t *testing.T) {
	client, run := fake.NewClientset(), runWith(session.Existing{Intrusive: true})
	admit(client, "namespaces", func(namespace *corev1.Namespace) string { return namespace.Labels[enforce] })
	made, err := existing.MakeNamespace(t.Context(), client, run, "own", map[string]string{enforce: "privileged"})
	NewWithT(t).Expect(made, err).To(HaveField("Labels", map[string]string{session.RunLabel: "r1"}))
}

func TestNoNamespaceIsMadeBesideTheUsers(t *testing.T) {
	g, client := NewWithT(t), fake.NewClientset()
	_, err := existing.MakeNamespace(t.Context(), client, runWith(session.Existing{Namespace: "team"}), "own", nil)
	g.Expect(err).To(MatchError(ContainSubstring("--namespace")))
	g.Expect(client.Actions()).To(BeEmpty())
}

func TestANamespaceIsReturnedOnceItHasItsAccount(t *testing.T) {
	g, client, tries := NewWithT(t), fake.NewClientset(), 0
	admit(client, "pods", func(*corev1.Pod) string {
		if tries++; tries == 1 {
			return "error looking up service account own/default"
		}
		return "violates PodSecurity" // waiting does not help with that
	})
	g.Expect(existing.MakeNamespace(t.Context(), client, runWith(session.Existing{}), "own", nil)).NotTo(BeNil())
	g.Expect(tries).To(Equal(2))
}

func TestOnlyAPullSecretIsCopied(t *testing.T) {
	g := NewWithT(t)
	meta := metav1.ObjectMeta{Namespace: "team", Name: "pull", Annotations: map[string]string{"owner": "team"}}
	run := runWith(session.Existing{PullSecret: types.NamespacedName{Namespace: "team", Name: "pull"}})
	data := map[string][]byte{corev1.DockerConfigJsonKey: []byte("{}")}

	client := fake.NewClientset(&corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeDockerConfigJson, Data: data})
	g.Expect(existing.MakeNamespace(t.Context(), client, run, "own", nil)).NotTo(BeNil())
	g.Expect(client.CoreV1().Secrets("own").Get(t.Context(), "pull", metav1.GetOptions{})).To(And(
		HaveField("Data", data), HaveField("Annotations", BeEmpty()), HaveField("Labels", HaveKey(session.RunLabel))))

	client = fake.NewClientset(&corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeOpaque, Data: data})
	_, err := existing.MakeNamespace(t.Context(), client, run, "own", nil)
	g.Expect(err).To(MatchError(ContainSubstring("has the type Opaque")))
	g.Expect(client.CoreV1().Secrets("own").List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

func TestARunConcedesOnlyWhatAdmissionDemands(t *testing.T) {
	g := NewWithT(t)
	for _, wants := range []struct{ nonRoot, limits bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		client, run := fake.NewClientset(), runWith(session.Existing{})
		admit(client, "pods", func(p *corev1.Pod) string {
			if wants.nonRoot && p.Spec.Containers[0].SecurityContext.RunAsNonRoot == nil {
				return "no root"
			}
			if wants.limits && len(p.Spec.Containers[0].Resources.Limits) == 0 {
				return "no limits"
			}
			return ""
		})
		g.Expect(existing.TryAdmission(t.Context(), client, run)).To(Succeed())
		g.Expect(run.Existing.Admission.RefusesRoot != "").To(Equal(wants.nonRoot), "%+v", wants)
		g.Expect(run.Existing.Admission.WantsLimits != "").To(Equal(wants.limits), "%+v", wants)
		g.Expect(client.Actions()).To(HaveEach(HaveField("CreateOptions.DryRun", ConsistOf(metav1.DryRunAll))))
	}
}
