package policy

import (
	"encoding/base64"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// withFields returns a copy of got that has the fields of an object of --expect-contains.
// It equals got exactly when got has them already, so a diff of the two shows what is missing.
func withFields(got, expected *unstructured.Unstructured) *unstructured.Unstructured {
	expected = withEncodedSecrets(expected)
	var fields any = statedFields(expected)
	if canonical, isBuiltIn := asServerWrites(expected); isBuiltIn {
		fields = spelledLike(fields, canonical)
	}
	return &unstructured.Unstructured{Object: overlay(got.DeepCopy().Object, fields).(map[string]any)}
}

// withEncodedSecrets moves a Secret's stringData to its data, as the server does.
func withEncodedSecrets(object *unstructured.Unstructured) *unstructured.Unstructured {
	texts, _ := object.Object["stringData"].(map[string]any)
	if object.GetKind() != "Secret" || texts == nil {
		return object
	}
	object = object.DeepCopy()
	delete(object.Object, "stringData")
	for key, value := range texts {
		if text, isText := value.(string); isText {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		}
		_ = unstructured.SetNestedField(object.Object, value, "data", key) // the reader has checked that data is a map
	}
	return object
}

// asServerWrites passes an object through its Go type, which spells 0.5 as 500m and leaves out hostNetwork: false.
func asServerWrites(object *unstructured.Unstructured) (map[string]any, bool) {
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
		return nil, false
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return fields, err == nil
}

// spelledLike returns the fields of stated, with the values that canonical has for them.
func spelledLike(stated, canonical any) any {
	switch stated := stated.(type) {
	case nil:
		return nil
	case map[string]any:
		known, _ := canonical.(map[string]any)
		for key, value := range stated {
			stated[key] = spelledLike(value, known[key])
		}
		return stated
	case []any:
		known, _ := canonical.([]any)
		for i := range min(len(stated), len(known)) {
			stated[i] = spelledLike(stated[i], known[i])
		}
		return stated
	default:
		return canonical
	}
}

// overlay may change got. A null, or an empty list, says that the field must not be set.
func overlay(got, wanted any) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, existed := got.(map[string]any)
		if !existed {
			fields = map[string]any{}
		}
		for key, value := range wanted {
			if result := overlay(fields[key], value); result != nil {
				fields[key] = result
			} else if fields[key] != nil {
				delete(fields, key)
			}
		}
		if onlyAbsences := !existed && len(fields) == 0 && len(wanted) > 0; onlyAbsences {
			return got
		}
		return fields
	case []any:
		elements, isList := got.([]any)
		if len(wanted) == 0 && (!isList || len(elements) > 0) {
			return nil
		}
		for _, element := range wanted {
			elements = withElement(elements, element)
		}
		return elements
	default:
		return wanted
	}
}

// withElement finds an element by its name if it has one, and otherwise anywhere in the list.
func withElement(elements []any, wanted any) []any {
	hasFields := func(element any) bool {
		return reflect.DeepEqual(element, overlay(runtime.DeepCopyJSONValue(element), wanted))
	}
	if name := nameOf(wanted); name != "" {
		// Of two variables with one name, the last one wins.
		for i, element := range slices.Backward(elements) {
			if nameOf(element) == name && (hasFields(element) || !mayRepeatName(wanted)) {
				elements[i] = overlay(element, wanted)
				return elements
			}
		}
	} else if slices.ContainsFunc(elements, hasFields) {
		return elements
	}
	return append(elements, overlay(nil, wanted))
}

func nameOf(element any) string {
	fields, _ := element.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

// mayRepeatName is true of a mount, since one volume can be mounted at several paths.
func mayRepeatName(element any) bool {
	fields, _ := element.(map[string]any)
	return fields["mountPath"] != nil
}
