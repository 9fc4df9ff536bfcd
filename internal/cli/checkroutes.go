package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/check/checkroutes"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func checkRoutesCommand() *cobra.Command {
	var files checkroutes.Options
	var options runner.Options
	cmd := &cobra.Command{
		Use:   "routes --ingress FILES [--gateway FILES]",
		Short: "Show where your Ingresses and their Gateway API translation answer differently",
		Long: `On a cluster that Haruspex created, puts echo servers behind every Service named, sends requests for
each rule and its near misses through both sides, and lists and signs every difference. Exits 1 if there is one.
Both sides run on Traefik. Annotations that it does not implement are listed as not compared.

Each path is a file, a folder or - for standard input, and each flag may be repeated.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = redactable(cmd, &options, func(ctx context.Context, display *progress.Display, _ []string) error {
		check, err := checkroutes.Load(ctx, files, cancellable(ctx, cmd.InOrStdin()))
		if err != nil {
			return cmp.Or(context.Cause(ctx), exit.With(exit.Usage, err))
		}
		printNotes(display, check.Notes)
		return conduct(ctx, options, display, checkroutes.Claims(), check.Experiment(display))
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&files.Ingresses, "ingress", nil,
		"`path` of the Ingresses, and of Services whose ports they name")
	flags.StringArrayVar(&files.Translation, "gateway", nil,
		"`path` of the Gateways, HTTPRoutes and ReferenceGrants (default: run ingress2gateway)")
	flags.StringVar(&files.Providers, "providers", "ingress-nginx", "ingress2gateway's `providers`, if it is run")
	flags.StringVarP(&files.Namespace, "namespace", "n", "default", "the `namespace` of objects that name none")
	checkFlags(cmd, &options)
	return cmd
}
