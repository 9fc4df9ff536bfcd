package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/timescale"
)

const pollEvery = 200 * time.Millisecond

// apply applies the objects in their order, and waits until they are ready.
func (i Installer) apply(ctx context.Context, objects []manifest.Object) error {
	config, err := i.Cluster.Config()
	if err != nil {
		return err
	}
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	resourceOf := func(object manifest.Object) dynamic.ResourceInterface {
		return client.Resource(manifest.ResourceOf(object.GroupVersionKind())).Namespace(object.GetNamespace())
	}
	applyOne := func(ctx context.Context, object manifest.Object) (bool, error) {
		_, err := resourceOf(object).Apply(ctx, object.GetName(), object.Unstructured,
			metav1.ApplyOptions{FieldManager: "haruspex", Force: true})
		if apierrors.IsNotFound(err) { // its CRD is not served yet
			return false, nil
		}
		return true, err
	}
	checkOne := func(ctx context.Context, object manifest.Object) (bool, error) {
		current, err := resourceOf(object).Get(ctx, object.GetName(), metav1.GetOptions{})
		if err != nil || isReady(current) {
			return true, err
		}
		return false, i.crashing(ctx, current)
	}
	for _, step := range []func(context.Context, manifest.Object) (bool, error){applyOne, checkOne} {
		for _, object := range objects {
			err := wait.PollUntilContextCancel(ctx, timescale.Stretch(pollEvery), true, func(ctx context.Context) (bool, error) {
				return step(ctx, object)
			})
			if err != nil {
				return fmt.Errorf("%s: %w", object.Title(), cmp.Or(context.Cause(ctx), err))
			}
		}
	}
	return nil
}

func isReady(object *unstructured.Unstructured) bool {
	var decoded struct {
		Status struct {
			ReadyReplicas, NumberReady, DesiredNumberScheduled int
			Conditions                                         []metav1.Condition
		}
	}
	if encoded, err := object.MarshalJSON(); err != nil || json.Unmarshal(encoded, &decoded) != nil {
		return false
	}
	switch status := decoded.Status; object.GetKind() {
	case "Deployment":
		return status.ReadyReplicas > 0
	case "DaemonSet":
		return status.NumberReady > 0 && status.NumberReady == status.DesiredNumberScheduled
	case "CustomResourceDefinition":
		return meta.IsStatusConditionTrue(status.Conditions, "Established")
	case "APIService":
		return meta.IsStatusConditionTrue(status.Conditions, "Available")
	case "GatewayClass":
		return meta.IsStatusConditionTrue(status.Conditions, "Accepted")
	default:
		return true
	}
}

// crashing returns the last words of a workload's pod that keeps dying.
// Some restart once or twice for their certificates.
func (i Installer) crashing(ctx context.Context, workload *unstructured.Unstructured) error {
	const hopelessRestarts = 4
	selector, _, _ := unstructured.NestedStringMap(workload.Object, "spec", "selector", "matchLabels")
	client, err := i.Cluster.Client()
	if err != nil || len(selector) == 0 {
		return err
	}
	own := client.CoreV1().Pods(workload.GetNamespace())
	pods, err := own.List(ctx, metav1.ListOptions{LabelSelector: labels.Set(selector).String()})
	for _, p := range pods.Items {
		if slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.RestartCount >= hopelessRestarts && s.State.Waiting != nil
		}) {
			words, _ := own.GetLogs(p.Name, &corev1.PodLogOptions{TailLines: new(int64(3))}).DoRaw(ctx) // the crash is the news
			return fmt.Errorf("its pod keeps dying: %.500s", plaintext.Line(string(words)))
		}
	}
	return err
}
