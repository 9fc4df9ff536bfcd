// Package cli is the haruspex command line. Each command parses its flags, calls one function and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/text/interrupt"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "haruspex",
		Short: "Test what a Kubernetes cluster promises, and sign the results",
		Long: `Haruspex tests what a Kubernetes cluster promises by trying it, and signs the results.

Exit statuses: 0 passed, 1 a required claim is refuted, 2 wrong usage or input,
3 incomplete, 4 a report is not genuine.`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseRepeats(cmd, os.Args[1:]); err != nil {
				return err
			}
			return checkTimeoutScale(cmd)
		},
	}
	root.AddCommand(
		runCommand(), listCommand(), explainCommand(), doctorCommand(), clusterCommand(), imagesCommand(),
		rbacCommand(), manifestsCommand(), configSchemaCommand(), checkCommand(), serveCanaryCommand(),
		verifyCommand(), diffCommand(), publishCommand(), keygenCommand(), selftestCommand(), cleanupCommand(),
		exportCommand(), newCommand(), recordCommand(), versionCommand(),
		hiddenCommand(worker.Command, worker.Main),
		hiddenCommand(cluster.KindCommand, func(name string) error { return cluster.RunKindHere(name, os.Stderr) }),
	)
	return root
}

// Execute runs the command that os.Args names, and returns its exit status.
func Execute() int {
	root := newRoot()
	status, message := statusOf(root.Execute())
	if message != "" {
		fmt.Fprintln(root.ErrOrStderr(), "haruspex:", plaintext.Log(message))
	}
	return status
}

// statusOf returns the exit status of a command that ends with err, and what is left to say.
func statusOf(err error) (status int, message string) {
	if err == nil {
		return 0, ""
	}
	// Commands give their errors a status, so one without is cobra's own, about flags or arguments.
	failure, _ := errors.AsType[*exit.Error](exit.With(exit.Usage, err))
	if failure.Cause != nil || err.Error() != failure.Error() {
		message = new(redact.Redactor).Credentials(err.Error())
	}
	return failure.Status, message
}

func hiddenCommand(name string, run func(argument string) error) *cobra.Command {
	return &cobra.Command{
		Use: name, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return exit.With(exit.Incomplete, run(args[0])) },
	}
}

// interruptible wraps a command that makes things. A signal cancels its context, ends a wait for input, and does
// no more, however often it comes, so the command always gets to remove them.
func interruptible(
	run func(ctx context.Context, display *progress.Display, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		display := progress.New(cmd.OutOrStdout())
		defer display.Close()
		ctx, cancel := context.WithCancelCause(cmd.Context())
		defer cancel(nil)
		// Ctrl-C also ends a `| tee`, and writing to it must not end us.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer close(signals)
		defer signal.Stop(signals)
		go func() {
			for range signals {
				cancel(errors.New("interrupted"))
				display.Labelled(progress.Yellow, "interrupted", "cleaning up")
				interrupt.Reads(exit.With(exit.Incomplete, context.Cause(ctx)))
			}
		}()
		return exit.With(exit.Incomplete, run(ctx, display, args))
	}
}
