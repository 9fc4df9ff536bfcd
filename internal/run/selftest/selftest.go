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
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Run writes one signed report for the unbroken cluster and one for each sabotage, in folders under r.Out.
// The first has all of claims. Under each sabotage, up to others of them that it does not reach are tried too.
func Run(ctx context.Context, r *runner.Runner, cases []Case, claims []*catalog.Claim, others int) (err error) {
	_ = os.Remove(filepath.Join(r.Out, "evidence")) // r.Out holds reports, and is not one
	baseline := r.NewDraft(claims, filepath.Join(r.Out, "baseline"))
	site, err := r.Provide(ctx, baseline)
	if err != nil {
		return errors.Join(err, r.Finish(ctx, baseline))
	}
	defer func() { err = errors.Join(site.Close(ctx, r.Display), err) }()
	proven, err := runBaseline(ctx, r, site, baseline)
	if err != nil {
		return err
	}
	tried, err := applicable(cases, proven)
	if err != nil {
		return err
	}
	var outcomes []outcome
	caught, random := 0, rand.New(rand.NewPCG(uint64(r.Seed), 0))
	for _, c := range tried {
		claims := slices.Concat(c.Claims, unrelated(c.Sabotage, proven, others, random))
		report, err := runSabotaged(ctx, r, site, c.Sabotage, claims)
		if err != nil {
			return err
		}
		if outcomes = append(outcomes, outcome{c.Sabotage, report}); tell(r.Display, c.Sabotage, report) {
			caught++
		}
	}
	r.Display.Printf("\n%s\n\n%d of %d sabotages were caught. The reports are in %s",
		matrix(outcomes), caught, len(tried), r.Out)
	if left := len(cases) - len(tried); left > 0 {
		r.Display.Printf("Not applied, since none of their claims applies to this cluster: %d.", left)
	}
	if caught < len(tried) {
		return exit.Quietly(exit.Refuted)
	}
	return nil
}

// applicable leaves the cases only those of their claims that are proven with nothing broken.
func applicable(cases []Case, proven []*catalog.Claim) (kept []Case, _ error) {
	for _, c := range cases {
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

func tell(display *progress.Display, sabotage *catalog.Sabotage, report *reports.Report) (caught bool) {
	problems := Misses(sabotage, report)
	color, label := progress.Green, "caught"
	if len(problems) > 0 {
		color, label = progress.Red, "missed"
	}
	display.Labelled(color, label, fmt.Sprintf("%s: %s; that run exits %d",
		sabotage.ID, report.Tally(), report.Result.ExitStatus()))
	for _, problem := range problems {
		display.Printf("  %s", problem)
	}
	return len(problems) == 0
}

// runBaseline requires every claim that applies to be proven: one that fails anyway would seem to catch every sabotage.
func runBaseline(
	ctx context.Context, r *runner.Runner, site *provision.Site, draft *runner.Draft,
) (proven []*catalog.Claim, _ error) {
	r.Display.Printf("\nWith nothing broken:")
	run, err := r.NewSession(site)
	if err != nil {
		return nil, err
	}
	err = draft.Conduct(ctx, site, run, runner.InWorkers)
	draft.NoteLeftovers(site.Sweep(ctx, run))
	if err := errors.Join(err, r.Finish(ctx, draft), context.Cause(ctx)); err != nil {
		return nil, err
	}
	for _, c := range draft.Report.Claims {
		if c.Verdict == reports.Proven {
			proven = append(proven, catalog.FindClaim(c.ID))
		} else if c.Outcome() == reports.HazardAbsent {
			continue // a safer cluster, on which no sabotage can take the hazard away
		} else if r.Explain(c, draft.Dir, site); c.Skip == nil || c.Skip.Kind != reports.NotApplicable {
			err = errors.New("a claim is not proven with nothing broken, so no sabotage can be shown to break it")
		}
	}
	return proven, err
}

func runSabotaged(
	ctx context.Context, r *runner.Runner, site *provision.Site, sabotage *catalog.Sabotage, claims []*catalog.Claim,
) (*reports.Report, error) {
	r.Display.Printf("\nUnder %s: %s", sabotage.ID, sabotage.Description)
	run, err := r.NewSession(site)
	if err != nil {
		return nil, err
	}
	undo, err := worker.Sabotage(ctx, run, sabotage)
	if err != nil {
		return nil, errors.Join(err, site.Sweep(ctx, run))
	}
	draft := r.NewDraft(claims, filepath.Join(r.Out, sabotage.ID))
	draft.Report.Sabotage = sabotage.ID
	err = draft.Conduct(ctx, site, run, runner.InWorkers)
	return draft.Report, errors.Join(err, undo(), site.Sweep(ctx, run), r.Finish(ctx, draft), context.Cause(ctx))
}
