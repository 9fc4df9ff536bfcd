package egress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/pager"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
	"github.com/haruspex/haruspex/reports"
)

// fromCluster is the Source of the objects.
const fromCluster = "the cluster"

// listedKind is a kind that is read from a cluster.
type listedKind struct {
	resource    schema.GroupVersionResource
	clusterWide bool
	// isForDNS is set if it is also read where cluster DNS runs.
	isForDNS bool
}

// builtInKinds has no kind of an operator's, since its pods are read themselves.
var builtInKinds = []listedKind{
	{resource: corev1.SchemeGroupVersion.WithResource("pods"), isForDNS: true},
	{resource: corev1.SchemeGroupVersion.WithResource("services"), isForDNS: true},
	{resource: networkingv1.SchemeGroupVersion.WithResource("networkpolicies"), isForDNS: true},
	{resource: appsv1.SchemeGroupVersion.WithResource("deployments")},
	{resource: appsv1.SchemeGroupVersion.WithResource("statefulsets")},
	{resource: appsv1.SchemeGroupVersion.WithResource("daemonsets")},
	{resource: appsv1.SchemeGroupVersion.WithResource("replicasets")},
	{resource: batchv1.SchemeGroupVersion.WithResource("cronjobs")},
	{resource: batchv1.SchemeGroupVersion.WithResource("jobs")},
	{resource: corev1.SchemeGroupVersion.WithResource("replicationcontrollers")},
}

// inventory reads a cluster into a source.
type inventory struct {
	source
	cluster *check.Cluster
	excuses excuses
}

func (c *Check) readCluster(ctx context.Context, in *check.Input) (source, error) {
	cluster, err := in.Clusters.Source()
	if err != nil {
		return source{}, err
	}
	if cluster == nil {
		return source{}, errors.New("-A or --from-namespace takes --kubeconfig or --cluster")
	}
	inv := &inventory{cluster: cluster, excuses: excuses{names: c.Excuses}}
	inv.isLive = true
	inv.namespaces = slices.Compact(slices.Sorted(slices.Values(c.FromNamespaces)))
	if err := inv.read(ctx); err != nil {
		return source{}, check.Unavailable(disclose.NewFilter(nil, inv.namespaces...).Error(err))
	}
	return c.withAs(in, inv.source)
}

func (inv *inventory) read(ctx context.Context) error {
	custom, err := inv.customKinds()
	if err != nil {
		return fmt.Errorf("listing the cluster's kinds: %w", err)
	}
	if err := inv.readNamespaces(ctx); err != nil {
		return fmt.Errorf("reading the namespaces: %w", err)
	}
	for _, kind := range slices.Concat(builtInKinds, custom) {
		for _, namespace := range inv.scopesOf(kind) {
			if err := inv.listOrExplain(ctx, kind, namespace); err != nil {
				return fmt.Errorf("listing %s: %w", kind.resource.GroupResource(), err)
			}
		}
	}
	endpointSlices := discoveryv1.SchemeGroupVersion.WithResource("endpointslices")
	return inv.getIfAllowed(ctx, endpointSlices, metav1.NamespaceDefault, apiServiceName)
}

// customKinds are SandboxTemplates, and the network policies of other APIs.
func (inv *inventory) customKinds() (kinds []listedKind, _ error) {
	lists, err := discovery.ServerPreferredResources(inv.cluster.Typed.Discovery())
	failed, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return nil, err
	}
	var silent []string
	for version := range failed {
		if !strings.HasSuffix(version.Group, "metrics.k8s.io") { // often down, and it stores nothing
			silent = append(silent, version.Group)
		}
	}
	for _, group := range slices.Compact(slices.Sorted(slices.Values(silent))) {
		inv.gaps = append(inv.gaps, inv.excuses.gap(reports.Object{Name: "API " + group}, excuse{unreadType, group},
			"it does not answer, and may have network policies"))
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			isPolicy := isPolicyKind(r.Kind) && version.Group != networkingv1.GroupName
			if isPolicy || r.Kind == agentsandbox.TemplateKind {
				kinds = append(kinds, listedKind{version.WithResource(r.Name), !r.Namespaced, isPolicy})
			}
		}
	}
	slices.SortFunc(kinds, func(a, b listedKind) int { return strings.Compare(a.resource.String(), b.resource.String()) })
	return kinds, nil
}

// readNamespaces takes what it may. A flow that depends on the labels of any other is undecided.
func (inv *inventory) readNamespaces(ctx context.Context) error {
	resource := corev1.SchemeGroupVersion.WithResource("namespaces")
	if err := inv.list(ctx, resource, metav1.NamespaceNone); !apierrors.IsForbidden(err) {
		return err
	}
	for _, name := range inv.namespaces {
		if err := inv.getIfAllowed(ctx, resource, metav1.NamespaceNone, name); err != nil {
			return err
		}
	}
	return nil
}

func (inv *inventory) scopesOf(kind listedKind) []string {
	if kind.clusterWide || len(inv.namespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	scopes := slices.Clone(inv.namespaces)
	for _, dns := range dnsServices {
		isRead := func(o manifest.Object) bool { return o.GetKind() == "Namespace" && o.GetName() == dns.Namespace }
		exists := dns.Namespace == metav1.NamespaceSystem || slices.ContainsFunc(inv.objects, isRead)
		if kind.isForDNS && exists && !slices.Contains(scopes, dns.Namespace) {
			scopes = append(scopes, dns.Namespace)
		}
	}
	return scopes
}

// listOrExplain turns a refusal into a gap, except where nothing could be judged without the answer.
func (inv *inventory) listOrExplain(ctx context.Context, kind listedKind, namespace string) error {
	err := inv.list(ctx, kind.resource, namespace)
	answer, isAnswer := errors.AsType[*apierrors.StatusError](err)
	isAskedFor := namespace == metav1.NamespaceAll || slices.Contains(inv.namespaces, namespace)
	isBuiltIn := slices.Contains(builtInKinds, kind)
	if !isAnswer || isBuiltIn && (!apierrors.IsForbidden(err) || kind.isForDNS && isAskedFor) {
		return err
	}
	name := kind.resource.GroupResource().String()
	object := reports.Object{Name: name}
	if namespace != metav1.NamespaceAll {
		object.Name += " in " + namespace
	}
	if !isAskedFor {
		name = namespace
	}
	inv.gaps = append(inv.gaps, inv.excuses.gap(object, excuse{unreadType, name},
		fmt.Sprintf("they could not be listed: the API server answers %d", answer.Status().Code)).thatMayDecide())
	return nil
}

func (inv *inventory) list(ctx context.Context, resource schema.GroupVersionResource, namespace string) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return inv.cluster.Dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
	})
	pages.PageBufferSize = 1
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		inv.keep(item.(*unstructured.Unstructured))
		return nil
	})
}

func (inv *inventory) getIfAllowed(
	ctx context.Context, resource schema.GroupVersionResource, namespace, name string,
) error {
	object, err := inv.cluster.Dynamic.Resource(resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	}
	if err == nil {
		inv.keep(object)
	}
	return err
}

func (inv *inventory) keep(object *unstructured.Unstructured) {
	phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
	hasEnded := phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed)
	if object.GetKind() == "Pod" && (hasEnded || object.GetDeletionTimestamp() != nil) {
		return
	}
	object.SetManagedFields(nil)
	delete(object.Object, "status")
	inv.objects = append(inv.objects, manifest.Object{Unstructured: object, Source: fromCluster})
}
