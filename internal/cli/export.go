package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/reports"
)

// exports are the subcommands of `haruspex export`.
func exports() []*cobra.Command {
	return []*cobra.Command{
		exportOSCALCommand(),
		exportCSVCommand(),
		exportAIConformanceCommand(),
	}
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Verify a report, and convert it for an auditor or a certifier",
		Long: `Each export verifies the report first. If it is not genuine, nothing is written, and the status is 4.
A run that failed or is incomplete is exported as such. An export is not signed, so hand over the report too.`,
		Args: cobra.NoArgs,
	}
	var names []string
	for _, format := range exports() {
		cmd.AddCommand(format)
		names = append(names, format.Name())
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		return fmt.Errorf("export takes a format: %s", strings.Join(names, ", "))
	}
	return cmd
}

// verifyFirst gives an export its REPORT argument and the flags of `verify`. Only a genuine report reaches export.
func verifyFirst(cmd *cobra.Command, export func(*reports.Verified) error) {
	trusted := trustFlags(cmd)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		verified, err := trusted.verify(args[0])
		if err != nil {
			return err
		}
		markHazards(verified.Report)
		return export(verified)
	}
}
