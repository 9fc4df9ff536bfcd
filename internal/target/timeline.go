package target

import (
	"time"

	"github.com/haruspex/haruspex/reports"
)

// Timeline is the time that each phase of a run took.
type Timeline []reports.Phase

// Start begins a phase, and returns what ends it.
func (t *Timeline) Start(name string) (end func()) {
	started := time.Now()
	return func() {
		*t = append(*t, reports.Phase{Name: name, DurationSeconds: time.Since(started).Round(time.Millisecond).Seconds()})
	}
}
