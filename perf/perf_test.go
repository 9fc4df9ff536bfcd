package perf

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// noisy has the given median, a long tail, and now and then a stall.
func noisy(random *rand.Rand, median float64, rounds int) Series {
	series := Series{Unit: "ms"}
	for range rounds {
		spread := 0.2
		if random.IntN(10) == 0 {
			spread = 3
		}
		series.Samples = append(series.Samples, median*math.Exp(spread*random.NormFloat64()))
	}
	return series
}

func constant(values ...float64) Series { return Series{Unit: "ms", Samples: values} }

func over(numerator ...float64) Comparison {
	return Comparison{
		Numerator:   constant(numerator...),
		Denominator: constant(slices.Repeat([]float64{1}, len(numerator))...),
	}
}

func TestIntervalsCoverTheTrueRatio(t *testing.T) {
	const trials = 2000
	for _, rounds := range []int{MinRounds, 9, 15, 40} {
		random, covered := seeded(uint64(rounds)), 0
		for range trials {
			ratio := Comparison{Numerator: noisy(random, 30, rounds), Denominator: noisy(random, 10, rounds)}.Ratio()
			if ratio.Low <= 3 && 3 <= ratio.High {
				covered++
			}
		}
		// Three standard errors below the level, and short of an interval that covers everything.
		NewWithT(t).Expect(float64(covered)/trials).
			To(And(BeNumerically(">=", Confidence-0.015), BeNumerically("<", 0.995)), "%d rounds", rounds)
	}
}

func TestARatioJustShortOfTheThresholdIsRarelyProven(t *testing.T) {
	const trials = 2000
	random, proven := seeded(1), 0
	for range trials {
		justUnder := Comparison{Numerator: noisy(random, 19.99, 9), Denominator: noisy(random, 1, 9)}
		if matched, _ := RatioAtLeast(20).Match(justUnder); matched {
			proven++
		}
	}
	NewWithT(t).Expect(float64(proven) / trials).To(BeNumerically("<=", (1-Confidence)/2+0.005))
}

func TestDriftAndUnitsAndOrderChangeNoRatio(t *testing.T) {
	g, random := NewWithT(t), seeded(2)
	for range 200 {
		rounds := MinRounds + random.IntN(20)
		plain := Comparison{Numerator: noisy(random, 5, rounds), Denominator: noisy(random, 2, rounds)}
		before, moved := slices.Clone(plain.Numerator.Samples), Comparison{}
		for _, round := range random.Perm(rounds) {
			drift := math.Exp2(float64(random.IntN(20))) // exact in floating point
			moved.Numerator.Samples = append(moved.Numerator.Samples, drift*plain.Numerator.Samples[round])
			moved.Denominator.Samples = append(moved.Denominator.Samples, drift*plain.Denominator.Samples[round])
		}
		ratio := plain.Ratio()
		g.Expect(moved.Ratio()).To(Equal(ratio))
		g.Expect(ratio.Low <= ratio.Median && ratio.Median <= ratio.High).To(BeTrue())
		plain.Numerator.Interval()
		g.Expect(plain.Numerator.Samples).To(Equal(before), "the order of the rounds is evidence")
	}
}

