package routes

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Observe sends the requests through both sides, and prints every difference.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	if err := run.AddOnError(need.Gateway); err != nil {
		return fmt.Errorf("the gateway could not be installed: %w", err)
	}
	// Two checks of the same hosts would answer each other's requests.
	unlock, err := run.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	cluster, err := run.Cluster()
	if err != nil {
		return err
	}
	for _, object := range e.routing {
		if err := dryRun(ctx, cluster, object); err != nil {
			return e.filter.Error(err)
		}
	}

	end := run.Start(fmt.Sprintf("send %d requests through both", len(e.plan.Requests)))
	observation := run.InWorker(ctx, answersAlike.ID, workerInput{Plan: e.plan, Owners: e.owners()})
	end()
	observation.FilterMessages(e.filter.Message) // the error of an exec quotes its requests
	if arms, ok := check.ArmsOf[evidence](observation); ok {
		printComparison(run, arms.Trial.Comparison)
	}
	run.Record(answersAlike.ID, observation)
	return nil
}

// dryRun has the API server validate an object, so that a mistake in it is invalid input and not a verdict.
func dryRun(ctx context.Context, cluster *check.Cluster, object manifest.Object) error {
	bare := object.DeepCopy()
	bare.Object["metadata"] = map[string]any{"name": object.GetName()}
	delete(bare.Object, "status")
	resource, err := cluster.Resource(bare)
	if meta.IsNoMatchError(err) {
		return check.Invalid(object.Errorf("the Gateway API v1.5 has no %s", object.GetAPIVersion()))
	}
	if err != nil {
		return err
	}
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	_, err = resource.Create(ctx, bare, options)
	switch {
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return check.Invalid(object.Errorf("%w", err))
	case apierrors.IsAlreadyExists(err):
		return nil
	default:
		return err
	}
}

func printComparison(out check.Printer, comparison testbed.Comparison) {
	for _, line := range comparison.Differences() {
		out.Labelled(progress.Red, "differs", line)
	}
	for _, part := range comparison.NotCompared {
		out.Labelled(progress.Yellow, "not compared", part)
	}
}
