package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/check/resilience"
	"github.com/haruspex/haruspex/internal/cli/configfile"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/target/existing"
)

func scenarioFormat() configfile.Format {
	cmd := &cobra.Command{}
	declareCheck(cmd, &resilience.Check{})
	return configfile.Format{Command: "check resilience", Flag: "scenario", Keys: cmd.Flags()}
}

// scenarioFlag adds --scenario to a command that has its RunE. applied gets the flags that came from the file.
func scenarioFlag(cmd *cobra.Command, applied *[]string) {
	var path string
	cmd.Flags().Var(nonEmpty{&path}, "scenario", "take flags from this YAML `file`; the command line takes precedence")
	rest := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if path != "" {
			if *applied, err = scenarioFormat().Apply(path, cmd.Flags()); err != nil {
				return exit.With(exit.Usage, err)
			}
		}
		return rest(cmd, args)
	}
}

func rbacResilienceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resilience", Short: "Print the minimal RBAC roles for check resilience", Args: cobra.NoArgs,
		Long: "Takes the same flags as check resilience, and does not contact the cluster.\n" +
			"With --workload, the roles name that workload. Without it, they cover every workload in the namespace.",
	}
	c := &resilience.Check{}
	options, _ := declareCheck(cmd, c)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"service", "workload", "under"}, flag.Name)
	})
	roles := roleFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		namespace, workloads, rights, err := c.Rights()
		if err != nil {
			return err
		}
		named := options.Cluster.Existing
		named.Namespace, named.Workloads = namespace, workloads
		terms, err := named.Terms()
		if err != nil {
			return err
		}
		objects, err := roles(existing.Permissions(terms, slices.Concat(existing.BaseRights(terms), rights)...))
		if err != nil {
			return err
		}
		return printYAML(cmd, objects...)
	}
	scenarioFlag(cmd, &options.Configured)
	return cmd
}
