package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/median"
	"github.com/haruspex/haruspex/reports"
)

// busyEvery says which runs have a core kept busy.
const busyEvery = 3

func (b *bench) steadyCore(ctx context.Context) error { return b.steady(ctx, "core", 30) }
func (b *bench) steadyFull(ctx context.Context) error { return b.steady(ctx, "full", 3) }

// steady runs a profile on one new cluster after another. It goes on after a run that differs, to show how often one
// does. If it is interrupted, its row has the runs that ended.
func (b *bench) steady(ctx context.Context, profile string, runs int) error {
	if _, err := b.haruspex(ctx, "images", "fetch", "--profile", profile); err != nil {
		return err
	}
	if err := b.down(ctx); err != nil {
		return err
	}
	var first *reports.Report
	var times []float64
	var faults []error
	for run := 1; run <= runs; run++ {
		took, report, err := b.runBeside(ctx, run%busyEvery == 0, "--profile", profile)
		if ctx.Err() != nil {
			break
		}
		if times = append(times, took); report != nil {
			if first == nil {
				first = report
			}
			log.Printf("run %d of %d, %.0f s: %s", run, runs, took, report.Tally())
			if changed := changedVerdicts(first, report); len(changed) > 0 {
				err = errors.New(strings.Join(changed, "; "))
			}
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", b.lastReport(), err))
		}
	}
	if len(times) > 0 {
		b.rows = append(b.rows, row{
			profile + " runs that failed or differed from the first", "runs", float64(len(faults)), 0,
			fmt.Sprintf("of %d, %d with a busy core; median %.0f s", len(times), len(times)/busyEvery, median.Of(times).Median),
		})
	}
	return errors.Join(append(faults, ctx.Err())...)
}

// runBeside returns the report of a run that did not pass too, with its error.
func (b *bench) runBeside(ctx context.Context, busyCore bool, flags ...string) (float64, *reports.Report, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for busyCore {
			busyCore = running.Err() == nil
		}
	}()
	took, err := b.haruspex(ctx, append([]string{"run", "--out", b.newReport()}, flags...)...)
	report, _, readErr := reports.Read(b.lastReport())
	return took, report, errors.Join(err, readErr)
}

// changedVerdicts also names a claim that only one of the reports has.
func changedVerdicts(before, after *reports.Report) (changed []string) {
	verdicts := map[string][2]reports.Verdict{}
	for side, report := range []*reports.Report{before, after} {
		for _, claim := range report.Claims {
			pair := verdicts[claim.ID]
			pair[side] = claim.Verdict
			verdicts[claim.ID] = pair
		}
	}
	for _, id := range slices.Sorted(maps.Keys(verdicts)) {
		if pair := verdicts[id]; pair[0] != pair[1] {
			changed = append(changed, fmt.Sprintf("%s went from %q to %q", id, pair[0], pair[1]))
		}
	}
	return changed
}
