package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/reports"
)

// Sign completes the report, and writes it with its signature.
func (d *Draft) Sign(ctx context.Context) error {
	report := d.Report
	probed := slices.Compact(slices.Sorted(slices.Values(d.probed)))
	if d.cluster != nil {
		report.Target, report.Environment = d.cluster.Describe(probed)
	}
	report.Target.NodesProbed, report.Target.NotSelected = probed, notSelected(d.claims)
	report.Interrupted, report.FinishedAt, report.Phases = ctx.Err() != nil, now(), d.timeline
	redactHeader(&d.runner.redactor, report)
	if err := d.write(ctx); err != nil {
		return errors.Join(fmt.Errorf("the report could not be written: %w", err), asError(report.SetupError))
	}
	return os.RemoveAll(filepath.Join(d.Dir, JournalFile))
}

func notSelected(claims []*catalog.Claim) (ids []string) {
	// A check tries the user's files, and has all the claims that there are about those.
	if slices.ContainsFunc(claims, func(c *catalog.Claim) bool { return c.Profile == catalog.Check }) {
		return nil
	}
	for _, c := range catalog.Claims() {
		if !slices.Contains(claims, c) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// signAndPrint ends a run. failure is what stopped it early, if anything: the report has that already.
func (d *Draft) signAndPrint(ctx context.Context, failure error) (reports.Result, error) {
	// The cluster was the first to notice that the input is wrong.
	if wrong, ok := errors.AsType[*exit.Error](failure); ok && wrong.Status == exit.Usage {
		ReleaseFolder(d.Dir)
		d.printKept()
		return reports.Incomplete, errors.Join(failure, asError(d.Report.CleanupError))
	}
	if err := d.Sign(ctx); err != nil {
		return reports.Incomplete, err
	}
	d.printSummary()
	result := d.Report.Result
	if deliver := d.runner.Deliver; deliver != nil {
		// A refutation keeps its exit status.
		return result, exit.With(result.Or(reports.Incomplete).ExitStatus(), deliver(d.Dir, d.Report))
	}
	return result, nil
}
