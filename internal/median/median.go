// Package median sums up samples as a median with a confidence interval, for claims, plots and diffs alike.
package median

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"golang.org/x/perf/benchmath"
)

// Confidence is the level of every interval.
const Confidence = 0.95

// Interval is a median and the range in which the true median lies. With too few samples, that range has no ends.
type Interval struct{ Low, Median, High float64 }

// Of assumes nothing about how the samples are distributed.
func Of(samples []float64) Interval {
	if len(samples) == 0 {
		return Interval{Low: math.Inf(-1), Median: math.NaN(), High: math.Inf(1)}
	}
	sample := benchmath.NewSample(slices.Clone(samples), &benchmath.DefaultThresholds)
	summary := benchmath.AssumeNothing.Summary(sample, Confidence)
	return Interval{Low: summary.Lo, Median: summary.Center, High: summary.Hi}
}

// OfRatios divides within each round. A sample below resolution counts as that much.
// The interval has no ends if the rounds do not pair up, or a sample is not positive.
func OfRatios(numerators, denominators []float64, resolution float64) Interval {
	if len(numerators) != len(denominators) {
		return Of(nil)
	}
	var ratios []float64
	for round, above := range numerators {
		above, below := max(above, resolution), max(denominators[round], resolution)
		if !(above > 0 && below > 0) {
			return Of(nil)
		}
		ratios = append(ratios, above/below)
	}
	return Of(ratios)
}

// IsApartFrom reports whether two intervals share no value.
func (i Interval) IsApartFrom(other Interval) bool { return i.High < other.Low || other.High < i.Low }

func (i Interval) String() string {
	return fmt.Sprintf("%s (%s to %s)", Figure(i.Median), Figure(i.Low), Figure(i.High))
}

// Figure rounds a number to three digits, with no exponent.
func Figure(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // it has just been formatted
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
