package userns

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// inventory is what was read from a cluster, and what could not be.
type inventory struct {
	cluster *check.Cluster
	objects []manifest.Object
	// controllers are the built-in makers of pods so far. Their pods are not kept, which is most of a large cluster.
	controllers map[ktypes.UID]bool
	// forbidden has the kinds of storage that the user may not list.
	forbidden map[kindIn]bool
	// refused has the kinds that make pods and could not be listed, by namespace.
	refused map[string][]refusal
	// silentGroups did not answer discovery.
	silentGroups []string
}

// takeInventory reads the namespaces, or every namespace if none is given.
func takeInventory(ctx context.Context, cluster *check.Cluster, namespaces []string) (*inventory, error) {
	inv := &inventory{
		cluster: cluster, controllers: map[ktypes.UID]bool{},
		forbidden: map[kindIn]bool{}, refused: map[string][]refusal{},
	}
	err := inv.read(ctx, slices.Compact(slices.Sorted(slices.Values(namespaces))))
	return inv, disclose.NewFilter(nil, namespaces...).Error(err)
}

func (inv *inventory) read(ctx context.Context, namespaces []string) error {
	custom, silentGroups, err := customKinds(inv.cluster.Typed.Discovery())
	if err != nil {
		return fmt.Errorf("listing the cluster's kinds: %w", err)
	}
	inv.silentGroups = silentGroups
	if len(namespaces) == 0 {
		if namespaces, err = inv.scopeOfAll(ctx); err != nil {
			return err
		}
	}
	for _, kind := range slices.Concat(custom, builtInKinds) {
		scopes := namespaces
		if kind.clusterWide {
			scopes = []string{metav1.NamespaceNone}
		}
		for _, namespace := range scopes {
			if err := inv.list(ctx, kind, namespace); err != nil {
				return fmt.Errorf("listing %s: %w", kind.resource.GroupResource(), err)
			}
		}
	}
	return nil
}

// scopeOfAll is the whole cluster at once. For a user with rights in only some namespaces, it is each of them in turn.
func (inv *inventory) scopeOfAll(ctx context.Context) (namespaces []string, _ error) {
	whole := []string{metav1.NamespaceAll}
	_, err := inv.cluster.Typed.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
	if !apierrors.IsForbidden(err) {
		return whole, nil // any other error will come again
	}
	err = inv.each(ctx, coreResource("namespaces"), "", func(n *unstructured.Unstructured) {
		namespaces = append(namespaces, n.GetName())
	})
	if apierrors.IsForbidden(err) {
		return nil, errors.New("this user may list neither the namespaces nor the pods of all of them; " +
			"name yours with --from-namespace")
	}
	if err != nil {
		return nil, fmt.Errorf("listing namespaces: %w", err)
	}
	return namespaces, nil
}

func (inv *inventory) list(ctx context.Context, kind listedKind, namespace string) error {
	err := inv.each(ctx, kind.resource, namespace, func(object *unstructured.Unstructured) {
		owner := metav1.GetControllerOfNoCopy(object)
		if kind.name == podKind && owner != nil && inv.controllers[owner.UID] {
			return
		}
		if !kind.isCustom && makes[kind.name] == podKind {
			inv.controllers[object.GetUID()] = true
		}
		object.SetManagedFields(nil)
		delete(object.Object, "status")
		inv.objects = append(inv.objects, manifest.Object{Unstructured: object, Source: "the cluster"})
	})
	answer, isAnswer := errors.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsForbidden(err) && kind.isDetail:
		inv.forbidden[kindIn{kind.name, namespace}] = true
	case apierrors.IsForbidden(err):
		add(inv.refused, namespace, refusal{kind, "this user may not list"})
	case apierrors.IsNotFound(err) && kind.isDetail: // an older cluster does not have it
	case isAnswer && kind.isCustom: // as when its conversion webhook is down
		add(inv.refused, namespace, refusal{kind, fmt.Sprintf("the API server answers %d for", answer.Status().Code)})
	default:
		return err
	}
	return nil
}

// each lists in pages.
func (inv *inventory) each(
	ctx context.Context, resource schema.GroupVersionResource, namespace string, visit func(*unstructured.Unstructured),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return inv.cluster.Dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
	})
	pages.PageBufferSize = 1
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		visit(item.(*unstructured.Unstructured))
		return nil
	})
}
