// Package trace records where a run's time went, in the Trace Event Format that Perfetto and Chrome open.
package trace

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

// Trace is safe for concurrent use.
type Trace struct {
	began time.Time

	mu    sync.Mutex
	spans []*Span
}

// Span is one task. Its stages follow each other.
type Span struct {
	trace      *Trace
	name       string
	start, end time.Time
	stages     []stage
}

type stage struct {
	name  string
	start time.Time
}

// New starts the trace's clock.
func New() *Trace { return &Trace{began: time.Now()} }

// Start begins a span.
func (t *Trace) Start(name string) *Span {
	t.mu.Lock()
	defer t.mu.Unlock()
	span := &Span{trace: t, name: name, start: time.Now()}
	t.spans = append(t.spans, span)
	return span
}

// Stage ends the span's current stage, if it has one, and begins another.
func (s *Span) Stage(name string) {
	s.trace.mu.Lock()
	defer s.trace.mu.Unlock()
	s.stages = append(s.stages, stage{name, time.Now()})
}

// End ends the span and its last stage.
func (s *Span) End() {
	s.trace.mu.Lock()
	defer s.trace.mu.Unlock()
	s.end = time.Now()
}

// event is a "complete" event. Its times are in microseconds.
type event struct {
	Name     string `json:"name"`
	Phase    string `json:"ph"`
	Start    int64  `json:"ts"`
	Duration int64  `json:"dur"`
	Process  int    `json:"pid"`
	Row      int    `json:"tid"`
}

// Write puts each span in the first row that is free, and its name through show. One that has not ended ends now.
func (t *Trace) Write(out io.Writer, show func(string) string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	events := []event{}
	var busyUntil []time.Time
	add := func(name string, row int, start, end time.Time) {
		from, until := start.Sub(t.began).Microseconds(), end.Sub(t.began).Microseconds()
		events = append(events, event{show(name), "X", from, until - from, 1, row + 1})
	}
	for _, span := range t.spans {
		end := span.end
		if end.IsZero() {
			end = time.Now()
		}
		row := slices.IndexFunc(busyUntil, func(until time.Time) bool { return !until.After(span.start) })
		if row < 0 {
			row, busyUntil = len(busyUntil), append(busyUntil, end)
		}
		busyUntil[row] = end
		add(span.name, row, span.start, end)
		for i, stage := range span.stages {
			until := end
			if i+1 < len(span.stages) {
				until = span.stages[i+1].start
			}
			add(stage.name, row, stage.start, until)
		}
	}
	return json.NewEncoder(out).Encode(struct {
		Events []event `json:"traceEvents"`
	}{events})
}

// IsReplaceable reports whether a file is empty, or is a trace.
func IsReplaceable(path string) bool {
	const opening = `{"traceEvents"`
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	first, err := io.ReadAll(io.LimitReader(file, int64(len(opening))))
	return err == nil && (len(first) == 0 || string(first) == opening)
}
