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

	"github.com/haruspex/haruspex/framework/internal/exit"
	"github.com/haruspex/haruspex/framework/internal/manifest"
	"github.com/haruspex/haruspex/framework/internal/session"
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
		return badInput(object.Errorf("the cluster has no kind %s in %s; give its %s with -f", object.GetKind(), object.GetAPIVersion(), definitionKind))
	case b.isRefusal(err) || apierrors.IsAlreadyExists(err):
		return badInput(object.Errorf("%w", err))
	default:
		return err
	}
}

// tearDown removes what lies in namespaces that were there before. The run's sweep removes the rest.
func (b *bench) tearDown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestWithin)
	defer cancel()
	var problems []error
	for _, undo := range slices.Backward(b.undos) {
		if err := undo(ctx); !apierrors.IsNotFound(err) {
			problems = append(problems, err)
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

// installSetting creates definitions, then namespaces, then the rest, then the accounts that pods name.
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
	if err := b.installNamespaces(ctx, all); err != nil {
		return err
	}
	for _, object := range b.setting {
		if kind := object.GetKind(); kind != definitionKind && kind != "Namespace" {
			if err := b.create(ctx, object); err != nil {
				return b.blame(object, err)
			}
		}
	}
	return b.installAccounts(ctx, ofKind(all, "Pod"))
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
	waited := wait.PollUntilContextTimeout(ctx, pollEvery, requestWithin, true, func(context.Context) (bool, error) {
		if _, err = b.resource(object.Unstructured); defined && meta.IsNoMatchError(err) {
			b.kinds.Reset()
			return false, nil
		}
		return true, nil
	})
	return cmp.Or(err, waited)
}

// installNamespaces makes each namespace that an object is in, with its labels if -f or an input defines it.
func (b *bench) installNamespaces(ctx context.Context, all []manifest.Object) error {
	namespaces := ofKind(b.setting, "Namespace")
	for _, object := range all {
		named := func(namespace manifest.Object) bool { return namespace.GetName() == object.GetNamespace() }
		if object.GetNamespace() == "" || slices.ContainsFunc(namespaces, named) {
			continue
		}
		definitions := append(ofKind(all, "Namespace"), standIn("Namespace", "", object.GetNamespace(), object.Source))
		namespaces = append(namespaces, definitions[slices.IndexFunc(definitions, named)])
	}
	for _, namespace := range namespaces {
		err := b.create(ctx, namespace)
		if apierrors.IsAlreadyExists(err) {
			err = b.relabel(ctx, namespace)
		}
		if err != nil {
			return b.blame(namespace, err)
		}
	}
	return nil
}

// relabel lends a namespace that exists, such as default, the labels and annotations of its definition.
func (b *bench) relabel(ctx context.Context, definition manifest.Object) error {
	namespaces := b.typed.CoreV1().Namespaces()
	original, err := namespaces.Get(ctx, definition.GetName(), metav1.GetOptions{})
	if err != nil || len(definition.GetLabels())+len(definition.GetAnnotations()) == 0 {
		return err
	}
	original.ResourceVersion = ""
	b.undos = append(b.undos, func(ctx context.Context) error {
		_, err := namespaces.Update(ctx, original, metav1.UpdateOptions{})
		return err
	})
	changed := original.DeepCopy()
	changed.Labels, changed.Annotations = definition.GetLabels(), definition.GetAnnotations()
	_, err = namespaces.Update(ctx, changed, metav1.UpdateOptions{})
	return err
}

// installAccounts stands in for the service accounts that pods name, since admission refuses a pod without its own.
func (b *bench) installAccounts(ctx context.Context, pods []manifest.Object) error {
	made := map[string]bool{}
	for _, pod := range pods {
		name, _, _ := unstructured.NestedString(pod.Object, "spec", "serviceAccountName")
		legacyName, _, _ := unstructured.NestedString(pod.Object, "spec", "serviceAccount")
		account := standIn("ServiceAccount", pod.GetNamespace(), cmp.Or(name, legacyName, "default"), pod.Source)
		if made[account.Title()] {
			continue
		}
		made[account.Title()] = true
		if err := b.create(ctx, account); err != nil && !apierrors.IsAlreadyExists(err) {
			return b.blame(account, err)
		}
	}
	return nil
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
		if current, err := resource.Get(ctx, object.GetName(), metav1.GetOptions{}); err != nil || current.GetLabels()[session.RunLabel] != b.runID {
			return err
		}
		return resource.Delete(ctx, object.GetName(), metav1.DeleteOptions{})
	})
	return wait.PollUntilContextTimeout(ctx, pollEvery, readyWithin, true, func(ctx context.Context) (bool, error) {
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
