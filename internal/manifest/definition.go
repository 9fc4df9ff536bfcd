package manifest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// DefinedKinds returns the kind that a CustomResourceDefinition defines, at each version that it serves.
func (o Object) DefinedKinds() (kind schema.GroupKind, served []schema.GroupVersionKind) {
	kind.Group, _, _ = unstructured.NestedString(o.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(o.Object, "spec", "names", "kind")
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
	versions, _ := value.([]any)
	for _, version := range versions {
		if fields, _ := version.(map[string]any); fields["served"] == true {
			served = append(served, kind.WithVersion(fmt.Sprint(fields["name"])))
		}
	}
	return kind, served
}
