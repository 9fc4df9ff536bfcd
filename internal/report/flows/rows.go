package flows

import "slices"

// Row says what some sources reach. They all reach the same.
type Row struct {
	From  []string
	Lines []Line
}

// Line is the destinations that have one answer, such as "443/TCP" or "closed".
type Line struct {
	Answer string
	To     []string
}

// mostClosed is how many closed destinations are named.
const mostClosed = 14

// Rows is the matrix as a list. Only workloads have their closed flows listed.
func (m *Matrix) Rows() (rows []Row) {
	flows := m.bySource()
	for _, source := range m.sources() {
		lines := m.linesOf(source, flows[source.Name])
		same := slices.IndexFunc(rows, func(r Row) bool { return slices.EqualFunc(r.Lines, lines, Line.equal) })
		if same >= 0 {
			rows[same].From = append(rows[same].From, source.Title())
		} else {
			rows = append(rows, Row{From: []string{source.Title()}, Lines: lines})
		}
	}
	return rows
}

func (l Line) equal(other Line) bool { return l.Answer == other.Answer && slices.Equal(l.To, other.To) }

func (m *Matrix) linesOf(source Endpoint, flows map[string]Flow) []Line {
	var open, undecided, unexpected lines
	var closed []string
	for _, to := range m.Endpoints {
		f, tried := flows[to.Name]
		if tried && f.possiblyOpen().IsZero() {
			closed = append(closed, to.Title())
		}
		open.add("", f.surelyOpen(), to.Title())
		undecided.add("undecided: ", f.Undecided, to.Title())
		unexpected.add("against the rules: ", f.Unexpected, to.Title())
	}
	all := slices.Concat(open, undecided, unexpected)
	switch {
	case len(all) == 0 && source.Kind != Workload:
		return []Line{{"closed", []string{"every workload"}}}
	case len(closed) == 0 || source.Kind != Workload:
		return all
	case len(closed) <= mostClosed:
		return append(all, Line{"closed", closed})
	case len(all) == 0:
		return []Line{{"closed", []string{"everything"}}}
	default:
		return append(all, Line{"closed", []string{"everything else"}})
	}
}

type lines []Line

func (all *lines) add(prefix string, ports Ports, to string) {
	if ports.IsZero() {
		return
	}
	answer := prefix + ports.String()
	if at := slices.IndexFunc(*all, func(l Line) bool { return l.Answer == answer }); at >= 0 {
		(*all)[at].To = append((*all)[at].To, to)
	} else {
		*all = append(*all, Line{answer, []string{to}})
	}
}
