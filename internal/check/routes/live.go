package routes

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/endpoints"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/textfile"
)

// survey is nil if no endpoint is named.
func (c *Check) survey(ctx context.Context) (survey *endpoints.Survey, err error) {
	switch {
	case len(c.OldEndpoint)+len(c.NewEndpoint) == 0 && c.EndpointCA != "":
		return nil, errors.New("--endpoint-ca is for --old-endpoint and --new-endpoint")
	case len(c.OldEndpoint)+len(c.NewEndpoint) == 0:
		return nil, nil
	case len(c.OldEndpoint) == 0 || len(c.NewEndpoint) == 0:
		return nil, errors.New("give both --old-endpoint and --new-endpoint")
	case c.Rate < 1 || c.Rate > endpoints.MaxRate:
		return nil, fmt.Errorf("--rate is %d; it must be from 1 to %d", c.Rate, endpoints.MaxRate)
	}
	survey = &endpoints.Survey{Rate: c.Rate}
	if survey.Old, err = endpoints.Parse(c.OldEndpoint); err != nil {
		return nil, fmt.Errorf("--old-endpoint: %w", err)
	}
	if survey.New, err = endpoints.Parse(c.NewEndpoint); err != nil {
		return nil, fmt.Errorf("--new-endpoint: %w", err)
	}
	if c.EndpointCA != "" {
		if survey.Roots, err = readRoots(c.EndpointCA); err != nil {
			return nil, fmt.Errorf("--endpoint-ca: %w", err)
		}
	}
	isSame, err := survey.Old.Overlaps(ctx, survey.New)
	if isSame {
		return nil, errors.New("--old-endpoint and --new-endpoint lead to the same address and port")
	}
	return survey, check.Unavailable(err)
}

func readRoots(path string) (*x509.CertPool, error) {
	const maxBytes = 1 << 20
	content, err := textfile.Read(path, maxBytes)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err == nil && !roots.AppendCertsFromPEM(content) {
		err = fmt.Errorf("%s has no certificate in PEM", path)
	}
	return roots, err
}

// liveExperiment compares the user's own two controllers.
type liveExperiment struct {
	survey *endpoints.Survey
	plan   *plan.Plan
	scope  scope
}

func newLiveExperiment(in *check.Input, loaded input, survey *endpoints.Survey) *liveExperiment {
	survey.IsNginx = loaded.plan.Controller == plan.Nginx
	return &liveExperiment{survey, loaded.plan, loaded.scopeOf(in, loaded.plan.GapsOf(plan.Endpoints))}
}

func (*liveExperiment) Claims() []*catalog.Claim { return check.Claims(endpointsAnswerAlike.ID) }
func (*liveExperiment) Size() target.Size        { return target.NoCluster }

func (e *liveExperiment) Observe(ctx context.Context, run check.Run) error {
	cases, gaps := e.survey.Cases(ctx, e.plan)
	end := run.Start(fmt.Sprintf("send %d requests to both endpoints, twice each", len(cases)))
	pairs, areAlike, err := e.survey.Run(ctx, cases)
	end()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		run.Record(endpointsAnswerAlike.ID, check.Inconclusive(err.Error()))
		return nil
	}
	trial := liveEvidence{e.scope, pairs}
	for _, gap := range gaps {
		trial.addGap(gap)
	}
	if areAlike {
		trial.addGap(plan.Gap{
			Object: trial.Owners[0], Excuse: "endpoints=same",
			Why: "both endpoints answer an unknown host with the same page and Server header, so they may be one controller",
		})
	}
	trial.print(run, trial.outcomes())
	run.Record(endpointsAnswerAlike.ID, check.Observed(trial, liveEvidence{Pairs: endpoints.Contrast(pairs)}))
	return nil
}
