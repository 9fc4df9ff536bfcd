package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/cli/configfile"
)

// settings are all the keys of a configuration file.
func settings() *pflag.FlagSet {
	cmd := &cobra.Command{}
	runFlags(cmd)
	return cmd.Flags()
}

func configFormat() configfile.Format {
	return configfile.Format{Command: "run", Flag: "config", Keys: settings()}
}

// configFlag adds --config. applied gets the flags that came from the file.
func configFlag(cmd *cobra.Command, applied *[]string) {
	var path string
	cmd.Flags().Var(nonEmpty{&path}, "config", "take flags from this YAML `file`; the command line takes precedence")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if path != "" {
			*applied, err = configFormat().Apply(path, cmd.Flags())
		}
		return err
	}
}

// describingFlags are runFlags for a command that describes a run. Its help shows only those that it uses.
func describingFlags(cmd *cobra.Command, shown ...string) *runOptions {
	all := &cobra.Command{}
	options := runFlags(all)
	shown = append(shown, "config", "profile", "focus", "skip")
	all.Flags().VisitAll(func(flag *pflag.Flag) {
		own := *flag // a claim's setting is shared with other commands
		own.Hidden = !slices.Contains(shown, flag.Name)
		cmd.Flags().AddFlag(&own)
	})
	cmd.PreRunE = all.PreRunE
	return options
}

func configSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "config-schema", Short: "Print the JSON Schema of the file that --config takes", Args: cobra.NoArgs,
	}
	scenario := cmd.Flags().Bool("scenario", false, "print that of the file that check resilience --scenario takes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *scenario {
			return printJSON(cmd, scenarioFormat().Schema())
		}
		return printJSON(cmd, configFormat().Schema())
	}
	return cmd
}
