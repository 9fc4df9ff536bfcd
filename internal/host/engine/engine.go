// Package engine drives Docker or Podman through its command line, as kind does.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// The engines.
const (
	Docker = "docker"
	Podman = "podman"
)

// answerWithin bounds the first question to an engine, whose daemon may be stuck.
const answerWithin = 30 * time.Second

// Engine is a container engine that answered.
type Engine struct {
	Name, Version string
	// ID tells one Docker daemon from another. Podman has none.
	ID string
	// These describe the machine that containers run on. Memory is its total, in bytes.
	Arch, Kernel, CgroupMode string
	CPUs                     int
	Memory                   int64
	Rootless                 bool
	// Elsewhere is set if that is a virtual machine, another host or another container. Our files say nothing of it.
	Elsewhere bool
	// Host is where we reach the ports that the engine publishes. It is empty if they appear on our own loopback.
	Host string
	// StorageDir is where images and volumes go.
	StorageDir string
	// Env must be in the environment of every call of the engine.
	Env         []string
	Adjustments []reports.Adjustment
}

// Preferred returns the engine that HARUSPEX_ENGINE names, or "" when either will do.
func Preferred() (string, error) {
	name := os.Getenv("HARUSPEX_ENGINE")
	if name != "" && name != Docker && name != Podman {
		return "", fmt.Errorf("HARUSPEX_ENGINE is %q; it must be docker or podman", name)
	}
	return name, nil
}

// Detect returns the named engine or, with no name, the first of Docker and Podman that answers.
func Detect(ctx context.Context, name string) (*Engine, error) {
	names := []string{Docker, Podman}
	if name != "" {
		names = []string{name}
	}
	var findings []string
	for _, name := range names {
		engine, err := open(ctx, name)
		if err == nil {
			return engine, nil
		}
		findings = append(findings, name+" "+err.Error())
	}
	return nil, fmt.Errorf("no container engine: %s", strings.Join(findings, "; "))
}

func open(ctx context.Context, name string) (*Engine, error) {
	if _, err := exec.LookPath(name); err != nil {
		return nil, errors.New("is not installed")
	}
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(answerWithin))
	defer cancel()
	engine := &Engine{Name: name}
	describe := engine.describeDocker
	if name == Podman {
		describe = engine.describePodman
	}
	if err := describe(ctx); err != nil {
		lines := strings.Split(err.Error(), "\n")
		return nil, fmt.Errorf("does not answer (%s)", lines[len(lines)-1])
	}
	return engine, nil
}

// Command returns a call of the engine.
func (e *Engine) Command(args ...string) command.Command {
	return command.Command{Args: append([]string{e.Name}, args...), Env: e.Env}
}

// Run calls the engine and returns its output.
func (e *Engine) Run(ctx context.Context, args ...string) (string, error) {
	return e.Command(args...).Run(ctx)
}

// List calls the engine and returns the words of its output.
func (e *Engine) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := e.Run(ctx, args...)
	return strings.Fields(out), err
}

// ImageID returns the id of an image that the engine has.
func (e *Engine) ImageID(ctx context.Context, reference string) (id string, found bool) {
	id, err := e.Run(ctx, "image", "inspect", "--format", "{{.Id}}", reference)
	return "sha256:" + strings.TrimPrefix(id, "sha256:"), err == nil
}

func (e *Engine) String() string { return e.Name + " " + e.Version }
