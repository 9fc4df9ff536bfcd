package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
)

func redactFlag(cmd *cobra.Command, options *run.Options) {
	cmd.Flags().BoolVar(&options.Redact, "redact", false,
		"replace the names of nodes, addresses and local paths, in the report and the output")
}

// action is the body of a command.
type action = func(ctx context.Context, display *progress.Display, args []string) error

// redactable is interruptible for a command that has --redact. With that flag, no local path is in what it prints,
// and the runner knows the paths to keep out of the report.
func redactable(cmd *cobra.Command, options *run.Options, do action) func(*cobra.Command, []string) error {
	return interruptible(func(ctx context.Context, display *progress.Display, args []string) error {
		if !options.Redact {
			return do(ctx, display, args)
		}
		paths := localPaths(cmd.Flags(), options.Command[0])
		options.Paths = paths
		options.Command = withPlaceholders(options.Command, cmd.Flags(), paths)
		options.Command[0] = filepath.Base(options.Command[0])
		options.Configured = withPlaceholders(options.Configured, cmd.Flags(), paths)
		display.Rewrite(paths.Message)
		return exit.Reworded(do(ctx, display, args), paths.Message)
	})
}

// takesPath goes by the word that a flag's help has for its value, so that a new flag needs no entry in a list.
func takesPath(flag *pflag.Flag, value string) bool {
	word, _ := pflag.UnquoteUsage(flag)
	if word == "workload" { // a path if there is such a file
		_, err := os.Stat(value)
		return err == nil
	}
	return word == "file" || word == "folder" || word == "path"
}

func localPaths(flags *pflag.FlagSet, program string) *redact.Paths {
	paths := redact.NewPaths()
	for label, find := range map[string]func() (string, error){
		"CACHE_DIR": userdirs.Cache, "CONFIG_DIR": userdirs.Config, "STATE_DIR": userdirs.State,
	} {
		dir, _ := find() // a folder that cannot be found is in no message
		paths.AddOwn(label, dir)
	}
	for _, find := range []func() (string, error){os.UserHomeDir, os.Getwd, os.Executable} {
		path, _ := find()
		paths.Add(path)
	}
	if strings.Contains(program, "/") {
		paths.Add(program)
	}
	paths.Add(os.TempDir())
	paths.AddOwn("ARTIFACTS", os.Getenv("ARTIFACTS"))
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, value := range run.FlagValues(flag) {
			if takesPath(flag, value) {
				addFlagsPath(paths, flag.Name, value)
			}
		}
	})
	return paths
}

func addFlagsPath(paths *redact.Paths, flag, path string) {
	paths.AddFlag(flag)
	if flag == "out" {
		paths.AddOwn("OUT", path)
		return
	}
	paths.Add(path)
	for _, file := range manifest.FilesIn(path) {
		paths.Add(file)
	}
}

// withPlaceholders returns a command line with a placeholder for the value of every flag that takes a path.
func withPlaceholders(args []string, flags *pflag.FlagSet, paths *redact.Paths) []string {
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		flag, spelling := flagIn(args[i], flags)
		if flag == nil {
			continue
		}
		if spelling == args[i] && flag.NoOptDefVal == "" && i+1 < len(args) { // the value is the next argument
			i, spelling = i+1, ""
		}
		if value := args[i][len(spelling):]; takesPath(flag, value) {
			args[i] = spelling + paths.Placeholder(value)
		}
	}
	return args
}

// flagIn returns the flag that an argument names, if any, and the part of the argument before its value.
func flagIn(arg string, flags *pflag.FlagSet) (flag *pflag.Flag, spelling string) {
	name, _, _ := strings.Cut(arg, "=")
	switch {
	case strings.HasPrefix(arg, "--"):
		flag = flags.Lookup(name[2:])
	case len(arg) > 1 && arg[0] == '-':
		name = arg[:2]
		flag = flags.ShorthandLookup(name[1:])
	}
	if strings.HasPrefix(arg, name+"=") {
		return flag, name + "="
	}
	return flag, name
}
