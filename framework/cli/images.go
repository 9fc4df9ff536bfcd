package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/exit"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/internal/provision"
	"github.com/haruspex/haruspex/framework/internal/runner"
	"github.com/haruspex/haruspex/framework/internal/session"
)

func imagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "images", Short: "Take the images to a registry, a file or another host", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("images takes a command: list, save, push or fetch")
		},
	}
	cmd.AddCommand(imagesFetchCommand())
	return cmd
}

func imagesFetchCommand() *cobra.Command {
	var selection catalog.Selection
	var options runner.Options
	var out string
	cmd := &cobra.Command{
		Use: "fetch", Short: "Fill the cache for a run on a cluster that Haruspex creates", Args: cobra.NoArgs,
		Long: `Pulls or builds the node image, the probe and the add-ons that a run with the same flags would.
With --out, another host can then do that run with neither Go nor a network: name the folder in HARUSPEX_CACHE_DIR.`,
	}
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, _ []string) error {
		claims, err := selection.Claims()
		plan, planErr := provision.NewPlan(options.Cluster)
		if err := cmp.Or(err, planErr); err != nil {
			return exit.With(exit.Usage, err)
		}
		needs := catalog.Needs(claims)
		if fault := chaos.Find(options.Under); fault != nil {
			needs = append(needs, fault.Needs...)
		}
		return plan.Fetch(ctx, needs, out, display)
	})
	selectionFlags(cmd, &selection, catalog.Core)
	newClusterFlags(cmd, &options.Cluster)
	cmd.Flags().AddFlagSet(session.Settings)
	cmd.Flags().StringVar(&options.Under, "under", "", "fetch what this `fault` takes too")
	cmd.Flags().StringVar(&out, "out", "", "copy those entries of the cache into this `folder`")
	return cmd
}
