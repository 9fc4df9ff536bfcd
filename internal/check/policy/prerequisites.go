package policy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// stub is an object with only a name. source is where the object that needs it came from.
func stub(kind, namespace, name, source string) manifest.Object {
	object := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: source}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func isBuiltIn(kind schema.GroupVersionKind) bool {
	return !kind.Empty() && scheme.Scheme.IsGroupRegistered(kind.Group) || kind.Group == definitions.Group
}

// sentObjects are all that go to the server as dry runs.
func (e *experiment) sentObjects() (objects []manifest.Object) {
	for _, in := range e.inputs {
		objects = append(objects, in.Object)
		if in.expected != nil {
			objects = append(objects, *in.expected)
		}
	}
	for _, d := range e.denials {
		objects = append(objects, d.Object)
	}
	return objects
}

// installPrerequisites creates definitions, then namespaces, then the rest.
func (h *harness) installPrerequisites(ctx context.Context) error {
	others := slices.DeleteFunc(slices.Clone(h.prerequisites), func(o manifest.Object) bool {
		return o.GetKind() == definitionKind
	})
	all := slices.Concat(others, h.sentObjects())
	if err := h.installDefinitions(ctx, all); err != nil {
		return err
	}
	for _, object := range all {
		if err := h.setNamespace(object); err != nil {
			return err
		}
	}
	h.finder = manifest.NewPodFinder(all, h.flags.ExcusedKinds)

	// A parameter whose kind is not served cannot be created. Its policy is left out.
	wanted := slices.DeleteFunc(others, func(o manifest.Object) bool { return h.unserved[o.GroupVersionKind()] })
	wanted = append(wanted, h.needed(all, wanted)...)
	rest := slices.DeleteFunc(slices.Clone(wanted), func(o manifest.Object) bool { return o.GetKind() == "Namespace" })
	for _, objects := range [][]manifest.Object{ofKind(wanted, "Namespace"), rest} {
		if err := inParallel(objects, func(o manifest.Object) error { return h.install(ctx, o) }); err != nil {
			return err
		}
	}
	return nil
}

// setNamespace sets an object's namespace for its kind's scope, and takes note of a custom kind that is not served.
func (h *harness) setNamespace(object manifest.Object) error {
	kind := object.GroupVersionKind()
	mapping, err := h.mappingOf(object.Unstructured)
	switch {
	case meta.IsNoMatchError(err) && (isBuiltIn(kind) || h.defined[kind.GroupKind()]):
		return check.Invalid(object.Errorf("the API server has no kind %s in %s", kind.Kind, object.GetAPIVersion()))
	case meta.IsNoMatchError(err):
		h.unserved[kind] = true
	case err != nil:
		return err
	case mapping.Scope.Name() == meta.RESTScopeNameRoot:
		object.SetNamespace("")
		return nil
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), h.flags.Namespace))
	return nil
}

// needed returns what admission looks up for the objects, and -f lacks. An input that defines one gives its content.
func (h *harness) needed(objects, inFiles []manifest.Object) (needed []manifest.Object) {
	for _, object := range inFiles {
		h.installed[h.identityOf(object)] = object
	}
	inputs, isListed := h.inputsByIdentity(), map[identity]bool{}
	for _, object := range objects {
		for _, one := range h.lookedUpFor(object) {
			id := h.identityOf(one)
			if _, isInFiles := h.installed[id]; isInFiles || isListed[id] || one.GetName() == "" {
				continue
			}
			isListed[id] = true
			if namesakes := inputs[id]; len(namesakes) > 0 {
				one = namesakes[0].Object
				h.installed[id] = one
			} else {
				h.stubs = append(h.stubs, one)
			}
			needed = append(needed, one)
		}
	}
	return needed
}

// lookedUpFor returns stubs of the object's namespace, and of the account and the classes of its pods.
// A LimitRange among the inputs is looked up too, for any pod beside it.
func (h *harness) lookedUpFor(object manifest.Object) []manifest.Object {
	stubs := []manifest.Object{stub("Namespace", "", object.GetNamespace(), object.Source)}
	if object.GetKind() == "LimitRange" && slices.ContainsFunc(h.inputs, func(in *input) bool {
		return in.Unstructured == object.Unstructured
	}) {
		stubs = append(stubs, object)
	}
	for _, template := range h.finder.Find(object).Templates {
		spec := template.Spec
		account := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
		stubs = append(stubs, stub("ServiceAccount", object.GetNamespace(), account, object.Source))
		if name := spec.PriorityClassName; !strings.HasPrefix(name, "system-") {
			class := stub("PriorityClass", "", name, object.Source)
			class.SetAPIVersion(schedulingv1.SchemeGroupVersion.String())
			class.Object["value"] = int64(*cmp.Or(spec.Priority, new(int32)))
			stubs = append(stubs, class)
		}
		if spec.RuntimeClassName != nil {
			class := stub("RuntimeClass", "", *spec.RuntimeClassName, object.Source)
			class.SetAPIVersion(nodev1.SchemeGroupVersion.String())
			class.Object["handler"] = "none"
			stubs = append(stubs, class)
		}
	}
	return stubs
}

// install creates an object. If it exists anyway, as the default namespace does, the user's definition replaces it.
func (h *harness) install(ctx context.Context, object manifest.Object) error {
	err := h.create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		if _, isUsers := h.installed[h.identityOf(object)]; !isUsers {
			return nil
		}
		err = h.overwrite(ctx, object)
	}
	return h.blameFile(object, err)
}
