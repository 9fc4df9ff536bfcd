// Package plot lays out the plots of a claim's evidence. The template of report.html draws them as SVG.
package plot

import (
	"fmt"
	"math"
	"strings"

	"github.com/haruspex/haruspex/internal/median"
)

// The frame, in the units of the view box. It is narrow enough to be read on a phone.
const (
	width                    = 420
	left, right, top, bottom = 44, 14, 10, 40
	chartHeight, rowHeight   = 150, 34
	// styles is how many dash patterns the style sheet has.
	styles = 4
)

// Plot is one figure.
type Plot struct {
	Title, XLabel string
	Width, Height float64
	Grid, Strokes []Stroke
	Texts         []Text
	// Legend names lines by their classes.
	Legend []Key

	x, y axis
}

// Stroke is an SVG path.
type Stroke struct{ Class, Path string }

// Text is a label. Anchor is SVG's text-anchor.
type Text struct {
	X, Y         float64
	Anchor, Text string
}

// Key is an entry of a legend.
type Key struct{ Class, Name string }

type point struct{ x, y float64 }

// axis maps values to the view box. It always has zero, so that no difference looks larger than it is.
type axis struct{ low, high, step, from, to float64 }

func newAxis(values []float64, from, to float64) axis {
	a := axis{from: from, to: to}
	for _, value := range values {
		if math.Abs(value) < 1e15 { // which leaves out an interval's open end
			a.low, a.high = min(a.low, value), max(a.high, value)
		}
	}
	if a.high-a.low < 1e-9 {
		a.high = a.low + 1
	}
	rough := (a.high - a.low) / 5
	magnitude := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, multiple := range []float64{10, 5, 2, 1} {
		if multiple*magnitude >= rough {
			a.step = multiple * magnitude
		}
	}
	a.low, a.high = math.Floor(a.low/a.step)*a.step, math.Ceil(a.high/a.step)*a.step
	return a
}

func (a axis) place(value float64) float64 {
	return math.Round(10*(a.from+(min(max(value, a.low), a.high)-a.low)/(a.high-a.low)*(a.to-a.from))) / 10
}

func (a axis) ticks() (ticks []float64) {
	for i := range int(math.Round((a.high-a.low)/a.step)) + 1 {
		ticks = append(ticks, a.low+float64(i)*a.step)
	}
	return ticks
}

func newPlot(title, xLabel string, xs []float64, margin, height float64) *Plot {
	p := &Plot{
		Title:  title,
		XLabel: xLabel,
		Width:  width,
		Height: top + height + bottom,
		x:      newAxis(xs, margin, width-right),
	}
	for _, tick := range p.x.ticks() {
		x := p.x.place(tick)
		p.Grid = append(p.Grid, stroke("grid", point{x, top}, point{x, top + height}))
		p.Texts = append(p.Texts, Text{x, top + height + 15, "middle", median.Figure(tick)})
	}
	p.Texts = append(p.Texts, Text{width / 2, p.Height - 6, "middle", xLabel})
	return p
}

func stroke(class string, points ...point) Stroke {
	var path []string
	for _, p := range points {
		path = append(path, fmt.Sprintf("%g %g", p.x, p.y))
	}
	return Stroke{class, "M" + strings.Join(path, "L")}
}

// line is one of a chart's. whiskers are pairs of points.
type line struct {
	name     string
	points   []point
	whiskers [][2]point
}

func chart(title, xLabel string, lines []line) Plot {
	var xs, ys []float64
	for _, l := range lines {
		for _, at := range l.points {
			xs, ys = append(xs, at.x), append(ys, at.y)
		}
		for _, ends := range l.whiskers {
			ys = append(ys, ends[0].y, ends[1].y)
		}
	}
	p := newPlot(title, xLabel, xs, left, chartHeight)
	p.y = newAxis(ys, top+chartHeight, top)
	p.markY(p.y.ticks()...)
	for i, l := range lines {
		class := fmt.Sprint("line line", i%styles)
		p.Legend = append(p.Legend, Key{class, l.name})
		p.draw(class, l.points...)
		for _, ends := range l.whiskers {
			p.draw("whisker", ends[:]...)
		}
	}
	return *p
}

func (p *Plot) markY(ticks ...float64) {
	for _, tick := range ticks {
		y := p.y.place(tick)
		p.Grid = append(p.Grid, stroke("grid", point{left, y}, point{width - right, y}))
		p.Texts = append(p.Texts, Text{left - 5, y + 4, "end", median.Figure(tick)})
	}
}

func (p *Plot) draw(class string, values ...point) {
	var placed []point
	for _, value := range values {
		placed = append(placed, point{p.x.place(value.x), p.y.place(value.y)})
	}
	if len(placed) > 0 {
		p.Strokes = append(p.Strokes, stroke(class, placed...))
	}
}

// row is a label with spans under it.
type row struct {
	label string
	spans []span
}

type span struct {
	class    string
	from, to float64
}

func rows(title, xLabel string, all []row) Plot {
	var xs []float64
	for _, r := range all {
		for _, s := range r.spans {
			xs = append(xs, s.from, s.to)
		}
	}
	p := newPlot(title, xLabel, xs, right, float64(len(all)*rowHeight))
	for i, r := range all {
		y := float64(top + i*rowHeight)
		p.Texts = append(p.Texts, Text{right + 3, y + 11, "start", r.label})
		for _, s := range r.spans {
			from := p.x.place(s.from)
			p.Strokes = append(p.Strokes, stroke(s.class, point{from, y + 22}, point{max(from+2, p.x.place(s.to)), y + 22}))
		}
	}
	return *p
}
