package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/report/control"
	"github.com/haruspex/haruspex/internal/report/oscal"
	"github.com/haruspex/haruspex/internal/report/sheet"
	"github.com/haruspex/haruspex/internal/report/standing"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

const controlsHelp = `The built-in mapping covers NIST SP 800-53 rev. 5, the CIS Kubernetes Benchmark and SOC 2.
It is model-labelled, and no auditor has reviewed it. A control gets supporting, partial, contrary or no evidence.
Only an assessor can say that it is met.`

func exportOSCALCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "oscal REPORT --key PUB",
		Short: "Print the evidence for each control as OSCAL assessment results",
		Long:  controlsHelp,
	}
	exportControls(cmd, func(verified *reports.Verified, frameworks []control.Framework) error {
		return printJSON(cmd, oscal.Of(verified, frameworks))
	})
	return cmd
}

func exportCSVCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "csv REPORT --key PUB",
		Short: "Print the evidence for each control as a spreadsheet",
		Long:  controlsHelp,
	}
	exportControls(cmd, func(verified *reports.Verified, frameworks []control.Framework) error {
		return sheet.Write(cmd.OutOrStdout(), verified, frameworks)
	})
	return cmd
}

func exportControls(cmd *cobra.Command, export func(*reports.Verified, []control.Framework) error) {
	paths := cmd.Flags().StringArray("mapping", nil, "a `file` that maps claims to your own controls; may be repeated")
	ids := cmd.Flags().StringArray("framework", nil,
		"only the framework with this `id`: nist-800-53, cis-kubernetes, soc2 or one of yours; may be repeated")
	verifyFirst(cmd, func(verified *reports.Verified) error {
		frameworks, err := control.Load(*paths)
		if err != nil {
			return fmt.Errorf("--mapping: %w", err)
		}
		if frameworks, err = control.Select(frameworks, *ids); err != nil {
			return fmt.Errorf("--framework: %w", err)
		}
		standingOf := verified.Report.Standings()
		unknown := slices.DeleteFunc(control.ClaimsOf(frameworks), func(id string) bool {
			return catalog.FindClaim(id) != nil || standingOf(id).Word != standing.NotInReport
		})
		warnOfClaims(cmd, "neither this release nor the report has these claims of the mapping", unknown)
		warnOfClaims(cmd, "these claims support no control, because this release lacks them or their revisions",
			verified.NotJudged)
		return export(verified, frameworks)
	})
}

func warnOfClaims(cmd *cobra.Command, warning string, ids []string) {
	if len(ids) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "haruspex: %s: %s\n", warning, plaintext.Log(strings.Join(ids, ", ")))
	}
}
