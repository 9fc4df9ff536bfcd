package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

const oneClaim = "escape/node-file-denied"

var featureClaim = regexp.MustCompile(`(?m)^(userns|escape|admission|kubelet)/\S+`)

// features takes the core claims of those suites.
// It leaves out upstream's WatchList specs, which none of them answers to.
func (b *bench) features(ctx context.Context) error {
	core, err := command.New(b.program, "list", "--profile=core").Run(ctx)
	if err != nil {
		return err
	}
	focus := "--focus=^(" + strings.Join(featureClaim.FindAllString(core, -1), "|") + ")$"
	_, report, err := b.runKept(ctx, "--upstream", focus)
	if err != nil {
		return err
	}
	u := report.Upstream
	if u.Error != "" || u.Count(reports.SpecFailed) > 0 { // one that waits out a deadline would flatter us
		return fmt.Errorf("upstream's specs: %s. %s", u.Tally(), u.Error)
	}
	specs := slices.DeleteFunc(report.Upstream.Specs, func(s reports.UpstreamSpec) bool {
		return s.Feature == "WatchList" || s.Outcome == reports.SpecSkipped
	})
	var theirs float64
	for _, spec := range specs {
		theirs += spec.DurationSeconds
	}
	ours := phase(report, "claims")
	b.rows = append(b.rows, row{
		"userns, escape, admission and kubelet, over upstream's specs", "times", ours / theirs, 1,
		fmt.Sprintf("%.1f s for %s, several at once; %.1f s for %d specs, one at a time",
			ours, report.Tally(), theirs, len(specs)),
	})
	return nil
}

func (b *bench) again(ctx context.Context) error {
	var own float64
	took, err := middle(5, func() (float64, error) {
		took, report, err := b.runKept(ctx, "--focus=^"+oneClaim+"$")
		if err == nil {
			own = phase(report, "claims")
		}
		return took, err
	})
	if err == nil {
		b.rows = append(b.rows, row{"one claim again", "s", took, 5, fmt.Sprintf("%.1f s in %s itself", own, oneClaim)})
	}
	return err
}

// commands verifies the first report, which is that of the core profile if that was measured.
func (b *bench) commands(ctx context.Context) error {
	if b.reports == 0 {
		if _, _, err := b.runKept(ctx, "--focus=^"+oneClaim+"$"); err != nil {
			return err
		}
	}
	var bare float64
	verify := []string{"verify", filepath.Join(b.dir, "report-1"), "--key", filepath.Join(b.dir, "haruspex.pub")}
	for _, args := range [][]string{{"version"}, {"list"}, {"explain", oneClaim}, verify} {
		took, err := middle(9, func() (float64, error) { return b.haruspex(ctx, args...) })
		if err != nil {
			return err
		}
		if bare == 0 {
			bare = took
			continue
		}
		b.rows = append(b.rows, row{args[0], "s", took, 0.5, fmt.Sprintf("%.3f s for version", bare)})
	}
	return nil
}
