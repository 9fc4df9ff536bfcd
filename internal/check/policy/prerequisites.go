package policy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

// explainError turns the server's refusal of an object into invalid input. Any other error stays as it is.
func (h *harness) explainError(object manifest.Object, err error) error {
	switch {
	case meta.IsNoMatchError(err):
		return check.Invalid(object.Errorf("the cluster has no kind %s in %s; give its %s with -f",
			object.GetKind(), object.GetAPIVersion(), definitionKind))
	case h.isRefusal(err) || apierrors.IsAlreadyExists(err):
		return check.Invalid(object.Errorf("%w", err))
	default:
		return err
	}
}

// tearDown removes the prerequisites, after the policies that read them.
func (h *harness) tearDown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(check.RequestTimeout))
	defer cancel()
	problems := []error{h.removePolicies(ctx)}
	for _, undo := range slices.Backward(h.undos) {
		problems = append(problems, h.filter.Error(ignoreNotFound(undo(ctx))))
	}
	return errors.Join(problems...)
}

// stub is an object with only a name. source is where the object that needs it came from.
func stub(kind, namespace, name, source string) manifest.Object {
	object := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: source}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// installPrerequisites creates definitions, then namespaces, then the rest, then service accounts.
func (h *harness) installPrerequisites(ctx context.Context) error {
	for _, definition := range ofKind(h.prerequisites, definitionKind) {
		if err := h.create(ctx, definition); err != nil {
			return h.explainError(definition, err)
		}
	}
	all := slices.Clone(h.prerequisites)
	for _, in := range h.inputs {
		all = append(all, in.Object)
		if in.expected != nil {
			all = append(all, *in.expected)
		}
	}
	for _, object := range all {
		if err := h.awaitKind(ctx, object); err != nil {
			return h.explainError(object, err)
		}
	}
	if err := h.createNeeded(ctx, all, "Namespace", namespaceOf); err != nil {
		return err
	}
	for _, object := range h.prerequisites {
		if !slices.Contains([]string{definitionKind, "Namespace", "ServiceAccount"}, object.GetKind()) {
			if err := h.create(ctx, object); err != nil {
				return h.explainError(object, err)
			}
		}
	}
	return h.createNeeded(ctx, all, "ServiceAccount", accountOf)
}

// awaitKind sets the object's namespace for its kind's scope. It waits for a kind that -f has just defined.
func (h *harness) awaitKind(ctx context.Context, object manifest.Object) error {
	kind := object.GroupVersionKind()
	defined := slices.ContainsFunc(ofKind(h.prerequisites, definitionKind), func(definition manifest.Object) bool {
		group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
		name, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
		return group == kind.Group && name == kind.Kind
	})
	var mappingErr error
	waitErr := wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(check.RequestTimeout), true,
		func(context.Context) (bool, error) {
			_, mappingErr = h.Resource(object.Unstructured)
			if defined && meta.IsNoMatchError(mappingErr) {
				h.Kinds.Reset()
				return false, nil
			}
			return true, nil
		})
	if mappingErr != nil {
		return mappingErr
	}
	return waitErr
}

func namespaceOf(object manifest.Object) manifest.Object {
	return stub("Namespace", "", object.GetNamespace(), object.Source)
}

// accountOf names a pod's service account, without which admission refuses it.
func accountOf(object manifest.Object) manifest.Object {
	var name string
	if object.GetKind() == "Pod" {
		current, _, _ := unstructured.NestedString(object.Object, "spec", "serviceAccountName")
		legacy, _, _ := unstructured.NestedString(object.Object, "spec", "serviceAccount")
		name = cmp.Or(current, legacy, "default")
	}
	return stub("ServiceAccount", object.GetNamespace(), name, object.Source)
}

// createNeeded creates the objects of a kind that are in -f or that another object needs.
// One that the user defined, in -f or as an input, gets that content.
func (h *harness) createNeeded(
	ctx context.Context, all []manifest.Object, kind string, neededBy func(manifest.Object) manifest.Object,
) error {
	wanted, definitions := ofKind(h.prerequisites, kind), ofKind(all, kind)
	for _, object := range all {
		needed := neededBy(object)
		same := func(other manifest.Object) bool { return other.Title() == needed.Title() }
		if needed.GetName() == "" || slices.ContainsFunc(wanted, same) {
			continue
		}
		if i := slices.IndexFunc(definitions, same); i >= 0 {
			needed = definitions[i]
		}
		wanted = append(wanted, needed)
	}
	for _, object := range wanted {
		err := h.create(ctx, object)
		if apierrors.IsAlreadyExists(err) {
			if !slices.Contains(definitions, object) {
				continue
			}
			err = h.overwrite(ctx, object)
		}
		if err != nil {
			return h.explainError(object, err)
		}
	}
	return nil
}

// overwrite makes an object that exists anyway, such as the default namespace, match its definition until tearDown.
func (h *harness) overwrite(ctx context.Context, definition manifest.Object) error {
	resource, err := h.Resource(definition.Unstructured)
	if err != nil {
		return err
	}
	replaceWith := func(ctx context.Context, object *unstructured.Unstructured) error {
		_, err := resource.Update(ctx, withoutServerFields(object), metav1.UpdateOptions{})
		return err
	}
	original, err := resource.Get(ctx, definition.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	h.undos = append(h.undos, func(ctx context.Context) error { return replaceWith(ctx, original) })
	return replaceWith(ctx, definition.Unstructured)
}

// create creates an object with the run's label. It replaces one that an earlier check left behind.
func (h *harness) create(ctx context.Context, source manifest.Object) error {
	object := withoutServerFields(source.Unstructured)
	resource, err := h.Resource(object)
	if err != nil {
		return err
	}
	labels := h.labels()
	maps.Copy(labels, object.GetLabels())
	object.SetLabels(labels)
	h.undos = append(h.undos, func(ctx context.Context) error {
		current, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{})
		if err != nil || current.GetLabels()[session.RunLabel] != h.runID {
			return err
		}
		return resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	})
	return wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(readyWithin), true,
		func(ctx context.Context) (bool, error) {
			_, createErr := resource.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
			if !apierrors.IsAlreadyExists(createErr) {
				return true, createErr
			}
			isLeftover, err := h.deleteLeftover(ctx, resource, object.GetName())
			if err == nil && !isLeftover {
				return true, createErr
			}
			return false, err
		})
}

// deleteLeftover deletes the object if an earlier check created it. It returns false for any other object.
func (h *harness) deleteLeftover(ctx context.Context, client dynamic.ResourceInterface, name string) (bool, error) {
	existing, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return true, ignoreNotFound(err)
	}
	_, byACheck := existing.GetLabels()[checkLabel]
	if !byACheck || existing.GetLabels()[session.RunLabel] == h.runID {
		return false, nil
	}
	if existing.GetDeletionTimestamp() != nil {
		return true, nil
	}
	return true, ignoreNotFound(client.Delete(ctx, name, metav1.DeleteOptions{})) // that check was killed
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
