package evidence

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/median"
)

// These are the JSON forms of perf.Series, perf.Comparison, perf.Curve, serving.Timeline, chaos.Timeline and the
// timeline of `check resilience`. Stored reports have them, so they do not change with those types.
type (
	// Series is the samples of one arm.
	Series struct {
		Name, Unit string
		Samples    []float64
	}
	// Comparison is two series of the same rounds.
	Comparison struct {
		Numerator, Denominator Series
		Resolution             float64
	}
	// Curve is a series for each value of a setting.
	Curve struct {
		Varied string
		Points []struct {
			At float64
			Series
		}
	}
	// Load is requests and replicas over time.
	Load struct {
		Scales  []struct{ At, Ready float64 }
		Seconds []struct{ Offered, Sent, Failed, MedianMs float64 }
	}
	// Story is faults and observations over time.
	Story struct {
		Faults []struct {
			Name                  string
			StruckAt, RecoveredAt float64
		}
		Events []struct {
			What      string
			At, Until float64
		}
	}
	// GameDay is faults, and a value of each measure for each second.
	GameDay struct {
		Faults []struct {
			Name         string
			From, Lifted float64
		}
		Sent, Failed, SlowestMs, ReadyPods []float64
	}
)

// Found is a shape, and where it is.
type Found[T any] struct {
	Arm, Path string
	Value     T
}

// Shapes are all that some arms hold. One that is part of another is not listed again.
type Shapes struct {
	Series      []Found[Series]
	Comparisons []Found[Comparison]
	Curves      []Found[Curve]
	Loads       []Found[Load]
	Stories     []Found[Story]
	GameDays    []Found[GameDay]
}

// ShapesOf knows a shape by the names of its members.
func ShapesOf(arms ...Arm) (s Shapes) {
	for _, arm := range arms {
		s.collect(arm)
	}
	return s
}

func (s *Shapes) collect(a Arm) {
	if take(&s.Series, a, "name", "unit", "samples") ||
		take(&s.Comparisons, a, "numerator", "denominator") ||
		take(&s.Curves, a, "varied", "points") ||
		take(&s.Loads, a, "phases", "scales", "seconds") ||
		take(&s.Stories, a, "faults", "events") ||
		take(&s.GameDays, a, "faults", "sent", "failed", "slowestMs", "readyPods") {
		return
	}
	for _, child := range a.Children {
		s.collect(Arm{a.Name, child})
	}
}

func take[T any](into *[]Found[T], a Arm, members ...string) bool {
	for _, name := range members {
		if !slices.ContainsFunc(a.Children, func(child Node) bool { return child.Name == name }) {
			return false
		}
	}
	found := Found[T]{Arm: a.Name, Path: a.Path}
	if json.Unmarshal(a.Raw, &found.Value) != nil {
		return false
	}
	*into = append(*into, found)
	return true
}

// Measurement is a figure with its interval.
type Measurement struct {
	// Path tells it from the others of its claim.
	Path, Name, Unit string
	median.Interval
}

// Measurements returns every series, ratio and point.
func (s Shapes) Measurements() (all []Measurement) {
	add := func(path, name string, series Series) {
		all = append(all, Measurement{path, name, series.Unit, median.Of(series.Samples)})
	}
	for _, f := range s.Series {
		add(f.Path, f.Value.Name, f.Value)
	}
	for _, f := range s.Comparisons {
		above, below := f.Value.Numerator, f.Value.Denominator
		add(f.Path+".numerator", above.Name, above)
		add(f.Path+".denominator", below.Name, below)
		all = append(all, Measurement{
			Path:     f.Path,
			Name:     above.Name + " over " + below.Name,
			Unit:     "times",
			Interval: median.OfRatios(above.Samples, below.Samples, f.Value.Resolution),
		})
	}
	for _, f := range s.Curves {
		for _, point := range f.Value.Points {
			add(f.Path, fmt.Sprintf("%s at a %s of %s", point.Name, f.Value.Varied, median.Figure(point.At)), point.Series)
		}
	}
	return all
}
