package userns

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/manifest"
)

// deviceClasses has the classes that each ResourceClaim and ResourceClaimTemplate asks for, by KIND/NAMESPACE/NAME.
type deviceClasses map[string][]string

const (
	resourceClaimKind, resourceTemplateKind = "ResourceClaim", "ResourceClaimTemplate"
	deviceDoubt                             = " may bring mounts and device files that do not work in a user namespace"
)

func (d deviceClasses) add(object manifest.Object) {
	if object.GroupVersionKind().Group == resourcev1.GroupName {
		key := path.Join(object.GetKind(), object.GetNamespace(), object.GetName())
		spec, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec")
		d[key] = append(d[key], classesIn(spec)...)
	}
}

// classesIn looks at every depth, since each version of the API has the field in other places.
func classesIn(value any) (classes []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			classes = append(classes, classesIn(item)...)
		}
	case map[string]any:
		if class, _ := value["deviceClassName"].(string); class != "" {
			return []string{class}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			classes = append(classes, classesIn(value[key])...)
		}
	}
	return classes
}

// inspect finds the devices that a pod gets through dynamic resource allocation or from a device plugin.
func (d deviceClasses) inspect(namespace string, spec *corev1.PodSpec) (found []finding) {
	device := func(field, device string) {
		found = append(found, finding{
			Effect: unknown, Cause: causeDevice, Field: field, Why: device + deviceDoubt, names: []name{{deviceName, device}},
		})
	}
	for _, claim := range spec.ResourceClaims {
		kind, source := resourceClaimKind, valueOf(claim.ResourceClaimName)
		if source == "" {
			kind, source = resourceTemplateKind, valueOf(claim.ResourceClaimTemplateName)
		}
		classes := d[path.Join(kind, namespace, source)]
		if len(classes) == 0 {
			classes = []string{source}
		}
		for _, class := range classes {
			device("resource claim "+claim.Name, class)
		}
	}
	for _, container := range containersOf(spec) {
		asked := corev1.ResourceList{}
		maps.Copy(asked, container.Resources.Requests)
		maps.Copy(asked, container.Resources.Limits)
		for _, resource := range slices.Sorted(maps.Keys(asked)) {
			if quantity := asked[resource]; isExtended(string(resource)) && !quantity.IsZero() {
				device("container "+container.Name+": resources", string(resource))
			}
		}
	}
	return found
}

func isExtended(resource string) bool {
	return strings.Contains(resource, "/") && !strings.HasPrefix(resource, corev1.ResourceDefaultNamespacePrefix)
}
