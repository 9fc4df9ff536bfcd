package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/internal/manifest"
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
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind()) // these all have regular plurals
		return client.Resource(plural).Namespace(object.GetNamespace())
	}
	applyOne := func(ctx context.Context, object manifest.Object) (bool, error) {
		_, err := resourceOf(object).Apply(ctx, object.GetName(), object.Unstructured, metav1.ApplyOptions{FieldManager: "haruspex", Force: true})
		if apierrors.IsNotFound(err) { // its CRD is not served yet
			return false, nil
		}
		return true, err
	}
	checkOne := func(ctx context.Context, object manifest.Object) (bool, error) {
		current, err := resourceOf(object).Get(ctx, object.GetName(), metav1.GetOptions{})
		return err == nil && isReady(current), err
	}
	for _, step := range []func(context.Context, manifest.Object) (bool, error){applyOne, checkOne} {
		for _, object := range objects {
			if err := wait.PollUntilContextCancel(ctx, pollEvery, true, func(ctx context.Context) (bool, error) { return step(ctx, object) }); err != nil {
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
