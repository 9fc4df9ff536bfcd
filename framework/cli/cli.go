// Package cli makes a program a Haruspex binary: import some suites, and call Main.
package cli

import (
	"os"

	"github.com/haruspex/haruspex/internal/cli"
)

// Main runs the command that os.Args names, and exits.
func Main() {
	os.Exit(cli.Execute())
}
