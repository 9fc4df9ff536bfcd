package resilience

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// printDay prints each period's figures, and the command that fixes each cause in a running cluster.
func printDay(out check.Printer, control, trial day) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FAULT\tREQUESTS\tFAILED\tOUTAGE\tP99\tRECOVERY\tFEWEST READY")
	for _, p := range slices.Concat(control.Periods, trial.Periods) {
		if p.Untried != "" {
			fmt.Fprintf(table, "%s\tnot tried\t\t\t\t\t\n", p.Fault)
			continue
		}
		recovery, ready := "-", "-"
		if p.Fault != "" {
			recovery, ready = "never", fmt.Sprintf("%d of %d", p.FewestReady, p.Replicas)
		}
		if p.Recovered {
			recovery = fmt.Sprintf("%.1f s", p.RecoverySeconds)
		}
		fmt.Fprintf(table, "%s\t%d\t%d (%.2f%%)\t%.2f s\t%g ms\t%s\t%s\n", cmp.Or(p.Fault, "none"),
			p.Requests, p.Failed, p.errorsPercent(), p.OutageSeconds, p.LatencyMs, recovery, ready)
	}
	_ = table.Flush() // it writes to a string
	for line := range strings.Lines(text.String()) {
		out.Printf("%s", strings.TrimRight(line, " \n"))
	}
	for _, e := range trial.explanations() {
		out.Labelled(progress.Yellow, "cause", e.fix.object.Name+": "+e.title)
		if !e.fix.isEmpty() {
			out.Labelled(progress.Gray, "fix", e.fix.command())
		}
	}
}
