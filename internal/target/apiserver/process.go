package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/haruspex/haruspex/internal/host/command"
)

// chatter is klog's information, and the frames of a stack trace. They would push a failure's cause out of the log.
var chatter = regexp.MustCompile(`^(I\d{4} |\t|goroutine \d+ |created by |\S+\(.*\)$|$)`)

var errCannotRun = errors.New("cannot be run")

// process is etcd or kube-apiserver.
type process struct {
	name string
	log  command.Tail
	// done is closed once it has exited.
	done chan struct{}
}

// exited is the end of a process.
type exited struct {
	process *process
	// status is such as "exit status 1" or "signal: killed".
	status string
}

func (e *exited) Error() string { return fmt.Sprintf("%s ended (%s)", e.process.name, e.status) }

// startProcess runs a program in dir. It is killed when ctx ends, and when this process dies.
func startProcess(ctx context.Context, dir, program string, flags []string, onExit func(*exited)) (*process, error) {
	p := &process{name: filepath.Base(program), log: command.Tail{Chatter: chatter}, done: make(chan struct{})}
	cmd := exec.CommandContext(ctx, program, flags...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, environment, diesWithParent()
	cmd.Stdout, cmd.Stderr = &p.log, &p.log
	started := make(chan error)
	go func() {
		// To the kernel, the parent is the thread that started the child. So this one must last as long.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ProcessState has the outcome
			onExit(&exited{process: p, status: cmd.ProcessState.String()})
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("%s %w: %w", p.name, errCannotRun, err)
	}
	return p, nil
}

func (p *process) withLog(err error) error {
	log := p.log.String()
	if log == "" {
		return err
	}
	return fmt.Errorf("%w\nthe last lines of %s's log:\n%s", err, p.name, log)
}
