package perf

import "math"

// Curve is one arm measured at several values of a setting, in rising order.
// It is fit to be evidence, and to be plotted.
type Curve struct {
	// Varied names the setting, with its unit.
	Varied string  `json:"varied"`
	Points []Point `json:"points"`
}

// Point is one value of a Curve's setting.
type Point struct {
	At float64 `json:"at"`
	Series
}

// Span is the last value of the setting as a multiple of the first.
func (c Curve) Span() float64 {
	if len(c.Points) == 0 {
		return 0
	}
	return c.Points[len(c.Points)-1].At / c.Points[0].At
}

// Growth is, for each round, how far the highest later point lies above the first.
func (c Curve) Growth() Series {
	growth := Series{Name: "growth with " + c.Varied}
	if len(c.Points) < 2 {
		return growth
	}
	growth.Unit = c.Points[0].Unit
	for round, first := range c.Points[0].Samples {
		highest := math.Inf(-1)
		for _, point := range c.Points[1:] {
			if len(point.Samples) != len(c.Points[0].Samples) {
				return Series{Name: growth.Name}
			}
			highest = max(highest, point.Samples[round])
		}
		growth.Samples = append(growth.Samples, highest-first)
	}
	return growth
}
