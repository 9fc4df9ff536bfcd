package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
)

// decode returns the object in a document, or the items of a list.
func (r *Reader) decode(encoded []byte, source string) ([]Object, error) {
	var fields map[string]any
	if encoded[0] == '[' {
		return nil, fmt.Errorf("%s: is not a Kubernetes object but an array; make it the items of a List", source)
	}
	if encoded[0] != '{' {
		// It is not quoted: the file may be a key or a list of passwords.
		return nil, fmt.Errorf("%s: is not a Kubernetes object but a single value", source)
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(encoded, &fields); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if deeperThan(fields, MaxDepth) {
		return nil, fmt.Errorf("%s: is nested deeper than the limit of %d levels", source, MaxDepth)
	}
	return r.unpack(Object{Unstructured: &unstructured.Unstructured{Object: fields}, Source: source})
}

func (r *Reader) unpack(object Object) ([]Object, error) {
	items, hasItems := object.Object["items"].([]any)
	itemKind, namedList := strings.CutSuffix(object.GetKind(), "List")
	if !namedList || !hasItems && itemKind != "" {
		if r.objects++; r.objects > r.scaled(MaxObjects) {
			return nil, fmt.Errorf("%s: there are more than the limit of %d objects", object.Source, r.scaled(MaxObjects))
		}
		return []Object{object}, object.validate()
	}
	var objects []Object
	for i, item := range items {
		fields, _ := item.(map[string]any)
		inner := Object{
			Unstructured: &unstructured.Unstructured{Object: fields},
			Source:       fmt.Sprintf("%s, item %d", object.Source, i+1),
		}
		if fields != nil && inner.GetKind() == "" && itemKind != "" { // the API server leaves these out of a PodList
			inner.SetGroupVersionKind(object.GroupVersionKind().GroupVersion().WithKind(itemKind))
		}
		found, err := r.unpack(inner)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// validate finds wrong fields in built-in kinds with no cluster. The API server finds those of other kinds.
func (o Object) validate() error {
	switch {
	case o.GetAPIVersion() == "" || o.GetKind() == "":
		return fmt.Errorf("%s: is not a Kubernetes object: it needs an apiVersion and a kind", o.Source)
	case o.GetKind() == "Kustomization" && strings.HasPrefix(o.GetAPIVersion(), "kustomize."):
		return fmt.Errorf("%s: is a kustomization; pipe in the output of `kustomize build`", o.Source)
	}
	if meant := o.misspeltKind(); meant != "" {
		return fmt.Errorf("%s: %s has no kind %.60q; it is written %s", o.Source, o.GetAPIVersion(), o.GetKind(), meant)
	}
	if err := o.decodeStrictly(o.Object); err != nil {
		field := locate(o.Object, func(part any) bool { return o.decodeStrictly(part) != nil })
		return o.Errorf("%s: %s", strings.TrimPrefix(field, "."), plainCause(err))
	}
	if o.GetName() == "" && o.GetGenerateName() == "" {
		return fmt.Errorf("%s: the %s has no metadata.name", o.Source, o.GetKind())
	}
	return nil
}

// misspeltKind returns the built-in kind that the object's differs from only in how it is typed, or "".
// A check would pass over such an object as somebody's custom resource.
func (o Object) misspeltKind() string {
	if scheme.Scheme.Recognizes(o.GroupVersionKind()) {
		return ""
	}
	plain := strings.Trim(norm.NFKC.String(o.GetKind()), " .,")
	for kind := range scheme.Scheme.KnownTypes(o.GroupVersionKind().GroupVersion()) {
		if strings.EqualFold(kind, plain) {
			return kind
		}
	}
	return ""
}

func (o Object) decodeStrictly(fields any) error {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return nil //nolint:nilerr // It is not a built-in kind.
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(encoded, typed)
	return errors.Join(append(unknown, err)...)
}

var wrongType = regexp.MustCompile(`cannot unmarshal (\w+).* into Go .* of type (\S+)`)

// plainCause says what is wrong without the names of Go's structs and fields.
func plainCause(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	match := wrongType.FindStringSubmatch(first)
	switch {
	case strings.HasPrefix(first, "unknown field"):
		return "is not a field"
	case strings.HasPrefix(first, "parsing time"):
		return "is not a time such as 2006-01-02T15:04:05Z"
	case match == nil:
		return first
	}
	found := "a " + match[1]
	switch match[1] {
	case "array":
		found = "a list"
	case "object":
		found = "an object"
	}
	return fmt.Sprintf("is %s, and must be of type %s", found, match[2])
}

// locate returns the path of the smallest part of value that still fails by itself.
// Some decoders, such as a quantity's, do not say where they were.
func locate(value any, fails func(any) bool) string {
	switch value := value.(type) {
	case map[string]any:
		if fails(map[string]any{}) {
			return ""
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if alone := func(part any) bool { return fails(map[string]any{key: part}) }; alone(value[key]) {
				return "." + key + locate(value[key], alone)
			}
		}
	case []any:
		if fails([]any{}) {
			return ""
		}
		for i, element := range value {
			if alone := func(part any) bool { return fails([]any{part}) }; alone(element) {
				return fmt.Sprintf("[%d]%s", i, locate(element, alone))
			}
		}
	}
	return ""
}

func deeperThan(value any, levels int) bool {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		children = slices.Collect(maps.Values(value))
	case []any:
		children = value
	default:
		return false
	}
	return levels == 0 || slices.ContainsFunc(children, func(child any) bool { return deeperThan(child, levels-1) })
}
