package standin

import (
	"bytes"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// nameLabel has the user's name for a namespace of the lab's,
// and takes the place of kubernetes.io/metadata.name in selectors.
const nameLabel = "haruspex.dev/namespace"

// The user's Pod Security labels are set and selected under another prefix, so that they act on no pod of ours.
const podSecurityPrefix, ownPodSecurityPrefix = "pod-security.kubernetes.io/", "pod-security.haruspex.dev/"

// retarget decodes an object of the translation, with each namespace that it names renamed.
func retarget(encoded []byte, rename func(namespace string) string) (*unstructured.Unstructured, error) {
	encoded = bytes.ReplaceAll(encoded, []byte(`"`+podSecurityPrefix), []byte(`"`+ownPodSecurityPrefix))
	encoded = bytes.ReplaceAll(encoded, []byte(`"`+corev1.LabelMetadataName+`"`), []byte(`"`+nameLabel+`"`))
	own := &unstructured.Unstructured{}
	err := own.UnmarshalJSON(encoded)
	renameNamespaces(own.Object, rename)
	return own, err
}

func renameNamespaces(value any, rename func(namespace string) string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			renameNamespaces(item, rename)
		}
	case map[string]any:
		for key, field := range value {
			if name, isText := field.(string); isText && key == "namespace" {
				value[key] = rename(name)
			} else if key != "matchLabels" { // a label may be called "namespace" too
				renameNamespaces(field, rename)
			}
		}
	}
}

// namespaceLabels are those of the namespace that takes the place of one of the user's.
func namespaceLabels(name string, given labels.Set) labels.Set {
	own := labels.Set{nameLabel: name}
	for key, value := range given {
		if mode, found := strings.CutPrefix(key, podSecurityPrefix); found {
			own[ownPodSecurityPrefix+mode] = value
		} else if key != corev1.LabelMetadataName && key != nameLabel {
			own[key] = value
		}
	}
	return own
}
