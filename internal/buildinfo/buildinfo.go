// Package buildinfo says which Haruspex this is.
package buildinfo

import (
	"cmp"
	"runtime/debug"

	"github.com/haruspex/haruspex/reports"
)

// Module is Haruspex's module path.
const Module = "github.com/haruspex/haruspex"

// Tool returns what the Go toolchain stamped into the binary.
func Tool() reports.Tool {
	var version, commit string
	if info, ok := debug.ReadBuildInfo(); ok {
		// In a binary that another module built, Haruspex is a dependency.
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == Module {
				version = module.Version
			}
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" && info.Main.Path == Module {
				commit = setting.Value
			}
		}
	}
	return reports.Tool{Version: cmp.Or(version, "unknown"), Commit: cmp.Or(commit, "unknown")}
}
