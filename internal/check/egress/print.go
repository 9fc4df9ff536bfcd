package egress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func printEvidence(out check.Printer, e evidence) {
	out.Printf("%s", e.table())
	for _, part := range e.NotExercised {
		out.Labelled(progress.Yellow, "note", "not exercised: "+part)
	}
}

// table has a row for each test server and a column for each port.
func (e evidence) table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s reaches:\n", e.Checked.Name)
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "\t\t%s\n", strings.Join(e.Ports, "\t"))
	inside, outside := e.Paths, []reach.Path(nil)
	if at := slices.IndexFunc(e.Paths, func(p reach.Path) bool { return p.To == outsideTitle }); at >= 0 {
		inside, outside = e.Paths[:at], e.Paths[at:]
	}
	for row := range slices.Chunk(inside, 2*len(e.Ports)) {
		cells := []string{"", row[0].To}
		for pair := range slices.Chunk(row, 2) {
			cells = append(cells, cell(pair))
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // a Builder never fails
	if outside != nil {
		fmt.Fprintf(&text, "  %s, on port %d: %s\n", outsideTitle, canary.Port, cell(outside))
	}
	return text.String()
}

// cell names the protocols that got through, and flags those that differ from the rules.
func cell(paths []reach.Path) string {
	var through, remarks []string
	for _, p := range paths {
		if p.Leaked() {
			through = append(through, string(p.Protocol))
		}
		if p.Allowed && !p.Reached() || !p.Allowed && !p.Blocked() {
			remarks = append(remarks, fmt.Sprintf("(%s unexpected)", p.Protocol))
		}
	}
	return strings.Join(append([]string{cmp.Or(strings.Join(through, "+"), "-")}, remarks...), " ")
}
