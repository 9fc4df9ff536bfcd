package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
)

// fieldFault is a field that a type does not have, or cannot hold.
type fieldFault struct {
	path  FieldPath
	cause string
}

// wrongField checks all of a built-in kind. Of another kind it checks the metadata and a well-known pod template,
// and only an API server that has its definition can check the rest.
func (o Object) wrongField() *fieldFault {
	kind := o.GroupVersionKind()
	if typed, err := builtIn().scheme.New(kind); err == nil {
		return decodeStrictly(o.Object, nil, func() any { return typed.DeepCopyObject() })
	}
	newMetadata := func() any { return new(metav1.ObjectMeta) }
	if fault := decodeStrictly(o.Object["metadata"], FieldPath{"metadata"}, newMetadata); fault != nil {
		return fault
	}
	path, isWorkload := o.PodPath()
	if !isWorkload {
		return nil
	}
	template, _, _ := unstructured.NestedFieldCopy(o.Object, path...)
	if fields, isMap := template.(map[string]any); isMap && kind.Group == knativeServing {
		for _, own := range knativeFields {
			unstructured.RemoveNestedField(fields, "spec", own)
		}
	}
	return decodeStrictly(template, path, func() any { return new(corev1.PodTemplateSpec) })
}

// decodeStrictly returns the first fault of the value at path, or nil.
func decodeStrictly(value any, path FieldPath, newTyped func() any) *fieldFault {
	decode := func(part any) error {
		encoded, err := json.Marshal(part)
		if err != nil {
			return err
		}
		unknown, err := kjson.UnmarshalStrict(encoded, newTyped())
		return errors.Join(append(unknown, err)...)
	}
	if decode(value) == nil {
		return nil
	}
	return locate(value, path, decode)
}

// locate finds the smallest part of value that still fails by itself.
// Some decoders, such as a quantity's, do not say where they were.
func locate(value any, path FieldPath, decode func(any) error) *fieldFault {
	switch value := value.(type) {
	case map[string]any:
		if decode(map[string]any{}) != nil {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			alone := func(part any) error { return decode(map[string]any{key: part}) }
			if alone(value[key]) != nil {
				return locate(value[key], path.child(key), alone)
			}
		}
	case []any:
		if decode([]any{}) != nil {
			break
		}
		alone := func(part any) error { return decode([]any{part}) }
		for i, item := range value {
			if alone(item) != nil {
				return locate(item, path.item(i), alone)
			}
		}
	}
	return &fieldFault{path: path, cause: plainCause(decode(value))}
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
