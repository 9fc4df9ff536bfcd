package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var errNoKind = errors.New("is not a Kubernetes object: it needs an apiVersion and a kind")

// objectsOfFile returns the objects of a plain file's documents.
func (r *Reader) objectsOfFile(name, path string, documents []parsed) ([]Object, error) {
	r.markReached(path)
	var objects []Object
	for _, document := range documents {
		place := Object{Source: document.source, File: path, Line: document.line}
		if path == Stdin {
			place.File = ""
		}
		found, err := r.decode(document, place, document.lines())
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	if len(objects) > 0 {
		r.Sources = append(r.Sources, Source{Path: name, Form: Plain, Objects: len(objects)})
	}
	return objects, nil
}

// decode returns the object in a document, or the items of a list, with the Source, File and Line of place.
// lines is nil for a document that was built, since its lines are in no file.
func (r *Reader) decode(document parsed, place Object, lines lineFinder) ([]Object, error) {
	if r.bytes += document.size; r.bytes > r.scaled(MaxBytes) {
		return nil, r.tooLarge(place.Source)
	}
	if _, isArray := document.value.([]any); isArray {
		return nil, fmt.Errorf("%s: is not a Kubernetes object but an array; make it the items of a List", place.Source)
	}
	if document.fields() == nil {
		// It is not quoted: the file may be a key or a list of passwords.
		return nil, fmt.Errorf("%s: is not a Kubernetes object but a single value", place.Source)
	}
	if deeperThan(document.value, MaxDepth) {
		return nil, fmt.Errorf("%s: is nested deeper than the limit of %d levels", place.Source, MaxDepth)
	}
	place.Unstructured = &unstructured.Unstructured{Object: document.fields()}
	return r.unpack(place, nil, lines)
}

// unpack returns the object at a path of its document, or its items.
func (r *Reader) unpack(object Object, path FieldPath, lines lineFinder) ([]Object, error) {
	if object.isList() {
		return r.unpackList(object, path, lines)
	}
	if _, encrypted := object.Object["sops"]; encrypted && object.GetKind() == "Secret" {
		r.passOver(object.Source, "a Secret that SOPS encrypted")
		return nil, nil
	}
	if r.objects++; r.objects > r.scaled(MaxObjects) {
		return nil, r.tooMany(object.Source)
	}
	if object.GetAPIVersion() == "" || object.GetKind() == "" {
		return nil, fmt.Errorf("%s: %w", object.Source, errNoKind)
	}
	if object.configuresTool() {
		r.passOverHarmless(object.Source, "the settings of a tool, and not for an API server")
		return nil, nil
	}
	if lines != nil {
		object.written = &written{lines, path}
	}
	return []Object{object}, object.validate(path, lines)
}

// isList follows kubectl, which applies the items of an object of any kind.
func (o Object) isList() bool {
	return o.GetKind() == "List" || o.GetKind() != "" && o.IsList()
}

// items refuses a list that has anything else in it, which would be lost.
func (o Object) items() ([]any, error) {
	for _, key := range slices.Sorted(maps.Keys(o.Object)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "items"}, key) {
			return nil, fmt.Errorf("%s: %.60s: is not a field of a list", o.Source, key)
		}
	}
	items, isArray := o.Object["items"].([]any)
	if !isArray && o.Object["items"] != nil {
		return nil, fmt.Errorf("%s: items: is not a list", o.Source)
	}
	return items, nil
}

func (r *Reader) unpackList(list Object, path FieldPath, lines lineFinder) ([]Object, error) {
	items, err := list.items()
	if err != nil {
		return nil, err
	}
	itemKind := strings.TrimSuffix(list.GetKind(), "List")
	var objects []Object
	for i, item := range items {
		fields, _ := item.(map[string]any)
		inner, innerPath := list, path.child("items").item(i)
		inner.Unstructured = &unstructured.Unstructured{Object: fields}
		inner.Source = fmt.Sprintf("%s, item %d", list.Source, i+1)
		if lines != nil {
			inner.Line = lines(innerPath)
		}
		if fields != nil && inner.GetKind() == "" && itemKind != "" { // the API server leaves these out of a PodList
			inner.SetGroupVersionKind(list.GroupVersionKind().GroupVersion().WithKind(itemKind))
		}
		found, err := r.unpack(inner, innerPath, lines)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// validate refuses what kubectl's strict validation would, as far as that can be told with no cluster.
func (o Object) validate(path FieldPath, lines lineFinder) error {
	if err := o.checkKind(); err != nil {
		return fmt.Errorf("%s: %w", o.Source, err)
	}
	if fault := o.wrongField(); fault != nil {
		if lines == nil {
			return o.Errorf("%s: %s", fault.path, fault.cause)
		}
		return o.Errorf("%s: %s (line %d)", fault.path, fault.cause, lines(slices.Concat(path, fault.path)))
	}
	if o.GetName() == "" && o.GetGenerateName() == "" {
		return fmt.Errorf("%s: the %s has no metadata.name", o.Source, o.GetKind())
	}
	return nil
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
