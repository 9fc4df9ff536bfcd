package routes

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/check/routes/standin"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/target"
)

// standInExperiment compares the two sides on Traefik.
type standInExperiment struct {
	input
	scope scope
}

func newStandInExperiment(in *check.Input, loaded input) *standInExperiment {
	in.Note(readings[loaded.plan.Controller])
	return &standInExperiment{loaded, loaded.scopeOf(in, loaded.plan.GapsOf(plan.StandIn))}
}

var readings = map[plan.Controller]string{
	plan.Nginx:   "the Ingresses are read as ingress-nginx reads them, with its default settings",
	plan.Traefik: "the Ingresses are read as Traefik reads them",
	plan.Generic: "the Ingresses are read as the Ingress API defines them; --ingress-controller names a controller",
}

func (*standInExperiment) Claims() []*catalog.Claim { return check.Claims(answersAlike.ID) }
func (*standInExperiment) Size() target.Size        { return target.Nodes }

// Observe sends the requests through both sides, and prints every difference.
func (e *standInExperiment) Observe(ctx context.Context, run check.Run) error {
	if err := run.AddOnError(need.Gateway); err != nil {
		return fmt.Errorf("the gateway could not be installed: %w", err)
	}
	// Two checks of the same hosts would serve each other's certificates.
	unlock, err := run.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	cluster, err := run.Cluster()
	if err != nil {
		return err
	}
	filter := disclose.NewFilter(e.objects)
	for _, object := range e.objects {
		if !plan.IsRouting(object) {
			continue
		}
		if err := dryRun(ctx, cluster, object); err != nil {
			return filter.Error(err)
		}
	}

	end := run.Start(fmt.Sprintf("send %d requests through both", len(e.plan.Cases)))
	observation := run.InWorker(ctx, answersAlike.ID, standInInput{standin.NewSetup(e.plan), e.scope})
	end()
	observation.FilterMessages(filter.Message) // the error of an exec quotes its requests
	if arms, ok := check.ArmsOf[standInEvidence](observation); ok {
		observation.Events = nil // they are about Haruspex's own pods, which did their job
		arms.Trial.print(run, arms.Trial.outcomes())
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
