package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/egress"
	"github.com/haruspex/haruspex/internal/check/policy"
	"github.com/haruspex/haruspex/internal/check/resilience"
	"github.com/haruspex/haruspex/internal/check/routes"
	"github.com/haruspex/haruspex/internal/check/userns"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// checks are the subcommands of `haruspex check`.
func checks() []check.Check {
	return []check.Check{
		&policy.Check{},
		&userns.Check{},
		&egress.Check{},
		&routes.Check{},
		&resilience.Check{},
	}
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Test your own manifests and services", Args: cobra.NoArgs}
	var names []string
	for _, c := range checks() {
		cmd.AddCommand(checkSubcommand(c))
		names = append(names, c.Describe().Name)
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		last := len(names) - 1
		return fmt.Errorf("check takes a command: %s or %s", strings.Join(names[:last], ", "), names[last])
	}
	return cmd
}

func checkSubcommand(c check.Check) *cobra.Command {
	description := c.Describe()
	cmd := &cobra.Command{
		Use:   description.Name + " " + description.Usage,
		Short: description.Summary,
		Long:  description.Details + "\n\n" + check.PathsHelp,
		Args:  cobra.NoArgs,
	}
	options, in := declareCheck(cmd, c)
	output := &checkOutput{format: asText}
	cmd.RunE = redactable(cmd, options, func(ctx context.Context, display *progress.Display, _ []string) error {
		in.Stdin = cmd.InOrStdin()
		display.Listen(output.keepNote)
		return check.Execute(ctx, c, *options, in, display)
	})
	if description.AppliesFaults {
		scenarioFlag(cmd, &options.Configured)
	}
	output.addTo(cmd, options)
	if description.AppliesFaults { // a dry run has no result, and a program could take its exit status for a pass
		cmd.MarkFlagsMutuallyExclusive("dry-run", "output")
	}
	return cmd
}

// declareCheck adds the flags of a check, but for those of its output.
func declareCheck(cmd *cobra.Command, c check.Check) (*run.Options, *check.Input) {
	options, in, description := &run.Options{}, &check.Input{}, c.Describe()
	c.AddFlags(check.Flags{FlagSet: cmd.Flags()})
	in.AddFlags(check.Flags{FlagSet: cmd.Flags()})
	checkFlags(cmd, options)
	if description.AcceptsUsersCluster {
		existingFlags(cmd, &options.Cluster.Existing)
	}
	if description.AppliesFaults {
		termsFlags(cmd, &options.Cluster)
	}
	return options, in
}
