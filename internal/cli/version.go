package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/buildinfo"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version and commit", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tool := buildinfo.Tool()
		if format.json {
			return printJSON(cmd, tool)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "haruspex %s (commit %s)\n", tool.Version, tool.Commit)
		return err
	}
	return cmd
}
