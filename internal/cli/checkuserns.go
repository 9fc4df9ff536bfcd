package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/check/checkuserns"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func checkUsernsCommand() *cobra.Command {
	var input checkuserns.Options
	var options runner.Options
	cmd := &cobra.Command{
		Use:   "userns (-f MANIFESTS | --from-namespace NS) [--run]",
		Short: "Show what would break if your workloads had hostUsers: false",
		Long: `Lists what forbids, breaks or weakens a user namespace for each workload, prints the patch for those that can
have one, and signs a report. Exits 1 if one cannot. A cluster that --kubeconfig names gets only reads and dry runs.

--run also starts each workload both ways, on a cluster that Haruspex created and under deny-all egress.
It starts none that is privileged or has a hostPath.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = redactable(cmd, &options, func(ctx context.Context, display *progress.Display, _ []string) error {
		options.Cluster.Foreign.ReadOnly = true
		source := options.Cluster
		if input.Run && len(input.FromNamespaces) > 0 && source.Foreign.IsNamed() { // read there, and start here
			source, options.Cluster.Foreign = provision.Options{Foreign: source.Foreign}, foreign.Options{}
		}
		if err := input.Validate(); err != nil {
			return exit.With(exit.Usage, err)
		}
		plan, err := provision.NewPlan(source)
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		check, err := loadWorkloads(ctx, cmd, input, plan)
		if err != nil {
			return cmp.Or(context.Cause(ctx), plan.HideSecrets(err))
		}
		return conduct(ctx, options, display, check.Claims(), check.Experiment(display))
	})
	flags := cmd.Flags()
	flags.StringArrayVarP(&input.Files, "filename", "f", nil,
		"`path` of the workloads, with their claims and volumes: a file, a folder or - for standard input; may be repeated")
	flags.StringArrayVar(&input.FromNamespaces, "from-namespace", nil,
		"read the workloads from this `namespace` of --kubeconfig or --cluster; may be repeated")
	flags.StringVarP(&input.Namespace, "namespace", "n", "default", "the `namespace` of objects that name none")
	flags.Int64Var(&input.IDs, "ids-per-pod", checkuserns.DefaultIDs, "the `number` in your kubelets' idsPerPod")
	flags.BoolVar(&input.Run, "run", false, "start each workload both ways, and compare")
	foreignFlags(cmd, &options.Cluster.Foreign)
	checkFlags(cmd, &options)
	return cmd
}

func loadWorkloads(
	ctx context.Context, cmd *cobra.Command, input checkuserns.Options, plan *provision.Plan,
) (*checkuserns.Check, error) {
	source, exists := plan.Existing()
	switch {
	case len(input.FromNamespaces) > 0 && exists:
		return checkuserns.Read(ctx, input, source)
	case len(input.FromNamespaces) > 0:
		return nil, exit.With(exit.Usage, errors.New("--from-namespace takes --kubeconfig or --cluster"))
	case input.Run && plan.Foreign != nil:
		return nil, exit.With(exit.Usage,
			errors.New("--run starts workloads only on a cluster that Haruspex created; leave out --kubeconfig"))
	}
	check, err := checkuserns.Load(input, cancellable(ctx, cmd.InOrStdin()))
	return check, exit.With(exit.Usage, err)
}
