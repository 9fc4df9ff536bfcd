package policy

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

func (s *testCluster) addUndo(undo func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.undos = append(s.undos, undo)
}

// tearDown removes the prerequisites, after the policies that read them.
func (h *harness) tearDown(ctx context.Context) error {
	if !h.hasNodes {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(readyWithin))
	defer cancel()
	problems := []error{h.removePolicies(ctx)}
	for _, undo := range slices.Backward(h.undos) {
		problems = append(problems, h.filter.Error(ignoreNotFound(retryWhileDenied(ctx, undo))))
	}
	return errors.Join(problems...)
}

// retryWhileDenied repeats a request for as long as a deleted policy, whose parameter is missing, still denies it.
func retryWhileDenied(ctx context.Context, attempt func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(check.RequestTimeout), true,
		func(ctx context.Context) (bool, error) {
			last = attempt(ctx)
			return !isByPolicy(last), nil
		})
	if last != nil {
		return last
	}
	return err
}

// overwrite makes an object that exists match its definition until tearDown.
func (s *testCluster) overwrite(ctx context.Context, definition manifest.Object) error {
	resource, err := s.Resource(definition.DeepCopy())
	if err != nil {
		return err
	}
	replaceWith := func(object *unstructured.Unstructured) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := resource.Update(ctx, withoutServerFields(object), metav1.UpdateOptions{})
			return err
		}
	}
	original, err := resource.Get(ctx, definition.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	s.addUndo(replaceWith(original))
	return retryWhileDenied(ctx, replaceWith(definition.Unstructured))
}

// create creates an object until tearDown. It replaces one that an earlier check left behind.
func (s *testCluster) create(ctx context.Context, source manifest.Object) error {
	object := withoutServerFields(source.Unstructured)
	resource, err := s.Resource(object)
	if err != nil {
		return err
	}
	s.addLabels(object)
	s.deleteLater(resource, object.GetName())
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	return wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(readyWithin), true,
		func(ctx context.Context) (bool, error) {
			createErr := retryWhileDenied(ctx, func(ctx context.Context) error {
				_, err := resource.Create(ctx, object, options)
				return err
			})
			if !apierrors.IsAlreadyExists(createErr) {
				return true, createErr
			}
			isLeftover, err := s.deleteLeftover(ctx, resource, object.GetName())
			if err == nil && !isLeftover {
				return true, createErr
			}
			return false, err
		})
}

// deleteLater has tearDown delete an object, if this check created it.
func (s *testCluster) deleteLater(resource dynamic.ResourceInterface, name string) {
	s.addUndo(func(ctx context.Context) error {
		current, err := resource.Get(ctx, name, metav1.GetOptions{})
		if err != nil || current.GetLabels()[session.RunLabel] != s.runID {
			return err
		}
		return resource.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	})
}

// deleteLeftover deletes the object if an earlier check created it. It returns false for any other object.
func (s *testCluster) deleteLeftover(ctx context.Context, client dynamic.ResourceInterface, name string) (bool, error) {
	existing, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return true, ignoreNotFound(err)
	}
	_, byACheck := existing.GetLabels()[checkLabel]
	if !byACheck || existing.GetLabels()[session.RunLabel] == s.runID {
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
