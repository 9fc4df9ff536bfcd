package command

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Child is a copy of this program that runs one hidden subcommand.
type Child struct {
	// Done is closed once the child has exited; Err is valid from then on.
	Done   <-chan struct{}
	Err    error
	Output *Tail

	process  *os.Process
	lifeline io.Closer
}

// StartSelf starts this program again with args, in a process group of its own.
// The child's standard input stays open until Release or this process's death,
// which lets it notice both.
func StartSelf(args, env []string, onLine func(string)) (*Child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding this program: %w", err)
	}
	done := make(chan struct{})
	child := &Child{Done: done, Output: &Tail{OnLine: onLine}}
	cmd := exec.Command(self, args...) //nolint:noctx // Release and Kill end it.
	if runtime.GOOS == "linux" {
		cmd.Path = "/proc/self/exe" // the file may have been rebuilt since this run began
	}
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = child.Output, child.Output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = stopGrace
	if child.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, Failure(cmd.Args, err, "")
	}
	child.process = cmd.Process
	go func() {
		child.Err = cmd.Wait()
		close(done)
	}()
	return child, nil
}

// Release asks the child to finish, by closing its standard input.
func (c *Child) Release() { _ = c.lifeline.Close() }

// Kill ends the child and waits for it. Programs that it started run on.
func (c *Child) Kill() {
	_ = c.process.Kill()
	<-c.Done
}

// KillGroup ends the child and the programs that it started.
func (c *Child) KillGroup() {
	_ = syscall.Kill(-c.process.Pid, syscall.SIGKILL)
	<-c.Done
}

// GroupAlive reports whether any program that the child started still runs.
func (c *Child) GroupAlive() bool { return syscall.Kill(-c.process.Pid, 0) == nil }

// Released is for use in the child: it is closed when the parent calls Release or dies.
func Released() <-chan struct{} {
	released := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(released)
	}()
	return released
}
