// Package perf is the method of every measured claim: arms take turns, each round gives one
// ratio, and a verdict compares a confidence interval for the median ratio with a threshold.
// docs/measurements.md gives the reasons.
package perf

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"golang.org/x/perf/benchmath"
)

// Confidence is the level of every interval.
const Confidence = 0.95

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
func (s Series) Interval() Interval {
	if len(s.Samples) == 0 {
		return Interval{Low: math.Inf(-1), Median: math.NaN(), High: math.Inf(1)}
	}
	sample := benchmath.NewSample(slices.Clone(s.Samples), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, Confidence)
	return Interval{Low: summary.Lo, Median: summary.Center, High: summary.Hi}
}

func (i Interval) String() string {
	return fmt.Sprintf("%s (%s to %s)", Figure(i.Median), Figure(i.Low), Figure(i.High))
}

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
func Figure(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // it has just been formatted
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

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
	var ratios Series
	if len(c.Numerator.Samples) != len(c.Denominator.Samples) || c.Numerator.Unit != c.Denominator.Unit {
		return ratios.Interval()
	}
	for round, above := range c.Numerator.Samples {
		above, below := max(above, c.Resolution), max(c.Denominator.Samples[round], c.Resolution)
		if !(above > 0 && below > 0) {
			return Series{}.Interval()
		}
		ratios.Samples = append(ratios.Samples, above/below)
	}
	return ratios.Interval()
}

func (c Comparison) String() string {
	return fmt.Sprintf("%s %s against %s %s, ratio %s", c.Numerator.Name, c.Numerator, c.Denominator.Name, c.Denominator, c.Ratio())
}
