package checkroutes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/testbed/routes"
	"github.com/haruspex/haruspex/internal/text/progress"
)

var answersAlike = claim.Describe(claim.Claim[routes.Comparison]{
	ID:        "check-routes/translation-is-equivalent",
	Statement: "Under Traefik, the Ingresses and their translation answer the derived requests alike.",
	Method: claim.Method{
		Trial: "Echo servers stand behind every Service. " +
			"Requests for each rule of either side, and for its near misses, go through both.",
		Control: routes.ControlMethod,
	},
	Remedy: "Mend the translation, or accept each difference knowingly. The evidence has every request and both answers.",
	Level:  claim.Required, Profile: catalog.Check,
	Needs:   []need.Need{need.Gateway, need.Ingress},
	Timeout: 8 * time.Minute,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[routes.Comparison] {
		var plan routes.Plan
		lab.Check(session.From(ctx).ReadInput(&plan), "reading the plan")
		return routes.Compare(ctx, l, &plan)
	},
	Premise: routes.BeComparable(),
	Control: routes.ShowThePlantedDifference(),
	Holds:   routes.BeAlike(),
	Finding: routes.Comparison.Tally,
})

// Claims returns those that this check decides.
func Claims() []*catalog.Claim { return []*catalog.Claim{catalog.FindClaim(answersAlike.ID)} }

// Experiment returns the check in the form that the runner takes. It prints every difference to display.
func (c *Check) Experiment(display *progress.Display) runner.Experiment {
	return func(ctx context.Context, draft *runner.Draft, site *provision.Site, run session.Session) error {
		if failure := run.Failures[need.Gateway.AddOn]; failure != "" {
			return errors.New("the gateway could not be installed: " + failure)
		}
		// Two checks of the same hosts would answer for each other.
		unlock, err := site.Cluster.Lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if err := c.dryRun(ctx, site); err != nil {
			return c.filter.Error(err)
		}
		task, started := display.Start(fmt.Sprintf("send %d requests through both", len(c.plan.Requests))), time.Now()
		observation := worker.ObserveWith(ctx, run, Claims()[0], c.plan)
		task.End()
		observation.FilterMessages(c.filter.Message) // the error of an exec has its requests
		var arms claim.Arms[routes.Comparison]
		if observation.Failure == "" && json.Unmarshal(observation.Evidence, &arms) == nil {
			for _, line := range arms.Trial.Differences() {
				draft.Printer().Labelled(progress.Red, "differs", line)
			}
			for _, part := range arms.Trial.NotCompared {
				draft.Printer().Labelled(progress.Yellow, "not compared", part)
			}
		}
		draft.Record(Claims()[0], observation, started)
		return nil
	}
}

// dryRun has the API server find what is wrong with the user's objects, which is then wrong input and no verdict.
func (c *Check) dryRun(ctx context.Context, site *provision.Site) error {
	config, err := site.Cluster.Config()
	if err != nil {
		return err
	}
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, object := range c.sent {
		own := object.DeepCopy()
		own.Object["metadata"] = map[string]any{"name": object.GetName()}
		delete(own.Object, "status")
		resource := client.Resource(manifest.ResourceOf(own.GroupVersionKind())).Namespace(metav1.NamespaceDefault)
		_, err := resource.Create(ctx, own,
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		switch {
		case apierrors.IsNotFound(err):
			return exit.With(exit.Usage, object.Errorf("the Gateway API v1.5 has no %s", own.GetAPIVersion()))
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
			return exit.With(exit.Usage, object.Errorf("%w", err))
		case err != nil && !apierrors.IsAlreadyExists(err):
			return err
		}
	}
	return nil
}
