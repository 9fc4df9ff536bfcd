package addon

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestReadiness(t *testing.T) {
	const (
		daemons  = "observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2"
		replicas = "observedGeneration: 1, replicas: 1, updatedReplicas: 1"
	)
	condition := func(name, status string) string {
		return fmt.Sprintf("conditions: [{type: %s, status: %q}]", name, status)
	}
	for _, each := range []struct {
		version, kind, status string
		ready                 bool
	}{
		{"apps/v1", "DaemonSet", "", false},
		{"apps/v1", "DaemonSet", "observedGeneration: 1, desiredNumberScheduled: 0", false},
		{"apps/v1", "DaemonSet", daemons + ", numberAvailable: 1, numberReady: 1", false},
		{"apps/v1", "DaemonSet", daemons + ", numberAvailable: 2, numberReady: 2", true},
		{"apps/v1", "Deployment", replicas, false},
		{"apps/v1", "Deployment", "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]", false},
		{"apps/v1", "Deployment", replicas + ", readyReplicas: 1, availableReplicas: 1, " +
			condition("Available", "True"), true},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", false},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", condition("Established", "True"), true},
		{"apiregistration.k8s.io/v1", "APIService", "", false},
		{"apiregistration.k8s.io/v1", "APIService", condition("Available", "False"), false},
		{"apiregistration.k8s.io/v1", "APIService", condition("Available", "True"), true},
		{"gateway.networking.k8s.io/v1", "GatewayClass", condition("Accepted", "Unknown"), false},
		{"gateway.networking.k8s.io/v1", "GatewayClass", condition("Accepted", "True"), true},
		// Nothing waits for these.
		{"v1", "Service", "loadBalancer: {}", true},
		{"policy/v1", "PodDisruptionBudget", "disruptionsAllowed: 0", true},
		{"autoscaling/v2", "HorizontalPodAutoscaler", condition("ScalingActive", "False"), true},
	} {
		text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: x, generation: 1}\nstatus: {%s}",
			each.version, each.kind, each.status)
		NewWithT(t).Expect(isReady(parse(t, text)[0].Unstructured)).To(Equal(each.ready), text)
	}
}

func TestOnlyAPodOfTheWorkloadThatKeepsCrashingEndsTheWait(t *testing.T) {
	g := NewWithT(t)
	workload := parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: agent, namespace: lab},
  spec: {selector: {matchLabels: {app: agent}}}}`)[0]
	check := func(app string, restarts int32, state corev1.ContainerState) error {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "p", Namespace: "lab", Labels: map[string]string{"app": app}},
			Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{RestartCount: restarts, State: state}}},
		}
		return tendPods(t.Context(), fake.NewClientset(pod), workload.Unstructured)
	}
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	g.Expect(check("agent", hopelessRestarts, waiting)).To(MatchError("its pod keeps crashing: fake logs"))
	g.Expect(check("agent", hopelessRestarts, running)).To(Succeed())
	g.Expect(check("agent", 2, waiting)).To(Succeed())
	g.Expect(check("other", hopelessRestarts, waiting)).To(Succeed())
}
