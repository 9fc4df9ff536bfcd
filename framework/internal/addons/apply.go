package addons

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/haruspex/haruspex/framework/internal/manifest"
)

const pollEvery = 200 * time.Millisecond

// apply gives every workload the side-loaded image, applies the objects and waits until they are ready.
func (i Installer) apply(ctx context.Context, objects []manifest.Object, image string) error {
	config, err := i.Cluster.Config()
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	resourceOf := func(object manifest.Object) dynamic.ResourceInterface {
		plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind()) // these are all built-in kinds with regular plurals
		return client.Resource(plural).Namespace(object.GetNamespace())
	}
	objects = lastOfEach(objects)
	for _, object := range objects {
		err := useImage(object.Unstructured, image)
		if err == nil {
			_, err = resourceOf(object).Apply(ctx, object.GetName(), object.Unstructured, metav1.ApplyOptions{FieldManager: "haruspex", Force: true})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", object.Title(), err)
		}
	}
	for _, object := range objects {
		if err := wait.PollUntilContextCancel(ctx, pollEvery, true, func(ctx context.Context) (bool, error) {
			current, err := resourceOf(object).Get(ctx, object.GetName(), metav1.GetOptions{})
			return err == nil && isReady(current), err
		}); err != nil {
			return fmt.Errorf("%s: %w", object.Title(), cmp.Or(context.Cause(ctx), err))
		}
	}
	return nil
}

// lastOfEach drops an object that a later manifest replaces, and keeps the later one's place.
func lastOfEach(objects []manifest.Object) []manifest.Object {
	var kept []manifest.Object
	for _, object := range objects {
		kept = append(slices.DeleteFunc(kept, func(earlier manifest.Object) bool { return earlier.Title() == object.Title() }), object)
	}
	return kept
}

func useImage(object *unstructured.Unstructured, image string) error {
	path := []string{"spec", "template", "spec", "containers"}
	containers, isWorkload, err := unstructured.NestedSlice(object.Object, path...)
	if !isWorkload {
		return err
	}
	if len(containers) != 1 {
		return fmt.Errorf("it has %d containers, and the add-on has one image", len(containers))
	}
	container := containers[0].(map[string]any) // the reader has checked the type
	container["image"], container["imagePullPolicy"] = image, string(corev1.PullNever)
	return unstructured.SetNestedSlice(object.Object, containers, path...)
}

func isReady(object *unstructured.Unstructured) bool {
	status := func(field string) int64 {
		value, _, _ := unstructured.NestedInt64(object.Object, "status", field)
		return value
	}
	switch object.GetKind() {
	case "Deployment":
		return status("readyReplicas") > 0
	case "DaemonSet":
		return status("numberReady") > 0 && status("numberReady") == status("desiredNumberScheduled")
	case "CustomResourceDefinition":
		plural, _, _ := unstructured.NestedString(object.Object, "status", "acceptedNames", "plural")
		return plural != ""
	default:
		return true
	}
}
