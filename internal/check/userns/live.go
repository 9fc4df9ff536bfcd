package userns

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	"github.com/haruspex/haruspex/reports"
)

// inventory is what was read from a cluster, and what could not be.
type inventory struct {
	cluster *check.Cluster
	objects []manifest.Object
	// controllers are the built-in workloads so far. Their pods are not kept, which is most of a large cluster.
	controllers map[ktypes.UID]bool
	// forbidden has every kind that the user may not list. unreadKinds has those that make pods, by namespace.
	forbidden   map[kindIn]bool
	unreadKinds map[string][]listedKind
	// silentGroups did not answer discovery.
	silentGroups []string
}

// takeInventory reads the namespaces, or every namespace if none is given.
func takeInventory(ctx context.Context, cluster *check.Cluster, namespaces []string) (*inventory, error) {
	inv := &inventory{
		cluster: cluster, controllers: map[ktypes.UID]bool{},
		forbidden: map[kindIn]bool{}, unreadKinds: map[string][]listedKind{},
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
		if kind.name == "Pod" && owner != nil && inv.controllers[owner.UID] {
			return
		}
		if kind.isController {
			inv.controllers[object.GetUID()] = true
		}
		object.SetManagedFields(nil)
		delete(object.Object, "status")
		inv.objects = append(inv.objects, manifest.Object{Unstructured: object, Source: "the cluster"})
	})
	switch {
	case apierrors.IsForbidden(err):
		inv.forbidden[kindIn{kind.name, namespace}] = true
		if !kind.isDetail {
			add(inv.unreadKinds, namespace, kind)
		}
		return nil
	case apierrors.IsNotFound(err) && kind.isDetail: // an older cluster does not have it
		return nil
	default:
		return err
	}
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

const wholeCluster = "all namespaces"

// unread names what could not be read, in the form of a workload that was not judged.
func (inv *inventory) unread(excusedKinds []string) (all []assessment) {
	for _, namespace := range slices.Sorted(maps.Keys(inv.unreadKinds)) {
		a := assessment{Object: reports.Object{Name: "Namespace " + namespace}, Namespace: namespace}
		if namespace == metav1.NamespaceAll {
			a.Name = wholeCluster
		}
		var open []string
		for _, kind := range inv.unreadKinds[namespace] {
			resource := kind.resource.GroupResource().String()
			if !kind.isAmong(excusedKinds) {
				open = append(open, resource)
				continue
			}
			a.Findings = append(a.Findings, finding{
				Effect: unjudged, Cause: causeNotRead, Why: "this user may not list " + resource,
				ExcusedBy: "--excuse-kind " + kind.groupKind().String(),
			})
		}
		if len(open) > 0 {
			why := "this user may not list " + strings.Join(open, ", ")
			a.Findings = append(a.Findings, finding{Effect: unjudged, Cause: causeNotRead, Why: why})
		}
		all = append(all, a)
	}
	for _, group := range inv.silentGroups {
		why := "it does not answer, so its kinds are not known"
		all = append(all, assessment{
			Object:   reports.Object{Name: "API " + group},
			Findings: []finding{{Effect: unjudged, Cause: causeNotRead, Why: why}},
		})
	}
	return all
}
