// Package selftest shows that claims can fail: it breaks a cluster on purpose and checks that they notice.
package selftest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/exit"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/internal/provision"
	"github.com/haruspex/haruspex/framework/internal/runner"
	"github.com/haruspex/haruspex/framework/internal/worker"
	"github.com/haruspex/haruspex/reports"
)

// Case is a sabotage and the claims to run under it.
type Case struct {
	Sabotage *catalog.Sabotage
	Claims   []*catalog.Claim
}

// Cases pairs the named sabotages, or all, with those of the claims that they name.
func Cases(ids []string, claims []*catalog.Claim) ([]Case, error) {
	for _, id := range ids {
		if catalog.FindSabotage(id) == nil {
			return nil, fmt.Errorf("there is no sabotage %q; `haruspex selftest --list` shows them", id)
		}
	}
	var cases []Case
	for _, sabotage := range catalog.Sabotages() {
		if err := sabotage.Check(); err != nil {
			return nil, err
		}
		named := slices.DeleteFunc(slices.Clone(claims), func(c *catalog.Claim) bool { return sabotage.Expects(c.ID) == "" })
		if len(named) > 0 && (len(ids) == 0 || slices.Contains(ids, sabotage.ID)) {
			cases = append(cases, Case{sabotage, named})
		}
	}
	if len(cases) == 0 {
		return nil, errors.New("no chosen sabotage names a chosen claim")
	}
	return cases, nil
}

// Run writes one signed report for the unbroken cluster and one for each sabotage, in folders under r.Out.
func Run(ctx context.Context, r *runner.Runner, cases []Case) (err error) {
	_ = os.Remove(filepath.Join(r.Out, "evidence")) // r.Out holds reports, and is not one
	baseline := r.NewDraft(Claims(cases), filepath.Join(r.Out, "baseline"))
	site, err := r.Provide(ctx, baseline)
	if err != nil {
		return errors.Join(err, r.Finish(ctx, baseline))
	}
	defer func() { err = errors.Join(site.Close(ctx, r.Display), err) }()
	if err := runBaseline(ctx, r, site, baseline); err != nil {
		return err
	}
	missed := 0
	for _, c := range cases {
		report, err := runSabotaged(ctx, r, site, c)
		if err != nil {
			return err
		}
		problems := Misses(c.Sabotage, report)
		outcome := fmt.Sprintf("%s: %s; that run exits %d", c.Sabotage.ID, report.Tally(), report.Result.ExitStatus())
		if len(problems) == 0 {
			r.Display.Labelled(progress.Green, "caught", outcome)
			continue
		}
		missed++
		r.Display.Labelled(progress.Red, "missed", outcome)
		for _, problem := range problems {
			r.Display.Printf("  %s", problem)
		}
	}
	r.Display.Printf("\n%d of %d sabotages were caught. The reports are in %s", len(cases)-missed, len(cases), r.Out)
	if missed > 0 {
		return exit.Quietly(exit.Refuted)
	}
	return nil
}

// Claims returns every claim of the cases, once.
func Claims(cases []Case) []*catalog.Claim {
	return slices.DeleteFunc(catalog.Claims(), func(claim *catalog.Claim) bool {
		return !slices.ContainsFunc(cases, func(c Case) bool { return slices.Contains(c.Claims, claim) })
	})
}

// runBaseline requires every claim to be proven: one that fails anyway would seem to catch every sabotage.
func runBaseline(ctx context.Context, r *runner.Runner, site *provision.Site, draft *runner.Draft) error {
	r.Display.Printf("\nWith nothing broken:")
	run, err := r.NewSession(site)
	if err != nil {
		return err
	}
	err = draft.Conduct(ctx, site, run, runner.InWorkers)
	draft.NoteLeftovers(site.Sweep(ctx, run))
	if err := errors.Join(err, r.Finish(ctx, draft), context.Cause(ctx)); err != nil {
		return err
	}
	for _, c := range draft.Report.Claims {
		if c.Verdict != reports.Proven {
			r.Explain(c, draft.Dir, site)
			err = errors.New("a claim is not proven with nothing broken, so no sabotage can be shown to break it")
		}
	}
	return err
}

func runSabotaged(ctx context.Context, r *runner.Runner, site *provision.Site, c Case) (*reports.Report, error) {
	r.Display.Printf("\nUnder %s: %s", c.Sabotage.ID, c.Sabotage.Description)
	run, err := r.NewSession(site)
	if err != nil {
		return nil, err
	}
	undo, err := worker.Sabotage(ctx, run, c.Sabotage)
	if err != nil {
		return nil, errors.Join(err, site.Sweep(ctx, run))
	}
	draft := r.NewDraft(c.Claims, filepath.Join(r.Out, c.Sabotage.ID))
	draft.Report.Sabotage = c.Sabotage.ID
	err = draft.Conduct(ctx, site, run, runner.InWorkers)
	return draft.Report, errors.Join(err, undo(), site.Sweep(ctx, run), r.Finish(ctx, draft), context.Cause(ctx))
}

// Misses lists each way in which a report falls short of what its sabotage requires.
func Misses(sabotage *catalog.Sabotage, report *reports.Report) []string {
	var problems []string
	for _, c := range report.Claims {
		if expected := sabotage.Expects(c.ID); c.Verdict != expected {
			problems = append(problems, fmt.Sprintf("%s must be %s, and is %s: %s", c.ID, expected, c.Verdict, c.Reason))
		}
	}
	if report.Result == reports.Passed {
		problems = append(problems, "the run passed")
	}
	return problems
}
