package claim

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

// The limits on the text of one object's result. The evidence has the rest.
const maxMessageLength, maxDiffLines, maxDiffLineLength = 1000, 20, 200

// withObjects adds each object's result to what Holds found. The worse of the two is the verdict.
func (c *Claim[E]) withObjects(held Judgement, trial E) Judgement {
	var results reports.ObjectResults
	for _, result := range c.Objects(trial) {
		if result.Name == "" || !result.Outcome.IsValid() {
			return undecided(fmt.Errorf("the result %q lacks an object or an outcome", result.Summary()))
		}
		results = append(results, shortened(result))
	}
	failed, incomplete := results.With(reports.ObjectFailed), results.With(reports.ObjectIncomplete)
	judgement := held
	switch {
	case len(failed) > 0:
		judgement = Judgement{Verdict: reports.Refuted, Reason: firstOf(failed), Expected: c.Statement}
	case len(incomplete) > 0 && held.Verdict != reports.Refuted:
		judgement = Judgement{Verdict: reports.Inconclusive, Reason: firstOf(incomplete)}
	case len(results) == 0 && c.Holds == nil:
		judgement = undecided(errors.New("it has no object"))
	}
	judgement.Objects = results
	return judgement
}

func firstOf(results reports.ObjectResults) string {
	first := plaintext.Short(results[0].String(), maxReasonLength)
	if len(results) == 1 {
		return first
	}
	return fmt.Sprintf("%s (and %d more)", first, len(results)-1)
}

func shortened(result reports.ObjectResult) reports.ObjectResult {
	result.Message = plaintext.Short(result.Message, maxMessageLength)
	var lines []string
	for _, line := range result.Diff[:min(len(result.Diff), maxDiffLines)] {
		lines = append(lines, shortDiffLine(line))
	}
	if more := len(result.Diff) - maxDiffLines; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more lines in the evidence", more))
	}
	result.Diff = lines
	return result
}

var diffIndent = regexp.MustCompile(`^[-+] {1,80}`)

// shortDiffLine keeps the indent after the sign, which shows how YAML nests.
func shortDiffLine(line string) string {
	indent := diffIndent.FindString(line)
	return indent + plaintext.Short(line[len(indent):], maxDiffLineLength-len(indent))
}
