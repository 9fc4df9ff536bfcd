package diff

import (
	"strings"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// flowChanges compares the matrices of a claim that has one on both sides.
func flowChanges(id string, before, after *Run) (changes []Change) {
	was, is := flows.Of(before.evidence[id]), flows.Of(after.evidence[id])
	if was == nil || is == nil {
		return nil
	}
	redacted := before.redacted || after.redacted
	if redacted && (was.HasRanges() || is.HasRanges()) {
		changes = append(changes, Change{
			Kind: Regression, Subject: id, Old: "address ranges", New: "not compared",
			Detail: "--redact has replaced them with placeholders, so a flow with one may have opened",
		})
	}
	opened, closed := flows.Compare(was, is, redacted)
	for _, c := range opened {
		changes = append(changes, Change{Kind: Opened, Subject: c.From, Old: "closed", New: "open", Diff: linesOf(c)})
	}
	for _, c := range closed {
		changes = append(changes, Change{Kind: Closed, Subject: c.From, Old: "open", New: "closed", Diff: linesOf(c)})
	}
	return changes
}

func linesOf(c flows.Change) (lines []string) {
	for _, line := range c.Lines {
		lines = append(lines, line.Answer+" to "+strings.Join(line.To, "; "))
	}
	return lines
}
