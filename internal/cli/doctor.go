package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

func doctorCommand() *cobra.Command {
	var setupCommands, onlyMissing bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check this host or your cluster, and show how to fix what is missing",
		Long: "Checks what a run with the same flags would need. It installs nothing, and exits 3 if something is missing.",
		Args: cobra.NoArgs,
	}
	options := describingFlags(cmd, "k8s-version", "images", "registry", "node-image",
		"kind-config", "network", "kubeconfig", "context", "namespace", "allow", "node-selector", "toleration",
		"peer-kubeconfig", "peer-context")
	format := formatFlag(cmd)
	cmd.Flags().BoolVar(&setupCommands, "setup-commands", false,
		"print only the commands that install what is missing, and exit 0")
	cmd.Flags().BoolVar(&onlyMissing, "only-missing", false,
		"with --setup-commands, leave out the tools that build an image if it cannot be pulled")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		chosen, err := options.footprint()
		if err != nil {
			return err
		}
		provider, err := options.Provider()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		findings := options.ExamineHost(ctx, provider)
		if setupCommands { // no package supplies what the other checks look for
			for _, finding := range findings {
				if finding.SetsUp && (finding.Status == doctor.Missing || !onlyMissing) {
					fmt.Fprintln(cmd.OutOrStdout(), finding.Fix)
				}
			}
			return nil
		}
		findings = slices.Concat(findings, options.examineFiles(ctx), chosen.Examine(ctx, provider))
		if format.json {
			err = printJSON(cmd, findings)
		} else {
			err = printFindings(cmd, findings)
		}
		if err == nil && findings.Err() != nil {
			return exit.Quietly(exit.Incomplete)
		}
		return err
	}
	return cmd
}

func (o *runOptions) examineFiles(ctx context.Context) doctor.Findings {
	if err := o.CheckFiles(ctx); err != nil {
		return doctor.Findings{
			{Check: "files", Status: doctor.Missing, Detail: err.Error(), Fix: "correct it, or name another"},
		}
	}
	return nil
}

func printFindings(cmd *cobra.Command, findings doctor.Findings) error {
	table := newTable(cmd.OutOrStdout())
	for _, finding := range findings {
		detail := plaintext.Log(wrap(plaintext.Line(finding.Detail), "\n\t\t"))
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Status, finding.Check, detail)
		if finding.Fix != "" {
			fmt.Fprintf(table, "\t\tfix: %s\n", plaintext.Log(finding.Fix))
		}
	}
	return table.Flush()
}
