package session

import "github.com/spf13/pflag"

// Settings are the flags that claims have declared. The commands that run claims take them all.
var Settings = pflag.NewFlagSet("settings", pflag.ContinueOnError)

// ChangedSettings returns the settings that the user gave, as they would be typed.
func ChangedSettings() []string {
	var flags []string
	Settings.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			flags = append(flags, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return flags
}
