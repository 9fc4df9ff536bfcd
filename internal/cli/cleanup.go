package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/run/cleanup"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func cleanupCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove what killed runs left behind",
		Long: `Undoes the faults of killed runs, and removes their clusters, objects, node files and firewall rules.
It does not touch runs in progress, kept clusters or reports. It is safe to run at any time.`,
		Args: cobra.NoArgs,
		RunE: interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
			return cleanup.Run(ctx, display, dryRun)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be removed, and remove nothing")
	timeoutScaleFlag(cmd)
	return cmd
}
