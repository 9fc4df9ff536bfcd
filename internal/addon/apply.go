package addon

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/e2e-framework/klient/k8s"
	"sigs.k8s.io/e2e-framework/klient/k8s/resources"
	"sigs.k8s.io/e2e-framework/klient/wait"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	pollEvery = 200 * time.Millisecond
	// requestTimeout bounds the RESTMapper's requests, which take no context.
	requestTimeout = time.Minute
)

// WaitFor polls until done returns true or an error, or ctx ends. The installer's ctx has a deadline.
func WaitFor(ctx context.Context, done func(context.Context) (bool, error)) error {
	err := wait.For(done, wait.WithContext(ctx), wait.WithTimeout(0),
		wait.WithInterval(timescale.Stretch(pollEvery)), wait.WithImmediate())
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// applyAndWait applies the objects in their order, and then waits until all are ready.
func applyAndWait(ctx context.Context, config *rest.Config, objects []manifest.Object) error {
	config.WarningHandler, config.Timeout = rest.NoWarnings{}, timescale.Stretch(requestTimeout)
	server, err := resources.New(config)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := apply(ctx, server, object); err != nil {
			return fmt.Errorf("%s: %w", object.Title(), err)
		}
	}
	for _, object := range objects {
		if err := awaitReady(ctx, server, client, object); err != nil {
			return fmt.Errorf("%s: %w", object.Title(), err)
		}
	}
	return nil
}

// apply is a server-side apply, so an installation that was cut short can be repeated.
func apply(ctx context.Context, server *resources.Resources, object manifest.Object) error {
	encoded, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	patch := k8s.Patch{PatchType: types.ApplyPatchType, Data: encoded}
	force := func(options *metav1.PatchOptions) { options.FieldManager, options.Force = "haruspex", new(true) }
	var obstacle error
	err = WaitFor(ctx, func(ctx context.Context) (bool, error) {
		namespaced, _ := server.GetControllerRuntimeClient().IsObjectNamespaced(object.Unstructured) // Patch reports it
		if namespaced && object.GetNamespace() == "" {
			return false, errors.New("it names no namespace")
		}
		err := server.Patch(ctx, object.DeepCopy(), patch, force)
		// Its CRD may not be served yet, or its webhook may not answer yet.
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsInternalError(err) {
			obstacle = err
			return false, nil
		}
		return true, err
	})
	if err != nil && obstacle != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", err, obstacle)
	}
	return err
}
