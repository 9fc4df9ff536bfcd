package streaming

import (
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

const (
	// heapResolution is how far, in MiB, an idle server's live heap wanders between two readings.
	heapResolution = 2
	// largeSaving is the least factor by which a claim says that memory or traffic falls.
	largeSaving = 20
	// sameArm is the factor within which an arm must agree with itself.
	sameArm = 1.5
)

// saving is a costly way to read a list, measured against a cheap way or against itself.
type saving struct {
	Size       size            `json:"size"`
	BufferedBy buffering       `json:"bufferedBy,omitempty"`
	Cost       perf.Comparison `json:"cost"`
	// Costly and Cheap are what the two ways' replies decoded to.
	Costly meter.Contents `json:"costly"`
	Cheap  meter.Contents `json:"cheap"`
}

// measure completes a saving twice: the trial is costly against cheap, and the control is costly against itself.
func (s saving) measure(plan perf.Plan, costly, cheap perf.Arm) claim.Arms[saving] {
	series := plan.Interleave(costly, cheap, costly.Again())
	s.Cost.Numerator = series[0]
	arms := claim.Arms[saving]{Trial: s, Control: s}
	arms.Trial.Cost.Denominator, arms.Control.Cost.Denominator, arms.Control.Cheap = series[1], series[2], s.Costly
	return arms
}

func (s saving) finding() string { return s.Cost.String() }

// beLargeEnough keeps a list that is too small to show the factor from refuting it.
func beLargeEnough(factor float64) types.GomegaMatcher {
	return And(
		Show("a reply with every object", func(s saving) bool {
			return s.Costly.Items == s.Size.Objects && s.Costly.SHA256 != ""
		}),
		HaveField("Cost", Show(
			fmt.Sprintf("a cost of at least %g times the resolution; raise --list-objects", factor),
			func(c perf.Comparison) bool { return c.Numerator.Interval().Low >= factor*c.Resolution },
		)),
	)
}

func saveNothing() types.GomegaMatcher { return HaveField("Cost", perf.NoEffect(sameArm)) }

func saveAtLeast(factor float64) types.GomegaMatcher {
	return And(
		Show("the same items from both", func(s saving) bool { return s.Cheap == s.Costly }),
		HaveField("Cost", perf.RatioAtLeast(factor)),
	)
}

func joinFindings[E any](finding func(E) string) func([]E) string {
	return func(parts []E) string {
		var findings []string
		for _, part := range parts {
			findings = append(findings, finding(part))
		}
		return strings.Join(findings, "; ")
	}
}
