package command

import (
	"regexp"
	"strings"
	"sync"
)

const (
	tailLines     = 20
	maxLineLength = 2000
)

// Tail is a writer that keeps the last lines written to it.
type Tail struct {
	// OnLine receives every complete line.
	OnLine func(line string)
	// Chatter, if set, matches lines that are not kept.
	Chatter *regexp.Regexp

	mu      sync.Mutex
	lines   []string
	partial []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range p {
		switch {
		case b == '\n':
			t.endLine()
		case len(t.partial) < maxLineLength:
			t.partial = append(t.partial, b)
		}
	}
	return len(p), nil
}

func (t *Tail) endLine() {
	line := string(t.partial)
	t.partial = t.partial[:0]
	if t.Chatter == nil || !t.Chatter.MatchString(line) {
		t.lines = append(t.lines, line)
	}
	if len(t.lines) > tailLines {
		t.lines = t.lines[1:]
	}
	if t.OnLine != nil {
		t.OnLine(line)
	}
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.Join(t.lines, "\n") + "\n" + string(t.partial))
}
