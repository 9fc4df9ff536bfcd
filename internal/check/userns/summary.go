package userns

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

var (
	statuses = []status{fits, review, excused, incomplete, blocked}
	// labelOrder has the labels of findings, with the worst first.
	labelOrder = []string{string(forbids), string(breaks), notJudged, string(unknown), string(excused), string(weakens)}
)

// printSummary counts the workloads by namespace, and then by cause.
func printSummary(out check.Printer, workloads, unread []assessment) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNAMESPACE\tWORKLOADS\tFITS\tREVIEW\tEXCUSED\tINCOMPLETE\tBLOCKED")
	counts, total := map[string]map[status]int{}, map[status]int{}
	for _, a := range workloads {
		if counts[a.Namespace] == nil {
			counts[a.Namespace] = map[status]int{}
		}
		counts[a.Namespace][a.status()]++
		total[a.status()]++
	}
	for _, namespace := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintln(table, statusRow(plaintext.Line(namespace), counts[namespace]))
	}
	fmt.Fprintln(table, statusRow("(total)", total))
	if rows := causeRows(workloads, unread); len(rows) > 0 {
		fmt.Fprintln(table, "\nFINDING\tCAUSE\tNAMESPACE\tWORKLOADS\n"+strings.Join(rows, "\n"))
	}
	_ = table.Flush() // a Builder takes everything
	for line := range strings.SplitSeq(text.String(), "\n") {
		out.Printf("%s", line)
	}
}

func statusRow(title string, counts map[status]int) string {
	sum, cells := 0, ""
	for _, s := range statuses {
		sum += counts[s]
		cells += fmt.Sprint("\t", counts[s])
	}
	return fmt.Sprintf("%s\t%d%s", title, sum, cells)
}

// group is a row of the summary's second table.
type group struct {
	label     string
	cause     cause
	namespace string
}

func (a assessment) groups() map[group]bool {
	groups := map[group]bool{}
	for _, f := range a.Findings {
		groups[group{f.label(), f.Cause, cmp.Or(plaintext.Line(a.Namespace), "(all)")}] = true
	}
	return groups
}

func causeRows(workloads, unread []assessment) (rows []string) {
	counts := map[group]int{}
	for _, a := range slices.Concat(workloads, unread) {
		for g := range a.groups() {
			counts[g]++
		}
	}
	for _, g := range slices.SortedFunc(maps.Keys(counts), func(a, b group) int {
		return cmp.Or(cmp.Compare(slices.Index(labelOrder, a.label), slices.Index(labelOrder, b.label)),
			cmp.Compare(a.cause, b.cause), cmp.Compare(a.namespace, b.namespace))
	}) {
		count := fmt.Sprint(counts[g])
		if g.cause == causeNotRead {
			count = "?"
		}
		rows = append(rows, strings.Join([]string{g.label, string(g.cause), g.namespace, count}, "\t"))
	}
	return rows
}
