package egress

import (
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// A large matrix gets fewer names to a line. The report has them all.
const (
	manyRows                  = 12
	mostNames, mostNamesIfBig = 14, 5
	lineWidth, answerWidth    = 120, 18
)

func printMatrix(out check.Printer, m *flows.Matrix) {
	out.Printf("%s", matrixText(m))
	for _, note := range m.Notes {
		out.Labelled(progress.Yellow, "note", note)
	}
}

func matrixText(m *flows.Matrix) string {
	rows, most := m.Rows(), mostNames
	if len(rows) > manyRows {
		most = mostNamesIfBig
	}
	var text strings.Builder
	for _, row := range rows {
		text.WriteString("\n" + wrapped("From", len("From "), flows.Some(row.From, most)+":"))
		for _, line := range row.Lines {
			text.WriteString(wrapped("  "+line.Answer, answerWidth, "to "+flows.Some(line.To, most)))
		}
	}
	return text.String()
}

// wrapped puts a list after a heading, and breaks its lines between its items.
func wrapped(heading string, indent int, list string) string {
	var text strings.Builder
	line := fmt.Sprintf("%-*s", indent-1, heading)
	for i, item := range strings.SplitAfter(list, "; ") {
		if item = strings.TrimSpace(item); i > 0 && len(line)+1+len(item) > lineWidth {
			text.WriteString(line + "\n")
			line = strings.Repeat(" ", indent-1)
		}
		line += " " + item
	}
	return text.String() + line + "\n"
}
