package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/check/checkegress"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func checkEgressCommand() *cobra.Command {
	var files checkegress.Options
	var options runner.Options
	cmd := &cobra.Command{
		Use:   "egress -f POLICIES --as POD_OR_TEMPLATE",
		Short: "Show what a workload can reach under your NetworkPolicies or SandboxTemplate",
		Long: `On a cluster that Haruspex created, starts a probe with the workload's labels under the policies,
and stand-in servers for what the rules select and for what they should not. Prints and signs the
matrix. Exits 1 if the workload is not restricted, or the matrix is not what the rules say.

Traffic goes only to the stand-ins. A rule that names outside addresses is reported as not exercised.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = redactable(cmd, &options, func(ctx context.Context, display *progress.Display, _ []string) error {
		check, err := checkegress.Load(files, cancellable(ctx, cmd.InOrStdin()))
		if err != nil {
			return cmp.Or(context.Cause(ctx), exit.With(exit.Usage, err))
		}
		printNotes(display, check.Notes())
		claims := check.Claims()
		return conduct(ctx, options, display, claims, check.Experiment(claims, display))
	})
	flags := cmd.Flags()
	flags.StringArrayVarP(&files.Files, "filename", "f", nil,
		"`path` of the policies and namespaces: a file, a folder or - for standard input; may be repeated")
	flags.StringVar(&files.As, "as", "", "the `workload`: a path, or KIND/NAME of one in -f (default: the only one there)")
	flags.StringVarP(&files.Namespace, "namespace", "n", "default", "the `namespace` of objects that name none")
	checkFlags(cmd, &options)
	return cmd
}
