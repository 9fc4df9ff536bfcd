package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/scaffold"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "new", Short: "Start a claim of your own", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("new takes a command: claim") },
	}
	cmd.AddCommand(newClaimCommand())
	return cmd
}

func newClaimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "claim SUITE/NAME",
		Short: "Write a Go module with a claim, its test and its sabotage",
		Long: "The module builds into a binary that has all of Haruspex's commands, and your claim. " +
			"It needs Go. No file is ever replaced.",
		Example: "  haruspex new claim acme/no-devices --module example.com/acme/claims",
		Args:    cobra.ExactArgs(1),
	}
	module, flags := scaffold.Module{Dir: "."}, cmd.Flags()
	flags.Var(nonEmpty{&module.Dir}, "out", "the `folder` for the module")
	flags.Var(nonEmpty{&module.Path}, "module", "the module's `name` in go.mod (default: example.com/SUITE)")
	flags.Var(nonEmpty{&module.Checkout}, "source",
		"build on the checkout of Haruspex in this `folder` (default: on this binary's own version)")
	cmd.RunE = interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
		module.ClaimID = args[0]
		written, err := module.Write()
		if err != nil {
			return exit.With(exit.Usage, err)
		}
		for _, file := range written {
			display.Labelled(progress.Green, "wrote", file)
		}
		if err := display.Step("go mod tidy", func(task *progress.Task) error { return module.Tidy(ctx, task) }); err != nil {
			return err
		}
		display.Printf("\nNext:")
		if module.Dir != "." {
			display.Printf("  %s", command.Quote("cd", module.Dir))
		}
		display.Printf("  go build -o claims .\n  ./claims run --out report\n  ./claims selftest")
		return nil
	})
	return cmd
}
