package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/report/diff"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what changed between two reports",
		Long: `Lists regressions, fixes, newly skipped claims, measurements that moved and changes of the environment.
Each side is a report, or a folder with the shards of one run. Exits 1 on a regression: a claim that
was proven and is now anything else, missing or only emulated, or a required one that is newly refuted.
A hazard that closes is a fix, and one that was absent and is now anything else is a regression.
For two checks, it also lists objects that were added, removed or changed. One that newly fails is a regression.
For two runs of check egress, it lists the flows that opened and closed. Exits 1 if one opened.
With --key or --certificate-identity, it verifies both sides first.`,
		Args: cobra.ExactArgs(2),
	}
	trusted := trustFlags(cmd)
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var trust reports.Trust
		var err error
		if trusted.isGiven() {
			if trust, err = trusted.load(); err != nil {
				return err
			}
		}
		var sides [2]diff.Run
		for i, path := range args {
			if err := loadRun(&sides[i], path, trust); err != nil {
				return err
			}
		}
		changes := diff.Compare(&sides[0], &sides[1])
		if format.json {
			err = printJSON(cmd, changes)
		} else {
			printChanges(cmd, changes, trust != nil)
		}
		if err == nil && slices.ContainsFunc(changes, func(c diff.Change) bool { return c.Kind.Fails() }) {
			return exit.Quietly(exit.Refuted)
		}
		return err
	}
	return cmd
}

func loadRun(run *diff.Run, path string, trust reports.Trust) error {
	dirs, err := reports.Find(path)
	for _, dir := range dirs {
		report, files, err := readReport(dir, trust)
		if err != nil {
			return err
		}
		markHazards(report)
		if err := run.Add(report, files); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return err
}

// markHazards does for the report of an early release what a run does today.
func markHazards(report *reports.Report) {
	for i, c := range report.Claims {
		if known := catalog.FindClaim(c.ID); known != nil && known.Hazard && c.Level == reports.Advisory {
			report.Claims[i].Hazard = true
		}
	}
}

func readReport(dir string, trust reports.Trust) (*reports.Report, reports.Files, error) {
	if trust == nil {
		report, files, err := reports.Read(dir)
		if err != nil {
			err = fmt.Errorf("%s: %w", dir, err)
		}
		return report, files, err
	}
	verified, err := reports.VerifyWith(dir, trust, catalog.JudgeAgain)
	if err != nil {
		return nil, nil, notGenuine(dir, err)
	}
	return verified.Report, verified.Content, nil
}

func printChanges(cmd *cobra.Command, changes []diff.Change, verified bool) {
	display := progress.New(cmd.OutOrStdout())
	defer display.Close()
	colors := map[diff.Kind]progress.Color{
		diff.Regression:  progress.Red,
		diff.Opened:      progress.Red,
		diff.Fix:         progress.Green,
		diff.Environment: progress.Gray,
	}
	counts := map[diff.Kind]int{}
	for _, c := range changes {
		color, special := colors[c.Kind]
		if counts[c.Kind]++; !special {
			color = progress.Yellow
		}
		display.Labelled(color, string(c.Kind), plaintext.Line(fmt.Sprintf("%s: %s -> %s", titleOf(c), c.Old, c.New)))
		for _, line := range append([]string{c.Detail}, c.Diff...) {
			if line != "" {
				display.Printf("%13s%s", "", strings.ReplaceAll(line, "\n", " ")) // a diff's indent stays
			}
		}
	}
	flows := counts[diff.Opened] + counts[diff.Closed]
	if flows > 0 {
		display.Printf("Sources with flows opened: %d. With flows closed: %d.", counts[diff.Opened], counts[diff.Closed])
	}
	display.Printf("Regressions: %d. Fixes: %d. Other changes: %d.",
		counts[diff.Regression], counts[diff.Fix], len(changes)-flows-counts[diff.Regression]-counts[diff.Fix])
	if !verified {
		display.Printf("Neither side was verified; --key or --certificate-identity does that.")
	}
}

func titleOf(c diff.Change) string {
	switch {
	case c.Object == nil:
		return c.Subject
	case c.File == "":
		return c.Subject + ": " + c.Name
	default:
		return fmt.Sprintf("%s: %s (%s)", c.Subject, c.Name, c.Place())
	}
}
