// Package selftest shows that claims can fail: it breaks a cluster on purpose and checks that they notice.
package selftest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Run writes one signed report for the unbroken cluster and one for each sabotage, in folders under r.Out.
// The first has all of claims. Under each sabotage, up to others of them that it does not reach are tried too.
func Run(ctx context.Context, r *run.Runner, cases []Case, claims []*catalog.Claim, others int) (err error) {
	_ = os.Remove(filepath.Join(r.Out, "evidence")) // r.Out holds reports, and is not one
	baseline := r.NewDraft(claims, filepath.Join(r.Out, "baseline"))
	cluster, err := baseline.GetTarget(ctx)
	if err != nil {
		return errors.Join(err, baseline.Sign(ctx))
	}
	defer func() { err = errors.Join(cluster.Close(ctx), err) }()
	proven, err := runBaseline(ctx, r, cluster, baseline)
	if err != nil {
		return err
	}
	tried, err := applicable(cases, proven, baseline.Report.Environment.Network)
	if err != nil {
		return err
	}
	var outcomes []outcome
	caught, random := 0, rand.New(rand.NewPCG(uint64(r.Seed), 0))
	for _, c := range tried {
		claims := slices.Concat(c.Claims, unrelated(c.Sabotage, proven, others, random))
		report, err := runSabotaged(ctx, r, cluster, c.Sabotage, claims)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, outcome{c.Sabotage, report})
		if printResult(r.Display, c.Sabotage, report) {
			caught++
		}
	}
	r.Display.Printf("\n%s\n\n%d of %d sabotages were caught. The reports are in %s",
		matrix(outcomes), caught, len(tried), r.Out)
	if left := len(cases) - len(tried); left > 0 {
		r.Display.Printf("Not applied, since they or their claims do not apply to this cluster: %d.", left)
	}
	if caught < len(tried) {
		return exit.Quietly(exit.Refuted)
	}
	if r.SigningFailed() {
		return exit.With(exit.Incomplete, errors.New("not every report is signed as was asked"))
	}
	return nil
}

// applicable leaves the cases only those of their claims that are proven with nothing broken.
func applicable(cases []Case, proven []*catalog.Claim, network string) (kept []Case, _ error) {
	for _, c := range cases {
		if wanted := c.Sabotage.Network; wanted != "" && wanted != network {
			if c.asked {
				return nil, fmt.Errorf("the sabotage %s needs a cluster with --network %s", c.Sabotage.ID, wanted)
			}
			continue
		}
		c.Claims = slices.DeleteFunc(slices.Clone(c.Claims), func(claim *catalog.Claim) bool {
			return !slices.Contains(proven, claim)
		})
		if len(c.Claims) > 0 {
			kept = append(kept, c)
		} else if c.asked || len(proven) == 0 {
			return nil, fmt.Errorf("none of the claims that must notice %s applies to this cluster", c.Sabotage.ID)
		}
	}
	return kept, nil
}

func printResult(display *progress.Display, sabotage *catalog.Sabotage, report *reports.Report) (caught bool) {
	problems := Misses(sabotage, report)
	color, label := progress.Green, "caught"
	if len(problems) > 0 {
		color, label = progress.Red, "missed"
	}
	display.Labelled(color, label, fmt.Sprintf("%s: %s; an ordinary run would exit %d",
		sabotage.ID, report.Tally(), report.Result.ExitStatus()))
	for _, problem := range problems {
		display.Printf("  %s", problem)
	}
	return len(problems) == 0
}

// runBaseline requires every claim that applies to be proven: one that fails anyway would seem to catch every sabotage.
func runBaseline(
	ctx context.Context, r *run.Runner, cluster target.Target, draft *run.Draft,
) (proven []*catalog.Claim, _ error) {
	r.Display.Printf("\nWith nothing broken:")
	s, err := try(ctx, draft, cluster, newSession(r, cluster))
	draft.NoteLeftovers(cluster.Sweep(ctx, s))
	if err := errors.Join(err, draft.Sign(ctx), context.Cause(ctx)); err != nil {
		return nil, err
	}
	for _, c := range draft.Report.Claims {
		switch {
		case c.Verdict == reports.Proven:
			proven = append(proven, catalog.FindClaim(c.ID))
		case c.Outcome() == reports.HazardAbsent: // a safer cluster, on which no sabotage can take the hazard away
		case c.Skip != nil && c.Skip.Kind == reports.NotApplicable:
			draft.Explain(c)
		default:
			draft.Explain(c)
			err = errors.New("a claim is not proven with nothing broken, so no sabotage can be shown to break it")
		}
	}
	return proven, err
}

func runSabotaged(
	ctx context.Context, r *run.Runner, cluster target.Target, sabotage *catalog.Sabotage, claims []*catalog.Claim,
) (*reports.Report, error) {
	r.Display.Printf("\nUnder %s: %s", sabotage.ID, sabotage.Description)
	s := newSession(r, cluster)
	if err := r.Register(s); err != nil {
		return nil, err
	}
	undo, err := worker.Sabotage(ctx, s, sabotage)
	if err != nil {
		return nil, errors.Join(err, cluster.Sweep(ctx, s))
	}
	draft := r.NewDraft(claims, filepath.Join(r.Out, sabotage.ID))
	draft.Report.Sabotage = sabotage.ID
	s, err = try(ctx, draft, cluster, s)
	return draft.Report, errors.Join(err, undo(), cluster.Sweep(ctx, s), draft.Sign(ctx), context.Cause(ctx))
}

// newSession returns one that removes all that it makes, since the next has the same cluster.
func newSession(r *run.Runner, cluster target.Target) session.Session {
	s := r.NewSession(cluster)
	s.Kind.Disposable = false
	return s
}

// try takes the draft's claims to their verdicts. It returns the session to sweep.
func try(ctx context.Context, draft *run.Draft, cluster target.Target, s session.Session) (session.Session, error) {
	setup, err := draft.Prepare(ctx, cluster, s)
	if err != nil {
		return setup.Session, err
	}
	return setup.Session, draft.Judge(ctx, run.Suites{}.Observe(ctx, setup))
}
