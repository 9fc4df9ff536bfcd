package flows

import (
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// The measures of a picture, in pixels, and the longest label, in bytes.
const (
	cellSize, letterWidth, gap = 22, 7, 6
	longestLabel               = 56
)

// Picture is the matrix as a grid, with a row for each source and a column for each destination.
type Picture struct {
	Width, Height int
	Rows, Columns []Label
	// Closed is the path of all the cells that have nothing open.
	Closed string
	Cells  []Cell
}

// MayShrink reports whether it can still be read if it is made to fit a page.
func (p Picture) MayShrink() bool { return p.Width <= 1800 }

// Label is the name of a row, which ends at its place, or of a column, which starts there.
type Label struct {
	X, Y int
	Text string
	Kind Kind
}

// Cell is a flow that is not simply closed. Its place is its centre.
type Cell struct {
	X, Y               int
	Class, Sign, Title string
}

// Picture lays the matrix out.
func (m *Matrix) Picture() Picture {
	flows, sources := m.bySource(), m.sources()
	var destinations []Endpoint
	for _, e := range m.Endpoints {
		for _, from := range flows {
			if _, tried := from[e.Name]; tried {
				destinations = append(destinations, e)
				break
			}
		}
	}
	// Columns are labelled at 60 degrees, so a label is nine tenths as high as it is long, and half as wide.
	slanted := widest(destinations)
	left, top := widest(sources)+gap, slanted*9/10+2*gap
	p := Picture{Width: left + len(destinations)*cellSize + slanted/2, Height: top + len(sources)*cellSize}
	for column, to := range destinations {
		p.Columns = append(p.Columns, Label{left + column*cellSize + cellSize/2, top - gap, labelOf(to), to.Kind})
	}
	var closed strings.Builder
	for row, from := range sources {
		y := top + row*cellSize + cellSize/2
		p.Rows = append(p.Rows, Label{left - gap, y, labelOf(from), from.Kind})
		for column, to := range destinations {
			f, tried := flows[from.Name][to.Name]
			x := p.Columns[column].X
			if cell := cellOf(f); cell.Class != "" {
				cell.X, cell.Y, cell.Title = x, y, from.Title()+" to "+to.Title()+": "+cell.Title
				p.Cells = append(p.Cells, cell)
			} else if tried {
				fmt.Fprintf(&closed, "M%d %dh20v20h-20z", x-10, y-10)
			}
		}
	}
	p.Closed = closed.String()
	return p
}

func labelOf(e Endpoint) string { return plaintext.Short(Brief(e.Name), longestLabel) }

func widest(endpoints []Endpoint) (width int) {
	for _, e := range endpoints {
		width = max(width, len(labelOf(e))*letterWidth)
	}
	return width
}

func cellOf(f Flow) Cell {
	switch open := f.surelyOpen(); {
	case !f.Unexpected.IsZero():
		return Cell{Class: "unexpected", Sign: "✗", Title: "against the rules on " + f.Unexpected.String()}
	case open.Equal(All):
		return Cell{Class: "all", Sign: "●", Title: open.String()}
	case !open.IsZero() && !f.Undecided.IsZero():
		return Cell{Class: "some", Sign: "○", Title: fmt.Sprintf("%s; undecided: %s", open, f.Undecided)}
	case !open.IsZero():
		return Cell{Class: "some", Sign: "○", Title: open.String()}
	case !f.Undecided.IsZero():
		return Cell{Class: "undecided", Sign: "?", Title: "undecided: " + f.Undecided.String()}
	default:
		return Cell{}
	}
}
