// Package command runs other programs so that they can be cancelled, and so
// that a failure prints in a form that can be pasted into a shell.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// stopGrace is how long a cancelled program has to clean up after itself.
const stopGrace = 15 * time.Second

// Command is one run of a program.
type Command struct {
	Args  []string
	Dir   string
	Env   []string // added to this process's environment
	Stdin io.Reader
	// OnStderr receives each line of standard error as it is written.
	OnStderr func(line string)
	// Chatter, if set, matches lines that tell of progress. They would push the cause of a failure out of its error.
	Chatter *regexp.Regexp
}

// New returns a command with no settings beyond its arguments.
func New(args ...string) Command { return Command{Args: args} }

// Run waits for the command and returns its trimmed standard output.
//
// The command gets a process group of its own: Ctrl-C on the terminal must not
// reach the commands that clean up after it.
func (c Command) Run(ctx context.Context) (string, error) {
	var stdout bytes.Buffer
	stderr := &Tail{OnLine: c.OnStderr, Chatter: c.Chatter}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env = c.Dir, append(os.Environ(), c.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, &stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return "", Failure(c.Args, err, stderr.String())
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Failure describes a failed command. A full disk keeps its identity across
// the process boundary, so callers can test for it with errors.Is.
func Failure(args []string, err error, output string) error {
	if strings.Contains(strings.ToLower(output), syscall.ENOSPC.Error()) {
		err = syscall.ENOSPC
	}
	if output == "" {
		return fmt.Errorf("`%s` failed: %w", Quote(args...), err)
	}
	return fmt.Errorf("`%s` failed: %w\n%s", Quote(args...), err, output)
}

// Quote joins arguments so that a POSIX shell reads them back unchanged.
func Quote(args ...string) string { return shellescape.QuoteCommand(args) }
