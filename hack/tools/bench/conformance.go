package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/median"
	"github.com/haruspex/haruspex/reports"
)

const corePairs = 3

// timedRun is one that has passed.
type timedRun struct {
	seconds float64
	report  *reports.Report
}

func (r timedRun) phases() string {
	var phases []string
	for _, p := range r.report.Phases {
		phases = append(phases, fmt.Sprintf("%s %.0f s", p.Name, p.DurationSeconds))
	}
	return strings.Join(phases, ", ")
}

// timeRun takes a command that writes the last report.
func (b *bench) timeRun(ctx context.Context, call command.Command) (timedRun, error) {
	if err := b.down(ctx); err != nil {
		return timedRun{}, err
	}
	took, err := timed(ctx, call)
	report, _, readErr := reports.Read(b.lastReport())
	if err := cmp.Or(err, readErr); err != nil {
		return timedRun{}, err
	}
	run := timedRun{took, report}
	log.Printf("  %.0f s for %d claims: %s", took, len(report.Claims), run.phases())
	return run, nil
}

// core takes turns with the baseline, since a host's speed drifts.
func (b *bench) core(ctx context.Context) error {
	earlier, err := b.baselineProgram(ctx)
	if err != nil {
		return err
	}
	current := installed{path: b.program}
	for _, program := range []installed{current, earlier} {
		if _, err := program.command("images", "fetch").Run(ctx); err != nil {
			return err
		}
	}
	var own, base timedRun
	var ours, theirs []float64
	for pair := range corePairs {
		if pair%2 == 0 {
			base, own, err = b.oneAfterTheOther(ctx, earlier, current)
		} else {
			own, base, err = b.oneAfterTheOther(ctx, current, earlier)
		}
		if err == nil {
			err = checkCovers(own.report, base.report)
		}
		if err != nil {
			return err
		}
		ours, theirs = append(ours, own.seconds), append(theirs, base.seconds)
	}
	b.rows = append(b.rows,
		row{
			"core, over " + baselineCommit, "times", median.OfRatios(ours, theirs, 0).Median, 0.7,
			fmt.Sprintf("%.0f s for %d claims; %.0f s for %d", ours, len(own.report.Claims), theirs, len(base.report.Claims)),
		},
		row{"core", "s", median.Of(ours).Median, 60, own.phases()})
	return nil
}

func (b *bench) oneAfterTheOther(ctx context.Context, program, next installed) (first, second timedRun, err error) {
	if first, err = b.timeRun(ctx, program.command("run", "--out", b.newReport())); err == nil {
		second, err = b.timeRun(ctx, next.command("run", "--out", b.newReport()))
	}
	return first, second, err
}

func (b *bench) full(ctx context.Context) error {
	if _, err := b.haruspex(ctx, "images", "fetch", "--profile=full"); err != nil {
		return err
	}
	run, err := b.timeRun(ctx, command.New(b.program, "run", "--profile=full", "--out", b.newReport()))
	if err == nil {
		b.rows = append(b.rows, row{"full", "s", run.seconds, 18 * 60, run.phases()})
	}
	return err
}
