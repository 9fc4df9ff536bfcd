package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats fails if a flag that holds one value is given two: the first would be lost.
// The message has neither value, since one may hold a password.
func refuseRepeats(cmd *cobra.Command, commandLine []string) error {
	if cmd.DisableFlagParsing { // the shell is asking for completions
		return nil
	}
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	given := map[*pflag.Flag]string{}
	return flags.ParseAll(commandLine, func(flag *pflag.Flag, value string) error {
		_, addsUp := flag.Value.(pflag.SliceValue)
		if earlier, repeated := given[flag]; repeated && !addsUp && value != earlier {
			return fmt.Errorf("--%s is given twice, with different values; it takes one", flag.Name)
		}
		given[flag] = value
		return nil
	})
}
