package chaos

import (
	"context"
	"encoding/json"
	"math"
	"path"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/wire"
	"github.com/haruspex/haruspex/reports"
)

// Event is something that was seen, in seconds from the start of the story.
type Event struct {
	At   float64 `json:"at"`
	What string  `json:"what"`
	// Until and Times are set if the same was seen again and again.
	Until float64 `json:"until,omitempty"`
	Times int     `json:"times,omitempty"`
}

// Timeline is the faults and the observations of one arm, on one clock. It is fit to be evidence.
type Timeline struct {
	Faults []reports.Fault `json:"faults"`
	Events []Event         `json:"events"`
}

// Log collects events. It is safe for concurrent use.
type Log struct {
	story  *Story
	mu     sync.Mutex
	events []Event
}

// NewLog returns an empty one on the story's clock.
func (s *Story) NewLog() *Log { return &Log{story: s} }

// Add notes what was seen at a moment. A repeat only lengthens the event before it.
func (g *Log) Add(moment time.Time, what string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := g.story.Seconds(moment)
	if last := len(g.events) - 1; last >= 0 && g.events[last].What == what {
		g.events[last].Until, g.events[last].Times = at, g.events[last].Times+1
		return
	}
	g.events = append(g.events, Event{At: at, What: what, Until: at, Times: 1})
}

// Timeline is the story's, with these events.
func (g *Log) Timeline() Timeline {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.story.Timeline(slices.Clone(g.events)...)
}

// Watch calls look at once and then by the clock, in this process, and logs what it says until stop is called.
// A call that hangs does not hold up the next, so look must be safe for concurrent use.
// It must turn its errors into words, since they are expected.
func (s *Story) Watch(ctx context.Context, every time.Duration, look func(context.Context) string) (stop func() *Log) {
	stopLooking := lookByTheClock(ctx, every, look)
	return func() *Log {
		g := s.NewLog()
		for _, seen := range stopLooking() {
			g.Add(seen.at, seen.what)
		}
		return g
	}
}

// Repeating makes a pod ask itself one request ten times a second, and keep the replies in a volume.
// It needs no exec until they are read.
func Repeating[R any](request probe.Request[R]) pod.Option {
	return func(p *corev1.Pod) {
		pod.Mode(wire.Repeat)(p)
		pod.EmptyDir(path.Base(wire.RecordDir))(p)
		pod.Env(wire.RepeatVariable, lab.Arguments(request)[1])(p)
	}
}

// Recorded logs what a Repeating pod has seen since the story began, in describe's words.
func Recorded[R any](ctx context.Context, s *Story, from *lab.Pod, describe func(R) string) *Log {
	g := s.NewLog()
	for _, sample := range probe.Ask(ctx, from, wire.ReadRecord{}) {
		if sample.At.Before(s.faults.Started()) {
			continue
		}
		var reply R
		if sample.Error != "" {
			lab.Abandon("the probe in %s could not try: %s", from.Name, sample.Error)
		}
		lab.Check(json.Unmarshal(sample.Reply, &reply), "decoding a recorded reply")
		g.Add(sample.At, describe(reply))
	}
	return g
}

// Between returns the events that were seen at some time in a span.
func (t Timeline) Between(from, to float64) []Event {
	return slices.DeleteFunc(slices.Clone(t.Events), func(e Event) bool { return max(e.At, e.Until) < from || e.At > to })
}

// Saw reports whether something was seen in a span.
func (t Timeline) Saw(what string, from, to float64) bool {
	return slices.ContainsFunc(t.Between(from, to), func(e Event) bool { return e.What == what })
}

// Lasted returns how many seconds something was seen for, each time until the next event, and how often.
func (t Timeline) Lasted(what string) (seconds float64, times int) {
	for i, e := range t.Events {
		if e.What != what {
			continue
		}
		times += e.Times
		if i+1 < len(t.Events) {
			e.Until = t.Events[i+1].At
		}
		seconds += e.Until - e.At
	}
	return math.Round(10*seconds) / 10, times
}

// Spans reports whether the events begin before the first fault and go on until the last has healed,
// to within a second.
func (t Timeline) Spans() bool {
	return len(t.Faults) > 0 && len(t.Events) > 0 &&
		t.Events[0].At <= t.Faults[0].StruckAt && t.Events[len(t.Events)-1].Until+1 >= t.Faults[len(t.Faults)-1].RecoveredAt
}
