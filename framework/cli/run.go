package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/exit"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/internal/runner"
)

func runCommand() *cobra.Command {
	var selection catalog.Selection
	var options runner.Options
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Get a cluster, try the claims, sign a report and clean up",
		Example: `  haruspex run
  haruspex run --focus '^escape/' --cluster haruspex`,
		Args: cobra.NoArgs,
		RunE: interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
			selection.Profile = cmp.Or(selection.Profile, catalog.Core)
			claims, err := selection.Claims()
			if err := cmp.Or(err, catalog.Preflight(claims)); err != nil {
				return exit.With(exit.Usage, err)
			}
			options.Shard = selection.ShardOf(claims)
			return conduct(ctx, options, display, claims, runner.InWorkers)
		}),
	}
	selectionFlags(cmd, &selection, catalog.Core)
	workerFlags(cmd, &options)
	waiversFlag(cmd, &options)
	cmd.Flags().StringVar(&options.Under, "under", "", "observe each claim during this `fault`, one claim at a time")
	complete(cmd, "under", faultNames)
	cmd.Flags().BoolVar(&options.AllowSkips, "allow-skips", false, "excuse required claims that could not be checked; the report says so")
	return cmd
}

// conduct is a whole run. Its error carries the exit status.
func conduct(ctx context.Context, options runner.Options, display *progress.Display, claims []*catalog.Claim, experiment runner.Experiment) error {
	r, err := runner.New(ctx, options, display)
	if err != nil {
		return err
	}
	defer r.Close()
	result, err := r.Run(ctx, claims, experiment)
	return cmp.Or(err, exit.Quietly(result.ExitStatus()))
}
