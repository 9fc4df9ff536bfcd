package perf

import "math/rand/v2"

// MinRounds is the fewest that give an interval at the level Confidence.
const MinRounds = 6

// Arm is one thing to measure.
type Arm struct {
	Name   string
	Sample func() float64
}

// Again is the same arm under another name, to show that the method finds no effect where there is none.
func (a Arm) Again() Arm { return Arm{Name: a.Name + ", again", Sample: a.Sample} }

// Plan is how arms take turns.
type Plan struct {
	Unit   string
	Rounds int
	// Seed fixes the order within each round.
	Seed int64
	// Warm is set if every arm has been sampled already, so that no warm-up is needed.
	Warm bool
}

// Interleave samples every arm once in each round, in a new order each time, after
// a round of warm-up that is thrown away. It returns a series for each arm.
func (p Plan) Interleave(arms ...Arm) []Series {
	series := make([]Series, len(arms))
	for i, arm := range arms {
		series[i] = Series{Name: arm.Name, Unit: p.Unit}
		if !p.Warm {
			arm.Sample()
		}
	}
	random := rand.New(rand.NewPCG(uint64(p.Seed), 0))
	for range p.Rounds {
		for _, i := range random.Perm(len(arms)) {
			series[i].Samples = append(series[i].Samples, arms[i].Sample())
		}
	}
	return series
}
