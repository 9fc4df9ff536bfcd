package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/footprint"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Test the claims on a new cluster or your own, and sign a report",
		Example: `  haruspex run
  haruspex run --focus '^escape/' --cluster haruspex
  haruspex run --kubeconfig ~/.kube/config --context prod --registry registry.example.com --dry-run`,
		Args: cobra.NoArgs,
	}
	options := runFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "list what would be created or skipped, and create nothing")
	test := redactable(cmd, &options.Options, func(ctx context.Context, display *progress.Display, _ []string) error {
		chosen, err := options.footprint()
		if err != nil {
			return err
		}
		provider, err := options.provider(ctx, chosen.Claims)
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		if *dryRun {
			return target.HideSecrets(provider, options.preview(ctx, provider, chosen, display))
		}
		return target.HideSecrets(provider, options.run(ctx, provider, chosen.Claims, display))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := test(cmd, args)
		if undelivered := options.delivery.Fail(err); undelivered != nil {
			return errors.Join(err, undelivered)
		}
		return err
	}
	return cmd
}

// provider also refuses what this kind of cluster cannot do.
func (o *runOptions) provider(ctx context.Context, claims []*catalog.Claim) (target.Provider, error) {
	provider, err := o.Provider()
	if err != nil {
		return nil, err
	}
	if !o.Cluster.Existing.IsNamed() {
		if err := catalog.Preflight(ctx, claims); err != nil {
			return nil, err
		}
		if o.clusterReport != "" {
			return nil, errors.New("--cluster-report is for a cluster of your own; name its file with --kubeconfig")
		}
	}
	return provider, o.delivery.Check()
}

func (o *runOptions) preview(
	ctx context.Context, provider target.Provider, chosen footprint.Run, display *progress.Display,
) error {
	if err := o.CheckFiles(ctx); err != nil {
		return exit.With(exit.Usage, err)
	}
	reader, _ := provider.Reader()
	if err := o.clusterReport.Check(ctx, reader.Existing); err != nil {
		return err
	}
	if o.clusterReport != "" {
		display.Labelled(progress.Gray, "would write", "the ClusterReport "+string(o.clusterReport)+", which stays")
	}
	return chosen.Preview(ctx, o.Options, provider, display)
}

func (o *runOptions) run(
	ctx context.Context, provider target.Provider, claims []*catalog.Claim, display *progress.Display,
) error {
	reader, _ := provider.Reader()
	if err := o.clusterReport.Check(ctx, reader.Existing); err != nil {
		return err
	}
	o.Shard = o.selection.ShardOf(claims)
	o.Deliver = func(dir string, report *reports.Report) error {
		return errors.Join(o.clusterReport.Write(ctx, reader.Existing, report), o.delivery.Make(dir, display))
	}
	result, err := run.Run(ctx, run.Suites{Selection: o.selection}, provider, o.Options, display)
	if err != nil {
		return err
	}
	return exit.Quietly(result.ExitStatus())
}
