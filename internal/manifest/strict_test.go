package manifest

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func objectOf(apiVersion, kind string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: a}\n", apiVersion, kind)
}

func TestNothingIsLostInSilence(t *testing.T) {
	flow := strings.ReplaceAll(podJSON, `"`, "") + "\n"
	indented := "  " + strings.ReplaceAll(strings.TrimSpace(podYAML), "\n", "\n  ") + "\n"
	for _, test := range [][2]string{
		{podYAML + objectOf("v1", "Service"), "it has the key kind twice, on lines 2 and 10; put a line with ---"},
		{"# a\n" + podYAML + "    image: other\n", "it has the key spec.containers[0].image twice, on lines 9 and 10"},
		{podYAML + "\"spec\": {}\n", "it has the key spec twice"},
		{objectOf("x.example/v1", "X") + "spec: {a: 1, a: 2}", "it has the key spec.a twice"},
		{strings.Replace(podJSON, `"image"`, `"image": "a\/b", "image"`, 1), "image"},
		{strings.Replace(podJSON, `"image"`, "\"image\": \"a\",\n\"image\"", 1), "image twice, on lines 1 and 2"},
		{flow + flow, "there is more text after its end"},
		{podYAML + "\u2028---\u2028" + podYAML, "there is more text after its end"},
		{indented + podYAML, "there is more text after its end"},
		{"kind: List\nitem: [" + podJSON + "]", "item: is not a field of a list"},
		{"kind: List\nitems: " + podJSON, "items: is not a list"},
		{objectOf("x.example/v1", "X") + "---\nspec: {}", "(document 2): is not a Kubernetes object"},
		{"{apiVersion: x.example/v1, kind: X, metadata: {name: a, lables: {}}}", "metadata.lables: is not a field"},
		{
			objectOf("keda.sh/v1alpha1", "ScaledJob") + "spec: {jobTargetRef: {template: {spec: {hostNetwrok: true}}}}",
			"spec.jobTargetRef.template.spec.hostNetwrok: is not a field (line 4)",
		},
	} {
		NewWithT(t).Expect(read(test[0])).Error().To(MatchError(ContainSubstring(test[1])), test[0])
	}
}

func TestAKeyMayOverrideAMergedOne(t *testing.T) {
	objects, err := read(objectOf("x.example/v1", "X") + "base: &base {a: 1, b: 1}\nspec:\n  <<: *base\n  b: 2\n")
	NewWithT(t).Expect(err).To(Succeed())
	NewWithT(t).Expect(objects[0].Object["spec"]).To(Equal(map[string]any{"a": int64(1), "b": int64(2)}))
}

func TestAMisspeltKindOrGroupIsRefused(t *testing.T) {
	for _, test := range [][3]string{
		{"batch/v1", "Cronjob", `batch/v1 has no kind "Cronjob"; it is written CronJob`},
		{"batch/v1beta1", "CronJobs", "it is written CronJob"},
		{"apps/v1", "Deplyoment", "it is written Deployment"},
		{"apps/v1", "Deploy", `apps/v1 has no kind "Deploy"`},
		{"v1", "Deployment", "its apiVersion must be apps/v1"},
		{"apps/v1", "Job", "must be batch/v1"},
		{"app/v1", "Deployment", "must be apps/v1"},
		{"apps/V1", "Deployment", "must be apps/v1"},
		{"apps/v2", "Deployment", "must be apps/v1"},
		{"apps", "Deployment", "must be apps/v1"},
		{"apps.k8s.io/v1", "Deployment", "must be apps/v1"},
		{"extensions/v1", "Deployment", "has no kind"},
		{"core/v1", "Pod", "must be v1"},
		{"networking.k8s.oi/v1", "NetworkPolicy", "must be networking.k8s.io/v1"},
		{"networking/v1", "Ingress", "must be networking.k8s.io/v1"},
		{"admission.k8s.io/v1", "ValidatingAdmissionPolicy", "must be admissionregistration.k8s.io/v1"},
		{"networking.istio.io/v1", "Deployment", "must be apps/v1"},
		{"gateway.networking.k8s.oi/v1", "HTTPRoute", "must be gateway.networking.k8s.io/v1"},
		{"keda.hs/v1alpha1", "ScaledJob", "must be keda.sh/v1alpha1"},
		{"audit.k8s.io/v1", "Job", "must be batch/v1"},
		{"a/b/v1", "Pod", "is not GROUP/VERSION"},
		{"keda.sh/v1alpha1", "Scaledjob", "it is written ScaledJob"},
		{"gateway.networking.k8s.io/v1", "HttpRoute", "it is written HTTPRoute"},
	} {
		NewWithT(t).Expect(read(objectOf(test[0], test[1]))).Error().To(MatchError(ContainSubstring(test[2])))
	}
}

func TestOtherVersionsAndCustomKindsAreRead(t *testing.T) {
	for _, test := range [][2]string{
		{"admissionregistration.k8s.io/v1alpha1", "MutatingAdmissionPolicy"},
		{"admissionregistration.k8s.io/v1beta1", "ValidatingAdmissionPolicyBinding"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler"},
		{"batch/v2alpha1", "CronJob"},
		{"policy/v1beta1", "PodSecurityPolicy"},
		{"resource.k8s.io/v1alpha2", "ResourceClass"},
		{"certificates.k8s.io/v1", "ClusterTrustBundle"},
		{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"},
		{"apiregistration.k8s.io/v1", "APIService"},
		{"serving.knative.dev/v1", "Service"},
		{"projectcalico.org/v3", "NetworkPolicy"},
		{"apps.kruise.io/v1beta1", "StatefulSet"},
		{"migration.k8s.io/v1alpha1", "StorageVersionMigration"},
		{"kustomize.toolkit.fluxcd.io/v1", "Kustomization"},
		{"example.com/v1", "Widget"},
	} {
		NewWithT(t).Expect(read(objectOf(test[0], test[1]))).To(HaveLen(1))
	}
}