func TestThresholds(t *testing.T) {
	const holds, fails, undecided = "holds", "fails", "undecided"
	unpaired := over(30, 30, 30, 30, 30, 30)
	otherUnit := over(30, 30, 30, 30, 30, 30)
	floored := over(30, 30, 30, 30, 30, 30)
	unpaired.Denominator.Samples = append(unpaired.Denominator.Samples, 1)
	otherUnit.Denominator.Unit = "s"
	floored.Resolution = 2
	for name, c := range map[string]struct {
		matcher    types.GomegaMatcher
		comparison Comparison
		want       string
	}{
		"above":                {RatioAtLeast(20), over(20, 21, 22, 23, 24, 25), holds},
		"below":                {RatioAtLeast(20), over(1, 2, 3, 4, 5, 19), fails},
		"straddling":           {RatioAtLeast(20), over(19, 30, 30, 30, 30, 30), undecided},
		"one stall in nine":    {RatioAtLeast(20), over(1, 30, 30, 30, 30, 30, 30, 30, 30), holds},
		"too few rounds":       {RatioAtLeast(20), over(30, 30, 30, 30, 30), undecided},
		"no rounds":            {RatioAtMost(2), Comparison{}, undecided},
		"a zero":               {RatioAtMost(2), over(0, 1, 1, 1, 1, 1), undecided},
		"not a number":         {RatioAtMost(2), over(math.NaN(), 1, 1, 1, 1, 1), undecided},
		"unpaired":             {RatioAtLeast(20), unpaired, undecided},
		"two units":            {RatioAtLeast(20), otherUnit, undecided},
		"under the resolution": {RatioAtLeast(20), floored, fails},
		"within a margin":      {RatioAtMost(1.5), over(1, 1, 1, 1, 1, 1.5), holds},
		"past a margin":        {RatioAtMost(1.5), over(2, 2, 2, 2, 2, 1.6), fails},
		"no effect":            {NoEffect(1.25), over(0.8, 1, 1, 1, 1, 1.25), holds},
		"too noisy to tell":    {NoEffect(1.25), over(0.5, 1, 1, 1, 1, 2), undecided},
	} {
		got := fails
		if matched, err := c.matcher.Match(c.comparison); err != nil {
			got = undecided
		} else if matched {
			got = holds
		}
		NewWithT(t).Expect(got).To(Equal(c.want), name)
	}
}

func TestArmsTakeTurnsAfterAWarmUp(t *testing.T) {
	g := NewWithT(t)
	run := func(seed int64) []Series {
		var calls float64
		arm := Arm{Name: "a", Sample: func() float64 { calls++; return calls }}
		return Plan{Unit: "calls", Rounds: 30, Seed: seed}.Interleave(arm, arm.Again(), arm)
	}
	series := run(1)
	g.Expect(run(1)).To(Equal(series))
	g.Expect(run(2)).NotTo(Equal(series))
	for _, arm := range series {
		places := map[int]bool{}
		for round, call := range arm.Samples {
			g.Expect((int(call) - 1) / 3).To(Equal(round + 1))
			places[int(call)%3] = true
		}
		g.Expect(places).To(HaveLen(3), "every arm comes first, second and last")
	}
}

func TestPercentilesAndGrowth(t *testing.T) {
	g := NewWithT(t)
	var hundred []float64
	for _, i := range seeded(3).Perm(100) {
		hundred = append(hundred, float64(i+1))
	}
	g.Expect(constant(hundred...).Percentile(50)).To(Equal(50.0))
	g.Expect(constant(hundred...).Percentile(99)).To(Equal(99.0))
	g.Expect(constant(7).Percentile(99)).To(Equal(7.0))
	g.Expect(constant().Percentile(50)).To(Satisfy(math.IsNaN))

	curve := Curve{Points: []Point{{4, constant(1, 2)}, {12, constant(9, 3)}, {40, constant(5, 8)}}}
	g.Expect(curve.Span()).To(Equal(10.0))
	g.Expect(curve.Growth().Samples).To(Equal([]float64{8, 6}), "a bulge in the middle is growth too")
	curve.Points[1].Samples = nil
	g.Expect(curve.Growth().Samples).To(BeEmpty())
	g.Expect(Figure(1234.5) + " " + Figure(0.012345)).To(Equal("1230 0.0123"))
}

// A sound system has a margin, so few of its rounds fall on the wrong side of the threshold.
func TestOneBadRoundInTenRefutesAtMostOnceInAMillion(t *testing.T) {
	for rounds := int64(MinRounds); rounds <= 60; rounds++ {
		ways := new(big.Int)
		for bad := range rounds + 1 {
			ratios := append(slices.Repeat([]float64{1}, int(bad)), slices.Repeat([]float64{3}, int(rounds-bad))...)
			if matched, err := RatioAtLeast(2).Match(over(ratios...)); !matched && err == nil {
				good := new(big.Int).Exp(big.NewInt(9), big.NewInt(rounds-bad), nil)
				ways.Add(ways, good.Mul(good, new(big.Int).Binomial(rounds, bad)))
			}
		}
		chance, _ := new(big.Rat).SetFrac(ways, new(big.Int).Exp(big.NewInt(10), big.NewInt(rounds), nil)).Float64()
		NewWithT(t).Expect(chance).To(And(BeNumerically(">", 0), BeNumerically("<=", 1e-6)), "%d rounds", rounds)
	}
}
