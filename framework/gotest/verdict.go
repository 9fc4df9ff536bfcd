package gotest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/haruspex/haruspex/reports"
)

// conclude ends the test unless the claim was decided in its favour, and the command succeeded too.
func conclude(tb testing.TB, id string, report *reports.Report, failure error) reports.Claim {
	tb.Helper()
	if report == nil {
		tb.Fatalf("%s: haruspex run wrote no report: %v", id, failure)
	}
	at := slices.IndexFunc(report.Claims, func(entry reports.Claim) bool { return entry.ID == id })
	if at < 0 {
		tb.Fatalf("%s is not in the report", id)
	}
	entry := report.Claims[at]
	switch {
	// The command itself fails for any skip, since it has proven nothing.
	case entry.Verdict == reports.Skipped && report.ResultOf(entry) == reports.Passed:
		tb.Skip(describe(entry))
	case entry.Outcome().IsOpen():
		tb.Fatal(describe(entry))
	case failure != nil:
		tb.Fatalf("%s\nbut haruspex run ended with %v", describe(entry), failure)
	}
	tb.Log(describe(entry))
	return entry
}

func describe(entry reports.Claim) string {
	outcome := strings.Join(append([]string{string(entry.Outcome())}, entry.Qualifiers()...), ", ")
	lines := []string{fmt.Sprintf("%s: %s: %s", entry.ID, outcome, entry.Reason)}
	if entry.Skip != nil {
		lines = append(lines, "to run it: "+entry.Skip.Supply)
	}
	if entry.Cause != "" {
		lines = append(lines, "likely cause: "+entry.Cause)
	}
	if advice := entry.Advice(); advice != "" {
		lines = append(lines, "remedy: "+advice)
	}
	return strings.Join(append(lines, entry.Events...), "\n")
}
