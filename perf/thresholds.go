package perf

import (
	"fmt"
	"math"

	"github.com/onsi/gomega/types"
)

// RatioAtLeast matches a Comparison whose whole interval is at or above low, and fails on one that is wholly below.
// One that straddles it is an error, so the claim is inconclusive.
func RatioAtLeast(low float64) types.GomegaMatcher {
	return band{low, math.Inf(1), "a ratio of at least " + Figure(low)}
}

// RatioAtMost is like RatioAtLeast.
func RatioAtMost(high float64) types.GomegaMatcher {
	return band{0, high, "a ratio of at most " + Figure(high)}
}

// NoEffect matches an arm's comparison with itself, if the whole interval is within a factor of 1.
// Asking only that it contain 1 would fail one sound run in twenty, and pass any run that is noisy enough.
func NoEffect(factor float64) types.GomegaMatcher {
	return band{1 / factor, factor, "a ratio within a factor of " + Figure(factor) + " of 1"}
}

type band struct {
	low, high float64
	wanted    string
}

func (b band) Match(actual any) (bool, error) {
	comparison, ok := actual.(Comparison)
	if !ok {
		return false, fmt.Errorf("a %T is not a comparison", actual)
	}
	switch ratio := comparison.Ratio(); {
	case math.IsInf(ratio.Low, 0) || math.IsInf(ratio.High, 0):
		return false, fmt.Errorf("an interval takes %d rounds with a positive sample of each arm", MinRounds)
	case b.low <= ratio.Low && ratio.High <= b.high:
		return true, nil
	case ratio.High < b.low || b.high < ratio.Low:
		return false, nil
	default:
		return false, fmt.Errorf("the interval straddles the threshold: %s", b.FailureMessage(actual))
	}
}

func (b band) FailureMessage(actual any) string {
	return fmt.Sprintf("expected %s, but saw %s", b.wanted, actual)
}

func (b band) NegatedFailureMessage(actual any) string {
	return fmt.Sprintf("expected anything but %s, but saw %s", b.wanted, actual)
}
