package run

import (
	"bufio"
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// pauses are those of --pause-on-failure. Claims that fail together take turns.
type pauses struct {
	turn    sync.Mutex
	waiting atomic.Int32
}

// isPaused keeps new claims from starting, since what a failed one has left could disturb them.
func (p *pauses) isPaused() bool { return p.waiting.Load() > 0 }

// awaitEnd returns once the pause that is under way has ended.
func (p *pauses) awaitEnd() {
	p.turn.Lock()
	defer p.turn.Unlock()
}

// hold says how to look at a failed claim's objects, and returns when the user is done.
func (p *pauses) hold(ctx context.Context, r *Runner, c *catalog.Claim, s session.Session, seen worker.Observation) {
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	p.turn.Lock()
	defer p.turn.Unlock()
	if ctx.Err() != nil {
		return
	}
	entry := r.judgeOne(c, seen).entry
	r.printHeading(entry)
	r.printFailure(entry)
	r.Display.Labelled(progress.Yellow, "paused", "the objects of "+c.ID+" are kept. To look at them:")
	for _, line := range inspectCommands(s, seen.Namespaces) {
		r.Display.Printf("  %s", r.redactor.Text(line))
	}
	dropEarlierLines()
	r.Display.Printf("  Press Enter to remove them and go on, or Ctrl-C to remove them and end the run.")
	select {
	case <-typedLines():
	case <-ctx.Done():
	}
}

// typedLines has one value for each line of the standard input. After its end, only a signal ends a pause.
var typedLines = sync.OnceValue(func() <-chan struct{} {
	lines := make(chan struct{})
	go func() {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- struct{}{}
		}
	}()
	return lines
})

// dropEarlierLines keeps a key that was pressed before the pause from ending it. A script's lines all count.
func dropEarlierLines() {
	for term.IsTerminal(int(os.Stdin.Fd())) {
		select {
		case <-typedLines():
		case <-time.After(100 * time.Millisecond):
			return
		}
	}
}

func inspectCommands(s session.Session, namespaces []string) (lines []string) {
	kubectl := []string{"kubectl"}
	switch {
	case s.Existing == nil:
		kubectl = append(kubectl, "--kubeconfig", s.Kind.Kubeconfig)
	case s.Existing.Kubeconfig != "":
		kubectl = append(kubectl, "--kubeconfig", s.Existing.Kubeconfig, "--context", s.Existing.Context)
	}
	for _, namespace := range namespaces {
		for _, words := range [][]string{{"get", "all,events"}, {"describe", "pods"}} {
			lines = append(lines, command.Quote(slices.Concat(kubectl, []string{"-n", namespace}, words)...))
		}
	}
	return lines
}
