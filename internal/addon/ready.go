package addon

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/e2e-framework/klient/k8s/resources"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// hopelessRestarts is more than the one or two that some controllers need to get their certificates.
const hopelessRestarts = 4

func awaitReady(
	ctx context.Context, server *resources.Resources, client kubernetes.Interface, object manifest.Object,
) error {
	current := object.DeepCopy()
	return WaitFor(ctx, func(ctx context.Context) (bool, error) {
		if err := server.Get(ctx, object.GetName(), object.GetNamespace(), current); err != nil {
			return false, err
		}
		if ready, err := isReady(current); ready || err != nil {
			return ready, err
		}
		return false, tendPods(ctx, client, current)
	})
}

// isReady is kstatus's verdict, with more asked of three kinds that it calls current as soon as they exist.
// What kstatus calls failed is only not ready: a Deployment that missed its deadline in an earlier run may recover.
func isReady(object *unstructured.Unstructured) (bool, error) {
	result, err := status.Compute(object)
	if err != nil || result.Status != status.CurrentStatus {
		return false, err
	}
	switch object.GetKind() {
	case "DaemonSet":
		return status.GetIntField(object.Object, ".status.numberReady", 0) > 0, nil
	case "APIService":
		return hasCondition(object, "Available")
	case "GatewayClass":
		return hasCondition(object, "Accepted")
	default:
		return true, nil
	}
}

func hasCondition(object *unstructured.Unstructured, name string) (bool, error) {
	decoded, err := status.GetObjectWithConditions(object.Object)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(decoded.Status.Conditions, func(condition status.BasicCondition) bool {
		return condition.Type == name && condition.Status == corev1.ConditionTrue
	}), nil
}

// tendPods is for a workload that is not ready. It fails, with the end of the log, if a pod keeps crashing.
func tendPods(ctx context.Context, client kubernetes.Interface, workload *unstructured.Unstructured) error {
	selector, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "selector", "matchLabels")
	if len(selector) == 0 { // it is not a workload
		return nil
	}
	pods := client.CoreV1().Pods(workload.GetNamespace())
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: labels.Set(selector).String()})
	if err != nil {
		return err
	}
	for _, pod := range list.Items {
		refreshSecrets(ctx, pods, &pod)
		for _, container := range pod.Status.ContainerStatuses {
			if container.RestartCount >= hopelessRestarts && container.State.Waiting != nil {
				tail := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(3))}
				log, _ := pods.GetLogs(pod.Name, tail).DoRaw(ctx) // the crash is worth reporting without it
				return fmt.Errorf("its pod keeps crashing: %.500s", plaintext.Line(string(log)))
			}
		}
	}
	return nil
}
