package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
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
	dir, err := b.baseline(ctx)
	if err != nil {
		return err
	}
	if _, err := makeIn(dir, "build").Run(ctx); err != nil {
		return err
	}
	earlier := filepath.Join(dir, "bin", "haruspex")
	for _, program := range []string{b.program, earlier} {
		if _, err := command.New(program, "images", "fetch").Run(ctx); err != nil {
			return err
		}
	}
	var own, base timedRun
	var ours, theirs []float64
	for pair := range corePairs {
		if pair%2 == 0 {
			base, own, err = b.oneAfterTheOther(ctx, earlier, b.program)
		} else {
			own, base, err = b.oneAfterTheOther(ctx, b.program, earlier)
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

func (b *bench) oneAfterTheOther(ctx context.Context, program, next string) (first, second timedRun, err error) {
	if first, err = b.timeRun(ctx, command.New(program, "run", "--out", b.newReport())); err == nil {
		second, err = b.timeRun(ctx, command.New(next, "run", "--out", b.newReport()))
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

func (b *bench) cold(ctx context.Context) error {
	dir, err := b.baseline(ctx)
	if err != nil {
		return err
	}
	own, err := b.coldRun(ctx, ".")
	if err != nil {
		return err
	}
	base, err := b.coldRun(ctx, dir)
	if err != nil {
		return err
	}
	b.rows = append(b.rows, row{
		"make conformance with nothing cached, over " + baselineCommit, "times", own.seconds / base.seconds, 0.75,
		fmt.Sprintf("%.0f s, and %.0f s", own.seconds, base.seconds),
	})
	return checkCovers(own.report, base.report)
}

// coldRun leaves out only the installation of the host's packages.
func (b *bench) coldRun(ctx context.Context, checkout string) (timedRun, error) {
	caches := filepath.Join(b.dir, "cold")
	clean := command.New("go", "clean", "-modcache") // the modules are read-only
	clean.Env = []string{
		"HARUSPEX_IMAGES=build", "HARUSPEX_CACHE_DIR=" + caches + "/haruspex", "GOCACHE=" + caches + "/go-build",
		"GOMODCACHE=" + caches + "/go-mod",
	}
	call := makeIn(checkout, "conformance", "HARUSPEX="+filepath.Join(caches, "bin", "haruspex"),
		"ARGS="+command.Quote("--out", b.newReport()))
	call.Env = append(call.Env, clean.Env...)
	run, err := b.timeRun(ctx, call)
	_, cleanErr := clean.Run(context.WithoutCancel(ctx))
	return run, errors.Join(err, cleanErr, os.RemoveAll(caches))
}
