package perf

import "time"

// Cost is one kind of work with some change, over the same work without. It is fit to be evidence.
type Cost struct {
	Overhead Comparison `json:"overhead"`
	// Itself is the unchanged work against itself.
	Itself Comparison `json:"itself"`
}

// Overhead returns the cost of a change and, as its control, that of a planted delay as long as the work itself.
// sample returns milliseconds.
func (p Plan) Overhead(change string, sample func(changed bool, delay time.Duration) float64) (trial, control Cost) {
	ordinary := Arm{Name: "ordinary", Sample: func() float64 { return sample(false, 0) }}
	ordinary.Sample() // a cold first sample would plant too long a delay
	delay := time.Duration(ordinary.Sample() * float64(time.Millisecond))
	series := p.Interleave(ordinary, ordinary.Again(),
		Arm{Name: change, Sample: func() float64 { return sample(true, 0) }},
		Arm{Name: "delayed", Sample: func() float64 { return sample(false, delay) }})
	over := func(arm int) Comparison { return Comparison{Numerator: series[arm], Denominator: series[0]} }
	return Cost{over(2), over(1)}, Cost{over(3), over(1)}
}
