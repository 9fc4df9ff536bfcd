package reports

import (
	"fmt"
	"strings"
)

// Upstream is what became of Kubernetes' own e2e specs.
// They have no controls, so they are no claims and decide nothing.
type Upstream struct {
	// Version is that of the module which the specs were built from.
	Version string `json:"version,omitempty"`
	// Error says why some or all of them did not run.
	Error  string         `json:"error,omitempty"`
	Images []Image        `json:"images,omitempty"`
	Specs  []UpstreamSpec `json:"specs,omitempty"`
}

// SpecOutcome is worded unlike a Verdict, so that neither is taken for the other.
type SpecOutcome string

// The outcomes.
const (
	SpecPassed  SpecOutcome = "passed"
	SpecFailed  SpecOutcome = "failed"
	SpecSkipped SpecOutcome = "skipped"
)

// UpstreamSpec is one of those specs.
type UpstreamSpec struct {
	Feature         string      `json:"feature"`
	Name            string      `json:"name"`
	Outcome         SpecOutcome `json:"outcome"`
	Reason          string      `json:"reason,omitempty"`
	DurationSeconds float64     `json:"durationSeconds"`
}

// Count returns how many specs had the outcome.
func (u *Upstream) Count(outcome SpecOutcome) (count int) {
	for _, spec := range u.Specs {
		if spec.Outcome == outcome {
			count++
		}
	}
	return count
}

// Tally counts the outcomes: "21 passed, 1 skipped".
func (u *Upstream) Tally() string {
	parts := []string{fmt.Sprintf("%d passed", u.Count(SpecPassed))}
	for _, outcome := range []SpecOutcome{SpecFailed, SpecSkipped} {
		if count := u.Count(outcome); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	return strings.Join(parts, ", ")
}

func (u *Upstream) caveat() string {
	switch {
	case u == nil:
		return ""
	case u.Error != "":
		return "Kubernetes' own specs did not all run (" + u.Tally() + "): " + u.Error
	case u.Count(SpecFailed) > 0:
		return "Some of Kubernetes' own specs failed (" + u.Tally() + "). They do not affect the result."
	default:
		return ""
	}
}
