package manifest

import (
	"testing"

	. "github.com/onsi/gomega"
)

const (
	someContainers = "containers: [{name: a, image: a}]"
	someTemplate   = "{metadata: {labels: {app: a}}, spec: {hostNetwork: true, " + someContainers + "}}"
)

// podsOf returns the pods of the first object in the text.
func podsOf(t *testing.T, text string, excusedKinds ...string) Pods {
	t.Helper()
	objects, err := read(text)
	NewWithT(t).Expect(err).To(Succeed())
	return NewPodFinder(objects, excusedKinds).Find(objects[0])
}

func TestTemplatesAreFoundByKindOrByShape(t *testing.T) {
	for _, test := range []struct{ apiVersion, kind, spec, pointer string }{
		{"apps/v1", "Deployment", "{template: " + someTemplate + "}", "/spec/template/spec"},
		{"keda.sh/v1alpha1", "ScaledJob", "{jobTargetRef: {template: " + someTemplate + "}}",
			"/spec/jobTargetRef/template/spec"},
		{"argoproj.io/v1alpha1", "Rollout", "{template: " + someTemplate + "}", "/spec/template/spec"},
		{"agents.x-k8s.io/v1alpha1", "Sandbox", "{podTemplate: " + someTemplate + "}", "/spec/podTemplate/spec"},
		{"batch.volcano.sh/v1alpha1", "Job", "{tasks: [{template: " + someTemplate + "}]}", "/spec/tasks/0/template/spec"},
		{"example.com/v1", "Runner", "{a/b: " + someTemplate + "}", "/spec/a~1b/spec"},
	} {
		g := NewWithT(t)
		pods := podsOf(t, objectOf(test.apiVersion, test.kind)+"spec: "+test.spec)
		g.Expect(pods.Missing).To(BeEmpty())
		g.Expect(pods.Templates).To(HaveExactElements(And(
			HaveField("Spec.HostNetwork", true), HaveField("Labels", HaveKey("app")))))
		g.Expect(pods.Templates[0].SpecPath.Pointer()).To(Equal(test.pointer))
	}
}

func TestAKnativeServiceHasAPodWithNamedContainers(t *testing.T) {
	pods := podsOf(t, objectOf("serving.knative.dev/v1", "Service")+
		"spec: {template: {spec: {containerConcurrency: 1, containers: [{image: a}]}}}")
	NewWithT(t).Expect(pods.Templates).To(HaveExactElements(
		HaveField("Spec.Containers", HaveExactElements(HaveField("Name", "container-0")))))
}

func TestKindsThatMakeNoPods(t *testing.T) {
	for _, text := range []string{
		objectOf("v1", "Service"),
		objectOf("policy/v1beta1", "PodSecurityPolicy"),
		objectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
		objectOf("monitoring.coreos.com/v1", "ServiceMonitor"),
		objectOf("cert-manager.io/v1", "Certificate"),
		objectOf("gateway.networking.k8s.io/v1", "HTTPRoute"),
		objectOf("keda.sh/v1alpha1", "ScaledObject"),
		objectOf("kyverno.io/v1", "ClusterPolicy") + "spec: {pattern: " + someTemplate + "}",
	} {
		NewWithT(t).Expect(podsOf(t, text)).To(BeZero(), text)
	}
}

func TestPodsThatCannotBeSeenAreMissing(t *testing.T) {
	custom := objectOf("example.com/v1", "Database")
	for _, test := range [][2]string{
		{objectOf("monitoring.coreos.com/v1", "Prometheus") + "spec: {" + someContainers + "}", "its controller writes"},
		{objectOf("helm.toolkit.fluxcd.io/v2", "HelmRelease"), "its controller writes"},
		{objectOf("metallb.io/v1beta1", "MetalLB"), "its controller writes"},
		{objectOf("apps/v1beta1", "Fleet"), "may make pods"},
		{custom + "spec: {size: 3}\nstatus: " + someTemplate, "may make pods"},
		{custom + "spec: {size: 3, " + someContainers + "}", "spec is not a plain pod spec: see its field size"},
		{custom + "spec: {pod: {containers: [{name: a}]}}", "spec.pod is only part of their spec"},
		{custom + "spec: {a: " + someTemplate + ", b: {containers: [{name: a}]}}", "spec.b is only part"},
	} {
		NewWithT(t).Expect(podsOf(t, test[0])).To(
			And(HaveField("Missing", ContainSubstring(test[1])), HaveField("Excused", false)), test[0])
	}
}

func TestATemplateMayBeInAnotherObject(t *testing.T) {
	g := NewWithT(t)
	rollout := objectOf("argoproj.io/v1alpha1", "Rollout") + "spec: {workloadRef: {kind: Deployment, name: a}}\n---\n"
	g.Expect(podsOf(t, rollout).Missing).To(ContainSubstring("Deployment a, which is not in the input"))
	g.Expect(podsOf(t, rollout+objectOf("apps/v1", "Deployment"))).To(BeZero())
}

func TestAKindIsExcusedByName(t *testing.T) {
	for name, want := range map[string]bool{
		"Prometheus": true, "prometheus.monitoring.coreos.com": true, "Prometheus.example.com": false, "Prom": false,
	} {
		pods := podsOf(t, objectOf("monitoring.coreos.com/v1", "Prometheus"), name)
		NewWithT(t).Expect(pods).To(And(HaveField("Excused", want), HaveField("Missing", Not(BeEmpty()))), name)
	}
}
