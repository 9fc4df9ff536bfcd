package resilience

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// This file fits the user's objects to a cluster of Haruspex's. Each change that could alter the result is a gap.

// memoryAllowance is what a container with no limit may use beyond its request, as Haruspex's nodes have none.
const memoryAllowance = 1 << 30

// adaptService removes what belongs to another cluster's network.
func adaptService(o manifest.Object) {
	spec, _ := o.Object["spec"].(map[string]any)
	if spec["type"] == string(corev1.ServiceTypeExternalName) {
		return
	}
	if spec["clusterIP"] != corev1.ClusterIPNone {
		delete(spec, "clusterIP")
	}
	for _, field := range strings.Fields(`type clusterIPs ipFamilies ipFamilyPolicy externalIPs externalTrafficPolicy
		healthCheckNodePort allocateLoadBalancerNodePorts loadBalancerClass loadBalancerIP loadBalancerSourceRanges`) {
		delete(spec, field)
	}
	ports, _ := spec["ports"].([]any)
	for _, port := range ports {
		fields, _ := port.(map[string]any)
		delete(fields, "nodePort")
	}
}

// adaptStorage puts empty folders in the place of volumes that the cluster cannot provide.
func (e *experiment) adaptStorage(o manifest.Object, spec *corev1.PodSpec) {
	var swapped []string
	empty := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	for i, v := range spec.Volumes {
		if v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.CSI != nil || v.Image != nil {
			spec.Volumes[i].VolumeSource, swapped = empty, append(swapped, v.Name)
		}
	}
	claims, _, _ := unstructured.NestedSlice(o.Object, "spec", "volumeClaimTemplates")
	for _, claim := range claims {
		fields, _ := claim.(map[string]any)
		name, _, _ := unstructured.NestedString(fields, "metadata", "name")
		spec.Volumes, swapped = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: empty}), append(swapped, name)
	}
	unstructured.RemoveNestedField(o.Object, "spec", "volumeClaimTemplates")
	if len(swapped) > 0 {
		e.addGap(check.ObjectOf(o), excuseStorage, "it ran with empty folders for the volumes "+check.SomeOf(swapped))
	}
}

// adaptPlacement keeps a pod that is tied to one node tied to one of ours. It drops what none of ours can satisfy.
func (e *experiment) adaptPlacement(o manifest.Object, spec *corev1.PodSpec, workers []corev1.Node) {
	if spec.NodeName != "" {
		spec.NodeName = workers[0].Name
	}
	if spec.NodeSelector[corev1.LabelHostname] != "" {
		spec.NodeSelector[corev1.LabelHostname] = workers[0].Labels[corev1.LabelHostname]
	}
	var dropped []string
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec})
	if !slices.ContainsFunc(workers, func(node corev1.Node) bool { return fits(required, node) }) {
		spec.NodeSelector, dropped = nil, append(dropped, "choice of nodes")
		if spec.Affinity != nil {
			spec.Affinity.NodeAffinity = nil
		}
	}
	if spec.PriorityClassName != "" {
		spec.PriorityClassName, dropped = "", append(dropped, "priority class")
	}
	if spec.RuntimeClassName != nil {
		spec.RuntimeClassName, dropped = nil, append(dropped, "runtime class")
	}
	if spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName {
		spec.SchedulerName, dropped = "", append(dropped, "scheduler")
	}
	if len(dropped) > 0 {
		e.addGap(check.ObjectOf(o), excusePlacement, "it ran without its "+strings.Join(dropped, ", "))
	}
}

// fits is false for an invalid selector too. The API server refuses that.
func fits(required nodeaffinity.RequiredNodeAffinity, node corev1.Node) bool {
	matches, _ := required.Match(&node)
	return matches
}

// adaptMemory gives a container a limit, unless it has one or a LimitRange will give it one.
func (e *experiment) adaptMemory(o manifest.Object, resources *corev1.ResourceRequirements) {
	if !resources.Limits.Memory().IsZero() || e.defaultsMemory(o.GetNamespace()) {
		return
	}
	if workloadOf(o) == e.Workload {
		e.HasOurMemoryLimit = true
	}
	if resources.Limits == nil {
		resources.Limits = corev1.ResourceList{}
	}
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	if resources.Requests.Memory().IsZero() { // or else it would be the limit
		resources.Requests[corev1.ResourceMemory] = resource.MustParse("1Mi")
	}
	limit := resources.Requests.Memory().Value() + memoryAllowance
	resources.Limits[corev1.ResourceMemory] = *resource.NewQuantity(limit, resource.BinarySI)
}

func (e *experiment) defaultsMemory(namespace string) bool {
	return slices.ContainsFunc(e.objects, func(o manifest.Object) bool {
		if o.GetKind() != "LimitRange" || o.GetNamespace() != namespace {
			return false
		}
		var limits corev1.LimitRange
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &limits) // the reader has checked the types
		return slices.ContainsFunc(limits.Spec.Limits, func(item corev1.LimitRangeItem) bool {
			return !item.Default.Memory().IsZero() || !item.Max.Memory().IsZero()
		})
	})
}
