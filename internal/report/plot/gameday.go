package plot

import (
	"slices"

	"github.com/haruspex/haruspex/internal/report/evidence"
)

const faultHeight, panelHeight, panelTitleHeight = 20, 56, 26

// gameDay stacks the faults and three panels on one time axis.
func gameDay(day evidence.GameDay) Plot {
	type measure struct {
		class  string
		values []float64
	}
	panels := []struct {
		title    string
		measures []measure
	}{
		{"requests a second", []measure{{"line line0", day.Sent}, {"line line1", day.Failed}}},
		{"slowest answer in ms", []measure{{"line line0", day.SlowestMs}}},
		{"ready pods", []measure{{"line line0", day.ReadyPods}}},
	}
	end := float64(len(day.Sent))
	height := float64(len(day.Faults)*faultHeight + len(panels)*(panelTitleHeight+panelHeight))
	p := newPlot("Load, errors, latency and ready pods under each fault", "seconds", []float64{end}, left, height)
	p.Legend = []Key{{"line line1", "failed requests"}, {"whisker", "a fault starts"}}
	y := float64(top)
	for _, fault := range day.Faults {
		p.markFault(fault.Name, fault.From, fault.Lifted, y, top+height)
		y += faultHeight
	}
	for _, panel := range panels {
		p.Texts = append(p.Texts, Text{left + 3, y + panelTitleHeight - 6, "start", panel.title})
		y += panelTitleHeight + panelHeight
		var all []float64
		for _, m := range panel.measures {
			all = slices.Concat(all, m.values)
		}
		p.y = newAxis(all, y, y-panelHeight)
		p.markY(p.y.low, p.y.high)
		for _, m := range panel.measures {
			var l line
			for second, value := range m.values {
				l.step(float64(second), end, value)
			}
			p.draw(m.class, l.points...)
		}
	}
	return *p
}

// markFault puts the name on the side of the bar that has more room.
func (p *Plot) markFault(name string, from, until, y, bottom float64) {
	start, end, middle := p.x.place(from), max(p.x.place(from)+3, p.x.place(until)), y+faultHeight/2
	p.Strokes = append(p.Strokes,
		stroke("whisker", point{start, middle}, point{start, bottom}),
		stroke("bar fault", point{start, middle}, point{end, middle}))
	label := Text{end + 4, middle + 4, "start", name}
	if start > width-end {
		label.X, label.Anchor = start-4, "end"
	}
	p.Texts = append(p.Texts, label)
}
