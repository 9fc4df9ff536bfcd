package checkpolicy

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

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

// checkLabel tells what a check made from what belongs to a run on the same cluster.
const checkLabel = "haruspex.dev/check"

// bench is our cluster while a check has it.
type bench struct {
	*server
	*Check
	runID string
	undos []func(context.Context) error
}

// badInput marks an error that the user's files caused.
func badInput(err error) error { return exit.With(exit.Usage, err) }

// blame returns the server's refusal as a fault of the object, and any other error as it is.
func (b *bench) blame(object manifest.Object, err error) error {
	switch {
	case meta.IsNoMatchError(err):
		return badInput(object.Errorf("the cluster has no kind %s in %s; give its %s with -f",
			object.GetKind(), object.GetAPIVersion(), definitionKind))
	case b.isRefusal(err) || apierrors.IsAlreadyExists(err):
		return badInput(object.Errorf("%w", err))
	default:
		return err
	}
}

// tearDown undoes the setting, after the policies that read it.
func (b *bench) tearDown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(requestWithin))
	defer cancel()
	problems := []error{b.removePolicies(ctx)}
	for _, undo := range slices.Backward(b.undos) {
		if err := undo(ctx); !apierrors.IsNotFound(err) {
			problems = append(problems, b.filter.Error(err))
		}
	}
	return errors.Join(problems...)
}

func ofKind(objects []manifest.Object, kind string) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool { return o.GetKind() != kind })
}

func standIn(kind, namespace, name, source string) manifest.Object {
	object := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: source}
	object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// installSetting creates definitions, then namespaces, then the rest, then service accounts.
func (b *bench) installSetting(ctx context.Context) error {
	for _, definition := range ofKind(b.setting, definitionKind) {
		if err := b.create(ctx, definition); err != nil {
			return b.blame(definition, err)
		}
	}
	all := slices.Clone(b.setting)
	for _, in := range b.inputs {
		if all = append(all, in.Object); in.expected != nil {
			all = append(all, *in.expected)
		}
	}
	for _, object := range all {
		if err := b.awaitKind(ctx, object); err != nil {
			return b.blame(object, err)
		}
	}
	if err := b.provide(ctx, all, "Namespace", namespaceOf); err != nil {
		return err
	}
	for _, object := range b.setting {
		if !slices.Contains([]string{definitionKind, "Namespace", "ServiceAccount"}, object.GetKind()) {
			if err := b.create(ctx, object); err != nil {
				return b.blame(object, err)
			}
		}
	}
	return b.provide(ctx, all, "ServiceAccount", accountOf)
}

// awaitKind settles the object's namespace, waiting for its kind if -f has just defined it.
func (b *bench) awaitKind(ctx context.Context, object manifest.Object) error {
	kind := object.GroupVersionKind()
	defined := slices.ContainsFunc(ofKind(b.setting, definitionKind), func(definition manifest.Object) bool {
		group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
		name, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
		return group == kind.Group && name == kind.Kind
	})
	var err error
	waited := wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(requestWithin), true,
		func(context.Context) (bool, error) {
			if _, err = b.resource(object.Unstructured); defined && meta.IsNoMatchError(err) {
				b.kinds.Reset()
				return false, nil
			}
			return true, nil
		})
	return cmp.Or(err, waited)
}

func namespaceOf(object manifest.Object) manifest.Object {
	return standIn("Namespace", "", object.GetNamespace(), object.Source)
}

// accountOf names a pod's service account, without which admission refuses it.
func accountOf(object manifest.Object) manifest.Object {
	var name string
	if object.GetKind() == "Pod" {
		current, _, _ := unstructured.NestedString(object.Object, "spec", "serviceAccountName")
		legacy, _, _ := unstructured.NestedString(object.Object, "spec", "serviceAccount")
		name = cmp.Or(current, legacy, "default")
	}
	return standIn("ServiceAccount", object.GetNamespace(), name, object.Source)
}

// provide makes every object of a kind that is in -f or that another needs, as its definition has it if there is one.
func (b *bench) provide(
	ctx context.Context, all []manifest.Object, kind string, neededBy func(manifest.Object) manifest.Object,
) error {
	wanted, definitions := ofKind(b.setting, kind), ofKind(all, kind)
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
		err := b.create(ctx, object)
		if apierrors.IsAlreadyExists(err) {
			err = nil
			if slices.Contains(definitions, object) {
				err = b.borrow(ctx, object)
			}
		}
		if err != nil {
			return b.blame(object, err)
		}
	}
	return nil
}

// borrow makes an object that exists anyway, such as the default namespace, match its definition for a while.
func (b *bench) borrow(ctx context.Context, definition manifest.Object) error {
	resource, err := b.resource(definition.Unstructured)
	if err != nil {
		return err
	}
	replaceWith := func(ctx context.Context, object *unstructured.Unstructured) error {
		_, err := resource.Update(ctx, withoutHistory(object), metav1.UpdateOptions{})
		return err
	}
	original, err := resource.Get(ctx, definition.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	b.undos = append(b.undos, func(ctx context.Context) error { return replaceWith(ctx, original) })
	return replaceWith(ctx, definition.Unstructured)
}

// create makes an object with the run's label. If an earlier check's is in the way, it waits for that to go.
func (b *bench) create(ctx context.Context, source manifest.Object) error {
	object := withoutHistory(source.Unstructured)
	resource, err := b.resource(object)
	if err != nil {
		return err
	}
	labels := map[string]string{session.RunLabel: b.runID, checkLabel: ""}
	maps.Copy(labels, object.GetLabels())
	object.SetLabels(labels)
	b.undos = append(b.undos, func(ctx context.Context) error {
		current, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{})
		if err != nil || current.GetLabels()[session.RunLabel] != b.runID {
			return err
		}
		return resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	})
	return wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(readyWithin), true,
		func(ctx context.Context) (bool, error) {
			_, created := resource.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
			if !apierrors.IsAlreadyExists(created) {
				return true, created
			}
			existing, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{})
			if err == nil {
				if _, ofACheck := existing.GetLabels()[checkLabel]; !ofACheck || existing.GetLabels()[session.RunLabel] == b.runID {
					return true, created
				} else if existing.GetDeletionTimestamp() == nil { // that check was killed
					err = resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
				}
			}
			if apierrors.IsNotFound(err) {
				err = nil
			}
			return false, err
		})
}
