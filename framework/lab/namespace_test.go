package lab

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/test/e2e/framework"
	psa "k8s.io/pod-security-admission/api"
)

func TestANewNamespaceHasThePodSecurityLevelThatWasAskedFor(t *testing.T) {
	usual := framework.TestContext.CreateTestingNS
	t.Cleanup(func() { framework.TestContext.CreateTestingNS = usual })
	var created map[string]string
	framework.TestContext.CreateTestingNS = func(
		_ context.Context, name string, _ kubernetes.Interface, labels map[string]string,
	) (*corev1.Namespace, error) {
		created = labels
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, nil
	}
	g := NewWithT(t)
	l := &Lab{Framework: &framework.Framework{BaseName: "claim", NamespacePodSecurityLevel: psa.LevelPrivileged}}

	l.NewNamespace(t.Context(), map[string]string{psa.EnforceLevelLabel: "restricted", "team": "a"})
	g.Expect(created).To(Equal(map[string]string{
		psa.EnforceLevelLabel: "restricted",
		psa.WarnLevelLabel:    "privileged",
		psa.AuditLevelLabel:   "privileged",
		"team":                "a",
	}))

	l.NewNamespace(t.Context(), nil)
	g.Expect(created).To(HaveKeyWithValue(psa.EnforceLevelLabel, "privileged"), "the lab's own level is the default")
}
