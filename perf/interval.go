// Package perf is the method of every measured claim: arms take turns, each round gives one
// ratio, and a verdict compares a confidence interval for the median ratio with a threshold.
// docs/measurements.md gives the reasons.
package perf

import (
	"fmt"
	"math"
	"slices"

	"github.com/haruspex/haruspex/internal/median"
)

// Confidence is the level of every interval.
const Confidence = median.Confidence

// Series is what one arm measured, a sample for each round in the order of the rounds.
type Series struct {
	Name    string    `json:"name"`
	Unit    string    `json:"unit"`
	Samples []float64 `json:"samples"`
}

// Interval is a median and the range in which the true median lies, at the level Confidence.
// With fewer than MinRounds samples, that range has no ends.
type Interval struct{ Low, Median, High float64 }

// Interval assumes nothing about how the samples are distributed.
func (s Series) Interval() Interval { return Interval(median.Of(s.Samples)) }

func (i Interval) String() string { return median.Interval(i).String() }

// String gives the median.
func (s Series) String() string { return Figure(s.Interval().Median) + " " + s.Unit }

// Percentile is by nearest rank. With no sample it is NaN.
func (s Series) Percentile(percent int) float64 {
	if len(s.Samples) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(s.Samples))[(len(s.Samples)*percent+99)/100-1]
}

// Figure rounds a number to three digits, with no exponent.
func Figure(value float64) string { return median.Figure(value) }

// Comparison is two arms of the same rounds. It is fit to be evidence.
type Comparison struct {
	Numerator   Series `json:"numerator"`
	Denominator Series `json:"denominator"`
	// Resolution is the least value that can be told from zero. A smaller sample counts as that much.
	Resolution float64 `json:"resolution,omitempty"`
}

// Ratio is the interval of the ratios within each round, so whatever slows a whole round cancels out.
// It has no ends if the arms do not pair up, or a sample is not positive.
func (c Comparison) Ratio() Interval {
	if c.Numerator.Unit != c.Denominator.Unit {
		return Series{}.Interval()
	}
	return Interval(median.OfRatios(c.Numerator.Samples, c.Denominator.Samples, c.Resolution))
}

func (c Comparison) String() string {
	return fmt.Sprintf("%s %s against %s %s, ratio %s",
		c.Numerator.Name, c.Numerator, c.Denominator.Name, c.Denominator, c.Ratio())
}
