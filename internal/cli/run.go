package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/footprint"
	"github.com/haruspex/haruspex/internal/run/incluster"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// runOptions are all the flags of `haruspex run`.
// The commands that describe a run take them too, so that one line or one file serves all.
type runOptions struct {
	runner.Options
	selection     catalog.Selection
	delivery      incluster.Delivery
	clusterReport incluster.ClusterReport
}

func runFlags(cmd *cobra.Command) *runOptions {
	o, flags := &runOptions{}, cmd.Flags()
	selectionFlags(cmd, &o.selection, catalog.Core)
	workerFlags(cmd, &o.Options)
	waiversFlag(cmd, &o.Options)
	foreignFlags(cmd, &o.Cluster.Foreign)
	flags.VarP(nonEmpty{&o.Cluster.Foreign.Namespace}, "namespace", "n",
		"on your own cluster, keep to this `namespace`, and make none")
	flags.StringSliceVar(&o.Cluster.Foreign.Allow, "allow", nil,
		"on your own cluster, these `words` allow more: intrusive (privileged pods, cluster-wide objects), "+
			"disruptive (faults)")
	flags.StringVar(&o.Cluster.Foreign.PullSecret, "pull-secret", "",
		"on your own cluster, give every pod the Secret `[NAMESPACE/]NAME`")
	flags.StringVar(&o.Cluster.NodeSelector, "node-selector", "", "use only nodes that match this label `selector`")
	flags.StringArrayVar(&o.Cluster.Tolerations, "toleration", nil,
		"use nodes with the taint `KEY[=VALUE][:EFFECT]` too; may be repeated")
	flags.BoolVar(&o.EachNode, "each-node", false, "try node-level claims on every eligible node")
	flags.StringVar(&o.NodePools, "node-pools", "", "try node-level claims on one node for each value of this `label`")
	redactFlag(cmd, &o.Options)
	flags.BoolVar(&o.Upstream, "upstream", false,
		"after the claims, run Kubernetes' own e2e specs of the same features; they decide nothing")
	flags.StringVar(&o.Under, "under", "", "observe each claim during this `fault`, one claim at a time")
	flags.BoolVar(&o.AllowSkips, "allow-skips", false,
		"excuse required claims that could not be checked; the report says so")
	flags.StringVar((*string)(&o.delivery), "deliver", "", "in a pod, hand the report on by this `route`: log or sonobuoy")
	flags.StringVar((*string)(&o.clusterReport), "cluster-report", "",
		"on your own cluster, write the results to the OpenReports ClusterReport of this `name`")
	complete(cmd, "under", faultNames)
	complete(cmd, "allow", oneOf(string(need.Intrusive), string(need.Disruptive)))
	configFlag(cmd, &o.Configured)
	return o
}

func (o *runOptions) footprint() (footprint.Run, error) {
	o.selection.Profile = cmp.Or(o.selection.Profile, catalog.Core)
	claims, err := o.selection.Claims()
	if err == nil && o.clusterReport != "" && len(validation.IsDNS1123Subdomain(string(o.clusterReport))) > 0 {
		err = fmt.Errorf("--cluster-report is %q, which is not the name of a Kubernetes object", o.clusterReport)
	}
	if err == nil {
		err = o.Check()
	}
	return footprint.Run{Claims: claims, Under: o.Under}, exit.With(exit.Usage, err)
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Get a cluster, try the claims, sign a report and clean up",
		Example: `  haruspex run
  haruspex run --focus '^escape/' --cluster haruspex
  haruspex run --kubeconfig ~/.kube/config --context prod --registry registry.example.com --dry-run`,
		Args: cobra.NoArgs,
	}
	options := runFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "list what would be created or skipped, and create nothing")
	cmd.RunE = redactable(cmd, &options.Options, func(ctx context.Context, display *progress.Display, _ []string) error {
		chosen, err := options.footprint()
		if err != nil {
			return err
		}
		plan, err := options.Plan()
		if err == nil && plan.Foreign == nil {
			err = catalog.Preflight(chosen.Claims)
		}
		if err == nil && plan.Foreign == nil && options.clusterReport != "" {
			err = errors.New("--cluster-report is for a cluster of your own; name its file with --kubeconfig")
		}
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		if err := options.delivery.Check(); err != nil {
			return exit.With(exit.Usage, err)
		}
		if *dryRun {
			return plan.HideSecrets(options.preview(ctx, plan, chosen, display))
		}
		return plan.HideSecrets(options.run(ctx, plan, chosen.Claims, display))
	})
	return cmd
}

func (o *runOptions) preview(
	ctx context.Context, plan *provision.Plan, chosen footprint.Run, display *progress.Display,
) error {
	if err := o.CheckFiles(ctx); err != nil {
		return exit.With(exit.Usage, err)
	}
	if err := o.clusterReport.Check(ctx, plan.Foreign); err != nil {
		return err
	}
	if o.clusterReport != "" {
		display.Labelled(progress.Gray, "would write", "the ClusterReport "+string(o.clusterReport)+", which stays")
	}
	return chosen.Preview(ctx, o.Options, plan, display)
}

func (o *runOptions) run(
	ctx context.Context, plan *provision.Plan, claims []*catalog.Claim, display *progress.Display,
) error {
	if plan.Foreign != nil {
		o.Cluster.Foreign.Context = plan.Foreign.Context
	}
	if err := o.clusterReport.Check(ctx, plan.Foreign); err != nil {
		return err
	}
	o.Shard = o.selection.ShardOf(claims)
	o.Then = func(dir string, report *reports.Report) error {
		return errors.Join(o.clusterReport.Write(ctx, plan.Foreign, report), o.delivery.Make(dir, display))
	}
	return conduct(ctx, o.Options, display, claims, runner.InWorkers)
}

// conduct is a whole run. Its error carries the exit status.
func conduct(
	ctx context.Context,
	options runner.Options,
	display *progress.Display,
	claims []*catalog.Claim,
	experiment runner.Experiment,
) error {
	r, err := runner.New(ctx, options, display)
	if err != nil {
		return err
	}
	defer r.Close()
	result, err := r.Run(ctx, claims, experiment)
	if err != nil {
		return err
	}
	return exit.Quietly(result.ExitStatus())
}
