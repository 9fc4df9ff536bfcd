package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/median"
	"github.com/haruspex/haruspex/internal/report/evidence"
)

// Of returns the plots of both arms. What the two measured alike shares a plot, and so a scale.
func Of(shapes evidence.Shapes) (plots []Plot) {
	for _, group := range byPath(shapes.Curves) {
		plots = append(plots, curves(group))
	}
	for _, group := range byPath(seriesOf(shapes)) {
		plots = append(plots, distributions(group))
	}
	for _, group := range byPath(shapes.Loads) {
		plots = append(plots, loads(group)...)
	}
	for _, group := range byPath(shapes.Stories) {
		plots = append(plots, stories(group))
	}
	for _, f := range shapes.GameDays {
		plots = append(plots, gameDay(f.Value))
	}
	return plots
}

func byPath[T any](all []evidence.Found[T]) (groups [][]evidence.Found[T]) {
	places := map[string]int{}
	for _, f := range all {
		if _, known := places[f.Path]; !known {
			places[f.Path], groups = len(groups), append(groups, nil)
		}
		groups[places[f.Path]] = append(groups[places[f.Path]], f)
	}
	return groups
}

func titled(what, path string) string {
	if path == "" {
		return what
	}
	return what + " (" + path + ")"
}

func curves(group []evidence.Found[evidence.Curve]) Plot {
	var lines []line
	var unit string
	for _, f := range group {
		l := line{name: f.Arm}
		for _, p := range f.Value.Points {
			if interval := median.Of(p.Samples); len(p.Samples) > 0 {
				l.name, l.points, unit = f.Arm+": "+p.Name, append(l.points, point{p.At, interval.Median}), p.Unit
				if !math.IsInf(interval.High, 0) {
					l.whiskers = append(l.whiskers, [2]point{{p.At, interval.Low}, {p.At, interval.High}})
				}
			}
		}
		lines = append(lines, l)
	}
	return chart(titled("Median "+unit, group[0].Path), group[0].Value.Varied, lines)
}

// seriesOf gives each series the path of the object that holds it and its fellows.
func seriesOf(shapes evidence.Shapes) (all []evidence.Found[evidence.Series]) {
	add := func(arm, path string, series evidence.Series) {
		f := evidence.Found[evidence.Series]{Arm: arm, Path: path[:max(0, strings.LastIndex(path, "."))], Value: series}
		if len(series.Samples) > 0 && !slices.ContainsFunc(all, func(known evidence.Found[evidence.Series]) bool {
			return known.Path == f.Path && known.Value.Name == series.Name && slices.Equal(known.Value.Samples, series.Samples)
		}) {
			all = append(all, f)
		}
	}
	for _, f := range shapes.Series {
		add(f.Arm, f.Path, f.Value)
	}
	for _, f := range shapes.Comparisons {
		add(f.Arm, f.Path, f.Value.Numerator)
		add(f.Arm, f.Path, f.Value.Denominator)
	}
	return all
}

func distributions(group []evidence.Found[evidence.Series]) Plot {
	var all []row
	for _, f := range group {
		sorted, middle := slices.Sorted(slices.Values(f.Value.Samples)), median.Of(f.Value.Samples).Median
		rank := func(percent int) float64 { return sorted[(len(sorted)*percent+99)/100-1] }
		all = append(all, row{
			fmt.Sprintf("%s: %s, median %s %s (n=%d)", f.Arm, f.Value.Name, median.Figure(middle), f.Value.Unit, len(sorted)),
			[]span{{"whisker", rank(5), rank(95)}, {"bar", rank(25), rank(75)}, {"mark", middle, middle}},
		})
	}
	return rows(titled("Median, quartiles, and 5th to 95th percentile", group[0].Path), group[0].Value.Unit, all)
}

func loads(group []evidence.Found[evidence.Load]) []Plot {
	var replicas, latency, failed []line
	offered := line{name: "offered"}
	for i, f := range group {
		end := float64(len(f.Value.Seconds))
		ready, slow, lost := line{name: f.Arm}, line{name: f.Arm}, line{name: f.Arm + ": failed"}
		for _, scale := range f.Value.Scales {
			ready.step(max(0, scale.At), end, scale.Ready)
		}
		for at, second := range f.Value.Seconds {
			if i == 0 {
				offered.step(float64(at), end, second.Offered)
			}
			lost.step(float64(at), end, second.Failed)
			slow.step(float64(at), end, second.MedianMs)
		}
		replicas, latency, failed = append(replicas, ready), append(latency, slow), append(failed, lost)
	}
	return []Plot{
		chart("Requests a second", "seconds", append(failed, offered)), chart("Ready replicas", "seconds", replicas),
		chart("Median latency in ms, or 0 with no answer", "seconds", latency),
	}
}

// step gives a line a value from one moment to the end.
func (l *line) step(from, end, value float64) {
	if last := len(l.points) - 1; last >= 0 {
		if l.points[last].y == value {
			return
		}
		l.points[last].x = from
	}
	l.points = append(l.points, point{from, value}, point{max(from, end), value})
}

func stories(group []evidence.Found[evidence.Story]) Plot {
	var all []row
	for _, fault := range group[0].Value.Faults {
		all = append(all, row{
			"fault: " + fault.Name + ", until recovery",
			[]span{{"bar fault", fault.StruckAt, fault.RecoveredAt}},
		})
	}
	for _, f := range group {
		for _, event := range f.Value.Events {
			label := f.Arm + ": " + event.What
			at := slices.IndexFunc(all, func(r row) bool { return r.label == label })
			if at < 0 {
				at, all = len(all), append(all, row{label: label})
			}
			all[at].spans = append(all[at].spans, span{"bar", event.At, cmp.Or(event.Until, event.At)})
		}
	}
	where := strings.TrimSuffix(strings.TrimSuffix(group[0].Path, "timeline"), ".")
	return rows(titled("Faults and what was seen", where), "seconds", all)
}
