package userns

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// listed is what --from-namespace reads. It includes no Secret and no ConfigMap.
var listed = []struct {
	resource schema.GroupVersionResource
	// optional resources only say what backs a volume, so the check goes on if the user may not list them.
	optional, clusterWide bool
}{
	{resource: appsv1.SchemeGroupVersion.WithResource("deployments")},
	{resource: appsv1.SchemeGroupVersion.WithResource("statefulsets")},
	{resource: appsv1.SchemeGroupVersion.WithResource("daemonsets")},
	{resource: appsv1.SchemeGroupVersion.WithResource("replicasets")},
	{resource: batchv1.SchemeGroupVersion.WithResource("cronjobs")},
	{resource: batchv1.SchemeGroupVersion.WithResource("jobs")},
	{resource: corev1.SchemeGroupVersion.WithResource("replicationcontrollers")},
	{resource: corev1.SchemeGroupVersion.WithResource("pods")},
	{resource: corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), optional: true},
	{resource: corev1.SchemeGroupVersion.WithResource("persistentvolumes"), optional: true, clusterWide: true},
	{resource: storagev1.SchemeGroupVersion.WithResource("storageclasses"), optional: true, clusterWide: true},
}

// listObjects reads the namespaces. It also returns the optional resources that the user may not list, by namespace.
// A workload kind that may not be listed is an error, and never an empty list.
func listObjects(
	ctx context.Context, cluster *check.Cluster, namespaces []string,
) (objects []manifest.Object, forbidden map[string][]string, _ error) {
	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	forbidden = map[string][]string{}
	for _, l := range listed {
		scopes := namespaces
		if l.clusterWide {
			scopes = []string{metav1.NamespaceNone}
		}
		for _, namespace := range scopes {
			found, err := list(ctx, cluster.Dynamic.Resource(l.resource).Namespace(namespace))
			switch {
			case err == nil:
				objects = append(objects, found...)
			case l.optional && apierrors.IsForbidden(err):
				forbidden[namespace] = append(forbidden[namespace], l.resource.Resource)
			default:
				filter := disclose.NewFilter(nil, namespaces...)
				return nil, nil, fmt.Errorf("listing %s: %w", l.resource.Resource, filter.Error(err))
			}
		}
	}
	return objects, forbidden, nil
}

func list(ctx context.Context, client dynamic.ResourceInterface) ([]manifest.Object, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	})
	var objects []manifest.Object
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects = append(objects, manifest.Object{Unstructured: item.(*unstructured.Unstructured), Source: "the cluster"})
		return nil
	})
	return objects, err
}
