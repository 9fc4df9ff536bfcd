package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/check/checkpolicy"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Run the same experiments on your own manifests", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("check takes a command: policy, userns, egress or routes")
		},
	}
	cmd.AddCommand(checkPolicyCommand(), checkUsernsCommand(), checkEgressCommand(), checkRoutesCommand())
	return cmd
}

func checkPolicyCommand() *cobra.Command {
	var files checkpolicy.Options
	var options runner.Options
	cmd := &cobra.Command{
		Use:   "policy -f POLICIES --input OBJECTS [--expect OBJECTS]",
		Short: "Show what your mutating admission policies do, on a real API server",
		Long: `Installs the policies on a cluster that Haruspex created, sends each input through it as a
dry run, shows what changed and signs a report. Exits 1 if an input is refused, a policy
matches no input, a mutation is not idempotent, or a result is not as expected.

Each path is a file, a folder or - for standard input, and each flag may be repeated.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = redactable(cmd, &options, func(ctx context.Context, display *progress.Display, _ []string) error {
		check, err := checkpolicy.Load(files, cancellable(ctx, cmd.InOrStdin()))
		if err != nil {
			return cmp.Or(context.Cause(ctx), exit.With(exit.Usage, err))
		}
		printNotes(display, check.Notes)
		if err := check.Reach(ctx); err != nil {
			return err
		}
		return conduct(ctx, options, display, check.Claims(), check.Experiment(display))
	})
	flags := cmd.Flags()
	flags.StringArrayVarP(&files.Files, "filename", "f", nil,
		"`path` of the policies, with their bindings, parameters and namespaces")
	flags.StringArrayVar(&files.Inputs, "input", nil, "`path` of the objects to send")
	flags.StringArrayVar(&files.Expect, "expect", nil, "`path` of the objects as they should come out")
	flags.StringVar(&files.AgainstKubeconfig, "against-kubeconfig", "",
		"compare with the cluster in this `file`, which gets dry runs only")
	flags.StringVar(&files.AgainstContext, "against-context", "", "the `context` of that file (default: its current one)")
	checkFlags(cmd, &options)
	return cmd
}

func printNotes(display *progress.Display, notes []string) {
	for _, note := range notes {
		display.Labelled(progress.Yellow, "note", note)
	}
}

// cancellable lets Ctrl-C end a read from a terminal.
func cancellable(ctx context.Context, source io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	return lazyReader(sync.OnceValue(func() io.Reader {
		go func() {
			_, err := io.Copy(writer, source)
			writer.CloseWithError(err)
		}()
		return reader
	}))
}

// lazyReader touches its source only when it is first read, so unwanted input stays for a password prompt.
type lazyReader func() io.Reader

func (open lazyReader) Read(p []byte) (int, error) { return open().Read(p) }
