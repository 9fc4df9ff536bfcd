package disclose

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
)

// harmless are the fields of built-in kinds whose text is shown. So are those whose name ends in "Name", and
// numbers, booleans, quantities and enumerations. "Type.field" is for a name that is harmless only in that type.
var harmless = sets.New(strings.Fields(`
	apiVersion kind name namespace finalizers labels matchLabels selector nodeSelector matchLabelKeys topologyKey
	key values Toleration.value Taint.value
	image ImageVolumeSource.reference serviceAccount hostname subdomain workingDir terminationMessagePath
	mountPath subPath devicePath HostPathVolumeSource.path KeyToPath.path DownwardAPIVolumeFile.path
	ServiceAccountTokenProjection.path fieldPath resource driver fsType provisioner handler localhostProfile
	host hosts HTTPIngressPath.path clusterIP clusterIPs cidr except appProtocol schedule timeZone
	apiGroup apiGroups apiVersions resources verbs`)...)

// customFields gives a type to the few fields of a custom resource that mean what they do in built-in kinds.
var customFields = map[string]reflect.Type{
	"apiVersion": textType, "kind": textType, "name": textType, "namespace": textType, "image": textType,
	"replicas": reflect.TypeFor[int](), "port": reflect.TypeFor[int](),
	"metadata":   reflect.TypeFor[metav1.ObjectMeta](),
	"containers": reflect.TypeFor[[]corev1.Container](), "initContainers": reflect.TypeFor[[]corev1.Container](),
	"volumes": reflect.TypeFor[[]corev1.Volume](),
}

var (
	textType     = reflect.TypeFor[string]()
	quantityType = reflect.TypeFor[resource.Quantity]()
	portType     = reflect.TypeFor[intstr.IntOrString]()
	// customType stands for a part of a custom resource of which nothing is known, and opaqueType for data.
	customType = reflect.TypeFor[unstructured.Unstructured]()
	opaqueType = reflect.TypeFor[struct{}]()
)

// plainText is the shape of names, paths and images. It has no room for a URL, a password in one, or a placeholder.
var plainText = regexp.MustCompile(`^[\w./:*+%, -]*(@sha256:[0-9a-f]+)?$`)

// field is a place in an object.
type field struct {
	name   string
	goType reflect.Type
	// listed is set if its text is harmless.
	listed bool
	// declared is set if its name is the API's, and not a key that someone chose.
	declared bool
}

// walker copies an object beside its Go type, which tells a field from a key that only looks like one.
type walker struct {
	filter   *Filter
	onShown  func(text string)
	onHidden func(field, value string) (placeholder string)
}

func (w walker) object(object *unstructured.Unstructured) map[string]any {
	root := field{goType: customType}
	if typed, err := scheme.Scheme.New(object.GroupVersionKind()); err == nil {
		root.goType = reflect.TypeOf(typed).Elem()
	}
	return w.entries(root, object.Object)
}

func (w walker) entries(parent field, entries map[string]any) map[string]any {
	copied := make(map[string]any, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		child, shownKey := parent.child(key), key
		if child.declared {
			w.onShown(key)
		} else {
			shownKey = w.text("", key, true)
		}
		copied[shownKey] = w.value(child, entries[key])
	}
	return copied
}

func (w walker) value(at field, value any) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case map[string]any:
		return w.entries(at, value)
	case []any:
		copied := make([]any, len(value))
		for i, element := range value {
			copied[i] = w.value(at.element(), element)
		}
		return copied
	case string:
		return w.text(at.name, value, at.showsText())
	default:
		if at.showsNumbers() {
			w.onShown(fmt.Sprint(value))
			return value
		}
		return "a number " + w.onHidden(at.name, fmt.Sprint(value)) // not the same as its digits in quotes
	}
}

func (w walker) text(field, text string, allowed bool) string {
	isPlain := allowed && plainText.MatchString(text) && !strings.Contains(text, "://")
	if isPlain && !w.filter.secrets.occurIn(text) || slices.Contains(w.filter.own, text) {
		w.onShown(text)
		return text
	}
	return w.onHidden(field, text)
}

func (f field) showsText() bool {
	if f.goType == textType {
		return f.listed
	}
	isEnumeration := f.goType.Kind() == reflect.String
	return isEnumeration || f.goType == quantityType || f.goType == portType
}

func (f field) showsNumbers() bool {
	return f.goType.ConvertibleTo(reflect.TypeFor[int]()) || f.goType == quantityType || f.goType == portType
}

// element is the field of a list's items, or of a map's values.
func (f field) element() field {
	if kind := f.goType.Kind(); kind == reflect.Slice || kind == reflect.Map {
		f.goType, f.declared = withoutPointer(f.goType.Elem()), false
	}
	return f
}

// opaqueKeys hold free-form data by convention, in custom resources too.
var opaqueKeys = sets.New("annotations", "data", "stringData")

func (f field) child(key string) field {
	switch {
	case f.goType == customType && customFields[key] != nil:
		return field{name: key, goType: customFields[key], listed: true, declared: true}
	case f.goType == customType && !opaqueKeys.Has(key):
		return field{name: key, goType: customType}
	case f.goType.Kind() == reflect.Map:
		return f.element()
	case f.goType.Kind() == reflect.Struct && f.goType != customType:
		if known, found := fieldsOf(f.goType)[key]; found {
			return known
		}
	}
	return field{name: key, goType: opaqueType}
}

// structFields keeps the results of fieldsOf.
var structFields sync.Map

// fieldsOf returns a struct's fields by their names in JSON.
func fieldsOf(owner reflect.Type) map[string]field {
	if kept, found := structFields.Load(owner); found {
		return kept.(map[string]field)
	}
	fields := map[string]field{}
	for member := range owner.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		goType := withoutPointer(member.Type)
		if name == "" && member.Anonymous && goType.Kind() == reflect.Struct {
			maps.Copy(fields, fieldsOf(goType))
		} else if name != "" && name != "-" {
			listed := harmless.Has(name) || harmless.Has(owner.Name()+"."+name) || strings.HasSuffix(name, "Name")
			fields[name] = field{name: name, goType: goType, listed: listed, declared: true}
		}
	}
	structFields.Store(owner, fields)
	return fields
}

func withoutPointer(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
