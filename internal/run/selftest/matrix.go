package selftest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// outcome is one sabotage's column of the matrix.
type outcome struct {
	sabotage *catalog.Sabotage
	report   *reports.Report
}

const (
	legend    = "R refuted, I inconclusive, P proven, S skipped, . not tried, ! unexpected"
	cellWidth = 3
)

// matrix has a row for each claim, and a numbered column for each sabotage.
func matrix(outcomes []outcome) string {
	rows, width := map[string][]string{}, 0
	var key strings.Builder
	var numbers []string
	for column, o := range outcomes {
		numbers = append(numbers, fmt.Sprint(column+1))
		fmt.Fprintf(&key, "%2d %s\n", column+1, o.sabotage.ID)
		for _, c := range o.report.Claims {
			if width = max(width, len(c.ID)); rows[c.ID] == nil {
				rows[c.ID] = slices.Repeat([]string{"."}, len(outcomes))
			}
			if rows[c.ID][column] = strings.ToUpper(string(c.Verdict[:1])); c.Verdict != expected(o.sabotage, c.ID) {
				rows[c.ID][column] += "!"
			}
		}
	}
	rows[""] = numbers
	lines := []string{key.String()}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		var line strings.Builder
		fmt.Fprintf(&line, "%-*s  ", width, id)
		for _, cell := range rows[id] {
			fmt.Fprintf(&line, "%-*s", cellWidth, cell)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(append(lines, legend), "\n")
}
