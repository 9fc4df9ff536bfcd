// Package nodefault runs fixtures/faults/fault.sh in a node. It goes through the container engine, and so needs
// neither the API server, the kubelet nor containerd.
package nodefault

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/session"
)

// Shell reaches the nodes of one run.
type Shell struct {
	Engine *engine.Engine
	RunID  string
}

// Settings say what a fault is aimed at.
type Settings struct {
	Kind string
	// Expires is when the node undoes it by itself.
	Expires time.Duration
	// A process is a systemd Unit's, or that of a Pod's Container.
	Unit, Namespace, Pod, Container string
	// Peers are the addresses and ranges that a network fault is towards. Peer answers on Port.
	Peers []string
	Peer  string
	Port  int
}

// Step is an argument of the script.
type Step string

// The steps, in their order.
const (
	Available Step = "available"
	Prepare   Step = "prepare"
	Act       Step = "act"
	Landed    Step = "landed"
	Undo      Step = "undo"
	Healed    Step = "healed"
)

// Script is one fault, written down in a node.
type Script struct {
	shell     Shell
	node, dir string
}

func (s Shell) dir() string { return path.Join(probe.NodeRoot, s.RunID+"-faults") }

// Run runs a shell script in a node.
func (s Shell) Run(ctx context.Context, node string, stdin io.Reader, script string, args ...string) (string, error) {
	bash := []string{"exec", "--interactive", node, "bash", "-ec", script, "haruspex"}
	call := s.Engine.Command(append(bash, args...)...)
	var last string
	call.Stdin, call.OnStderr = stdin, func(line string) { last = cmp.Or(line, last) }
	printed, err := call.Run(ctx)
	if err != nil && last != "" && ctx.Err() == nil {
		err = errors.New(last)
	}
	return printed, err
}

// Write puts a fault, and with it its undo, into a node. It does nothing else.
func (s Shell) Write(ctx context.Context, node string, settings Settings) (Script, error) {
	id := session.NewID()
	script := Script{s, node, path.Join(s.dir(), id)}
	text, err := fs.ReadFile(fixtures.Files(), "faults/fault.sh")
	if err != nil {
		return script, err
	}
	const format = "ID=%s KIND=%s EXPIRES=%d UNIT=%s NAMESPACE=%s POD=%s CONTAINER=%s PEERS=%s PEER=%s PORT=%d"
	assignments := fmt.Sprintf(format, id, settings.Kind, int(settings.Expires.Seconds()), command.Quote(settings.Unit),
		command.Quote(settings.Namespace), command.Quote(settings.Pod), command.Quote(settings.Container),
		command.Quote(strings.Join(settings.Peers, " ")), command.Quote(settings.Peer), settings.Port)
	_, err = s.Run(ctx, node, bytes.NewReader(text),
		`mkdir -p "$1"; cd "$1"; echo "$2" >settings; cat >new; mv new fault.sh`, script.dir, assignments)
	return script, err
}

// Do runs one step, and returns what it printed.
func (s Script) Do(ctx context.Context, step Step) (string, error) {
	return s.shell.Run(ctx, s.node, nil, `bash "$1/fault.sh" "$2"`, s.dir, string(step))
}

// Remove undoes the fault, and only then removes its files.
func (s Script) Remove(ctx context.Context) error {
	undo := `[ ! -e "$1/fault.sh" ] || bash "$1/fault.sh" undo; rm -rf "$1"; rmdir "$2" "$3" 2>/dev/null || true`
	_, err := s.shell.Run(ctx, s.node, nil, undo, s.dir, s.shell.dir(), probe.NodeRoot)
	return err
}

// SetDuds makes every fault of the run in a node do nothing, or ends that.
func (s Shell) SetDuds(ctx context.Context, node string, duds bool) error {
	script := `rm -f "$1/duds"; rmdir "$1" "$2" 2>/dev/null || true`
	if duds {
		script = `mkdir -p "$1"; touch "$1/duds"`
	}
	_, err := s.Run(ctx, node, nil, script, s.dir(), probe.NodeRoot)
	return err
}

// HasDuds reports what SetDuds has set.
func (s Shell) HasDuds(ctx context.Context, node string) (bool, error) {
	printed, err := s.Run(ctx, node, nil, `[ ! -e "$1/duds" ] || echo yes`, s.dir())
	return printed != "", err
}

// Leftovers names the run's faults and folders in a node.
func (s Shell) Leftovers(ctx context.Context, node string) ([]string, error) {
	printed, err := s.Run(ctx, node, nil, `shopt -s nullglob
for settings in "$1"/*/settings; do (. "$settings"; echo "the fault $KIND"); done
for dir in "$1" "$2"; do [ ! -e "$dir" ] || echo "the folder $dir"; done`, s.dir(), path.Join(probe.NodeRoot, s.RunID))
	return strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' }), err
}

// Clear undoes all of the run's faults in a node, and removes its folders.
func (s Shell) Clear(ctx context.Context, node string) error {
	_, err := s.Run(ctx, node, nil, `shopt -s nullglob
for fault in "$1"/*/fault.sh; do bash "$fault" undo; done
rm -rf "$1" "$2"; rmdir "$3" 2>/dev/null || true`, s.dir(), path.Join(probe.NodeRoot, s.RunID), probe.NodeRoot)
	return err
}
