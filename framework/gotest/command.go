package gotest

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/haruspex/haruspex/framework/cli"
	"github.com/haruspex/haruspex/reports"
)

// commandVariable is set for a copy of the test binary that is to be the haruspex command. Its workers inherit it.
const commandVariable = "HARUSPEX_GOTEST_COMMAND"

// initialized keeps Run from starting a copy that would run the tests again.
var initialized bool

// Init must be the first call in TestMain. In a copy of the test binary that Run has started, it is the haruspex
// command and does not return. An init function is too early, since the claims may not be registered yet.
func Init() {
	if os.Getenv(commandVariable) != "" {
		cli.Main()
	}
	initialized = true
}

// cleanUpWithin is what the command gets before `go test` panics, which would leave it running on the cluster.
const cleanUpWithin = 30 * time.Second

func beforeTimeout(tb testing.TB) (context.Context, context.CancelFunc) {
	tb.Helper()
	if test, ok := tb.(*testing.T); ok {
		if deadline, has := test.Deadline(); has {
			return context.WithDeadline(tb.Context(), deadline.Add(-min(cleanUpWithin, time.Until(deadline)/2)))
		}
	}
	return context.WithCancel(tb.Context())
}

// runCommand returns the report, if one was written, and the command's failure, if it did not exit with 0.
func runCommand(tb testing.TB, id string, flags []string) (*reports.Report, error) {
	tb.Helper()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	out, err := os.MkdirTemp(tb.ArtifactDir(), "report-")
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"run", "--focus", "^" + regexp.QuoteMeta(id) + "$", "--out", out}, flags)
	ctx, cancel := beforeTimeout(tb)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(os.Environ(), commandVariable+"=1")
	cmd.Stdout = tb.Output()
	cmd.Stderr = cmd.Stdout
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets it clean up
	failure := cmd.Run()
	report, _, err := reports.Read(out)
	if err != nil && failure == nil {
		return nil, err
	}
	return report, failure
}
