package manifest

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var consonantAndY = regexp.MustCompile(`([^aeiou])y$`)

// ResourceOf returns the resource of a kind whose plural is regular. apimachinery's own guess has "gatewaies".
func ResourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	name := consonantAndY.ReplaceAllString(strings.ToLower(kind.Kind), "${1}ie")
	if strings.HasSuffix(name, "chaos") { // Chaos Mesh's kinds are their own plurals
		return kind.GroupVersion().WithResource(name)
	}
	if strings.HasSuffix(name, "s") || strings.HasSuffix(name, "x") {
		name += "e"
	}
	return kind.GroupVersion().WithResource(name + "s")
}
