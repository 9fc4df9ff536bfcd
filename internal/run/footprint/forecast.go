package footprint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/reports"
)

// outlook is what a run would decide about some needs.
type outlook struct {
	// missing is set if the run would skip. withheld adds that the user's terms or rights are the reason.
	missing  *need.Missing
	withheld bool
	// open names the needs that only the run can check.
	open []string
}

// outlookOf asks what the run asks: first the user's terms and rights, and then each need's own Check.
func (t knownCluster) outlookOf(ctx context.Context, needs []need.Need) (outlook, error) {
	if t.access != nil {
		skip, finding, err := t.access.Obstacle(ctx, needs)
		if err != nil {
			return outlook{}, err
		}
		if skip != nil {
			missing := &need.Missing{Finding: finding, Supply: skip.Supply, NotApplicable: skip.Kind == reports.NotApplicable}
			return outlook{missing: missing, withheld: !missing.NotApplicable}, nil
		}
	}
	var open []string
	for _, n := range needs {
		if n.Check == nil || t.access == nil && t.installs(n) {
			continue
		}
		missing, certain := t.check(ctx, n)
		if ctx.Err() != nil {
			return outlook{}, context.Cause(ctx)
		}
		if missing != nil {
			return outlook{missing: missing}, nil
		}
		if !certain && !slices.Contains(open, n.Name) {
			open = append(open, n.Name)
		}
	}
	return outlook{open: open}, nil
}

// check is certain of an answer that is the same in every scenario.
func (t knownCluster) check(ctx context.Context, n need.Need) (missing *need.Missing, certain bool) {
	if t.access == nil && n.Consent == need.Disruptive { // it would run a script in a node
		return nil, false
	}
	for i, s := range t.scenarios {
		found, err := t.checkIn(ctx, s, n)
		if i == 0 {
			missing = found
		}
		if err != nil || (found == nil) != (missing == nil) {
			return nil, false
		}
	}
	return missing, true
}

var errOnlyARunCanTell = errors.New("only a run can tell")

func (t knownCluster) checkIn(ctx context.Context, s scenario, n need.Need) (missing *need.Missing, err error) {
	defer func() { // in a worker too, a Start that fails ends the check by a panic
		if recover() != nil {
			missing, err = nil, errOnlyARunCanTell
		}
	}()
	return n.Check(s.run.In(ctx), need.Cluster{
		Client: t.client, Node: &s.node, Namespace: s.run.AgentNamespace(), Existing: t.access != nil,
		Start: func(context.Context, ...pod.Option) probe.Target { panic(errOnlyARunCanTell) },
	})
}

// forecast is the outlook of the fault, and of each claim in order.
type forecast struct {
	fault  outlook
	claims []outlook
}

// forecast fails if the run could prove nothing.
func (r Run) forecast(ctx context.Context, t knownCluster) (f forecast, err error) {
	if f.fault, err = t.outlookOf(ctx, r.faultNeeds()); err != nil {
		return f, err
	}
	if missing := f.fault.missing; missing != nil {
		return f, fmt.Errorf("the fault %s is not available, so every claim would be inconclusive: %s; %s",
			r.Under, missing.Finding, missing.Supply)
	}
	for _, c := range r.Claims {
		one, err := t.outlookOf(ctx, c.Needs)
		if err != nil {
			return f, err
		}
		f.claims = append(f.claims, one)
	}
	return f, nil
}
