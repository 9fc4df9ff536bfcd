package userns

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/haruspex/haruspex/internal/manifest"
)

// listedKind is a kind that is read from a cluster.
type listedKind struct {
	name     string
	resource schema.GroupVersionResource
	// isDetail is set if it only says what backs a volume or a device. It matters only to the pods that refer to it.
	isDetail, isCustom, clusterWide bool
}

// builtInKinds has no Secret and no ConfigMap. Pods come after their controllers.
var builtInKinds = []listedKind{
	{name: "Deployment", resource: appsv1.SchemeGroupVersion.WithResource("deployments")},
	{name: "StatefulSet", resource: appsv1.SchemeGroupVersion.WithResource("statefulsets")},
	{name: "DaemonSet", resource: appsv1.SchemeGroupVersion.WithResource("daemonsets")},
	{name: "ReplicaSet", resource: appsv1.SchemeGroupVersion.WithResource("replicasets")},
	{name: "CronJob", resource: batchv1.SchemeGroupVersion.WithResource("cronjobs")},
	{name: "Job", resource: batchv1.SchemeGroupVersion.WithResource("jobs")},
	{name: "ReplicationController", resource: coreResource("replicationcontrollers")},
	{name: podKind, resource: coreResource("pods")},

	{name: claimKind, resource: coreResource("persistentvolumeclaims"), isDetail: true},
	{name: volumeKind, resource: coreResource("persistentvolumes"), isDetail: true, clusterWide: true},
	{
		name: classKind, resource: storagev1.SchemeGroupVersion.WithResource("storageclasses"),
		isDetail: true, clusterWide: true,
	},
	{name: resourceClaimKind, resource: resourcev1.SchemeGroupVersion.WithResource("resourceclaims"), isDetail: true},
	{
		name: resourceTemplateKind, resource: resourcev1.SchemeGroupVersion.WithResource("resourceclaimtemplates"),
		isDetail: true,
	},
}

func coreResource(resource string) schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource(resource)
}

// installers apply manifests from elsewhere. In a cluster, the workloads that they installed are read instead.
var installers = []string{
	"Application.argoproj.io", "ApplicationSet.argoproj.io", "HelmRelease.helm.toolkit.fluxcd.io",
	"Kustomization.kustomize.toolkit.fluxcd.io", "HelmChart.helm.cattle.io", "HelmChartConfig.helm.cattle.io",
	"CatalogSource.operators.coreos.com", "ClusterServiceVersion.operators.coreos.com",
	"Subscription.operators.coreos.com", "Template.template.openshift.io",
}

// customKinds returns the namespaced custom kinds that make pods or may do so, and the groups that did not answer.
func customKinds(client discovery.DiscoveryInterface) (kinds []listedKind, silentGroups []string, _ error) {
	lists, err := discovery.ServerPreferredNamespacedResources(client)
	failed, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return nil, nil, err
	}
	for version := range failed {
		if !strings.HasSuffix(version.Group, "metrics.k8s.io") { // often down, and it stores nothing
			silentGroups = append(silentGroups, version.Group)
		}
	}
	stored := discovery.SupportsAllVerbs{Verbs: []string{"create", "list"}}
	for _, list := range discovery.FilteredBy(stored, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, nil, err
		}
		for _, resource := range list.APIResources {
			kind := listedKind{name: resource.Kind, resource: version.WithResource(resource.Name), isCustom: true}
			if !scheme.Scheme.IsGroupRegistered(version.Group) && kind.mayMakePods() {
				kinds = append(kinds, kind)
			}
		}
	}
	slices.SortFunc(kinds, func(a, b listedKind) int { return cmp.Compare(a.resource.String(), b.resource.String()) })
	slices.Sort(silentGroups)
	return kinds, slices.Compact(silentGroups), nil
}

func (k listedKind) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.resource.Group, Kind: k.name}
}

func (k listedKind) emptyObject() manifest.Object {
	empty := manifest.Object{Unstructured: &unstructured.Unstructured{}}
	empty.SetGroupVersionKind(k.resource.GroupVersion().WithKind(k.name))
	return empty
}

func (k listedKind) mayMakePods() bool {
	pods := manifest.NewPodFinder(nil, nil).Find(k.emptyObject())
	return pods.MayExist() && !slices.Contains(installers, k.groupKind().String())
}
