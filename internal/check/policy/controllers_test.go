package policy

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/manifest"
)

const template = "template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: main}]}}"

func workload(apiVersion, kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: w, namespace: shop}, spec: {%s}}",
		apiVersion, kind, spec)
}

// lastProduct follows a workload down to its pod.
func lastProduct(t *testing.T, text string) (pod corev1.Pod, user string) {
	t.Helper()
	g, made := NewWithT(t), dependent{object: object(t, text)}
	for kindOf(made.object) != podKind {
		dependents, err := dependentsOf(manifest.NewPodFinder(nil, nil), made.object)
		g.Expect(dependents, err).To(HaveLen(1))
		made = dependents[0]
	}
	g.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(made.object.Object, &pod)).To(Succeed())
	g.Expect(pod.Namespace).To(Equal("shop"))
	g.Expect(pod.Labels).To(HaveKeyWithValue("app", "a"))
	return pod, made.user
}

func TestPodsAreMadeAsTheirControllerWould(t *testing.T) {
	g := NewWithT(t)
	pod, user := lastProduct(t, workload("apps/v1", "Deployment", template))
	g.Expect(user).To(Equal("system:serviceaccount:kube-system:replicaset-controller"))
	g.Expect(pod.Name).To(BeEmpty())
	g.Expect(pod.Labels).To(HaveKey("pod-template-hash"))
	g.Expect(pod.OwnerReferences).To(HaveExactElements(HaveField("Kind", "ReplicaSet")))

	pod, _ = lastProduct(t, workload("batch/v1", "CronJob", "jobTemplate: {spec: {"+template+"}}"))
	g.Expect(pod.Labels).To(HaveKeyWithValue("job-name", HavePrefix("w-")))

	pod, _ = lastProduct(t, workload("apps/v1", "StatefulSet", template+", volumeClaimTemplates: [{metadata: {name: d}}]"))
	g.Expect(pod.Name).To(Equal("w-0"))
	g.Expect(pod.Spec.Volumes).To(HaveExactElements(HaveField("PersistentVolumeClaim.ClaimName", "d-w-0")))

	pod, _ = lastProduct(t, workload("apps/v1", "DaemonSet", template))
	g.Expect(pod.Spec.Tolerations).To(ContainElement(HaveField("Key", corev1.TaintNodeUnschedulable)))

	_, user = lastProduct(t, workload("example.com/v1", "Worker", "nested: {"+template+"}"))
	g.Expect(user).To(BeEmpty())
}

func TestWhatIsStoredOnAClusterRunsNothing(t *testing.T) {
	g, h := NewWithT(t), harnessWith(t, "")
	onBareServer := object(t, workload("apps/v1", "DaemonSet", template))
	g.Expect(h.makeInert(onBareServer)).To(BeEmpty())
	g.Expect(onBareServer).To(Equal(object(t, workload("apps/v1", "DaemonSet", template))))

	h.hasNodes, h.nodeNames = true, []string{"worker"}
	for _, text := range []string{
		workload("apps/v1", "DaemonSet", template),
		workload("batch/v1", "CronJob", "jobTemplate: {spec: {"+template+"}}"),
	} {
		stored := object(t, text)
		g.Expect(h.makeInert(stored)).To(BeEmpty())
		g.Expect(h.finder.Find(manifest.Object{Unstructured: stored}).Templates[0].Spec.SchedulingGates).To(HaveLen(1))
	}
	for _, text := range []string{
		workload("v1", "Pod", "nodeName: worker, containers: [{name: main}]"),
		workload("example.com/v1", "Worker", template),
		workload("apiregistration.k8s.io/v1", "APIService", ""),
	} {
		g.Expect(h.makeInert(object(t, text))).To(ContainSubstring("not stored"))
	}
	hooks := object(t, "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [{}]}")
	g.Expect(h.makeInert(hooks)).To(BeEmpty())
	g.Expect(hooks.Object["webhooks"]).To(HaveEach(HaveKeyWithValue("matchConditions", HaveLen(1))))
}
