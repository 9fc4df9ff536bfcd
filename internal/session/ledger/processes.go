package ledger

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// IsBusy reports whether a worker of the run's, or a command of the engine's that it started, is still going.
// Those end by themselves, and may make things until they do. Off Linux it cannot tell, and says no.
func (r *Run) IsBusy() bool {
	own := []byte("\x00" + runVariable + "=" + r.ID + "\x00")
	processes, _ := filepath.Glob("/proc/[0-9]*") // fails only for a bad pattern
	return slices.ContainsFunc(processes, func(process string) bool {
		// A process that has ended, or is another user's, reads as empty.
		environment, _ := os.ReadFile(filepath.Join(process, "environ"))
		line, _ := os.ReadFile(filepath.Join(process, "cmdline"))
		return bytes.Contains(append([]byte{0}, environment...), own) && maker.Match(line)
	})
}

// maker leaves out a compiler, and what watches over a container for as long as that runs.
var maker = regexp.MustCompile(`^([^\x00]*/)?(podman|docker|sh)\x00|^[^\x00]*\x00internal-`)
