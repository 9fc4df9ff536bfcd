package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// level is in SARIF's words.
type level string

const (
	// levelError is for what keeps the check from passing, and for nothing else.
	levelError   level = "error"
	levelWarning level = "warning"
	levelNote    level = "note"
)

var levels = []level{levelError, levelWarning, levelNote}

// The rules of findings that belong to no claim.
const (
	invalidInputRule = "haruspex/invalid-input"
	incompleteRule   = "haruspex/incomplete"
)

// finding is something to show at a line: an object or a claim that did not pass, or a failure of the whole check.
type finding struct {
	// rule is a claim's id, or one of the two above.
	rule  string
	level level
	place
	// object is the object's name, and subject is that of its result. Both are empty if no object is to blame.
	object, subject string
	message         string
	// waiver is set if one applies.
	waiver *reports.Waiver
}

// findingsOf lists the errors first. There is one exactly if the check did not pass.
func findingsOf(o Outcome) []finding {
	var findings []finding
	if o.Report != nil {
		for _, c := range o.Report.Claims {
			findings = append(findings, findingsOfClaim(o.Report, c)...)
		}
	}
	hasError := slices.ContainsFunc(findings, func(f finding) bool { return f.level == levelError })
	if o.Error != "" || o.ExitStatus != 0 && !hasError {
		findings = append(findings, failureOf(o))
	}
	paths := repositoryPaths{}
	for i := range findings {
		findings[i].file = paths.of(findings[i].file)
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Compare(slices.Index(levels, a.level), slices.Index(levels, b.level))
	})
	return findings
}

func findingsOfClaim(r *reports.Report, c reports.Claim) (findings []finding) {
	ofClaim := finding{rule: c.ID, level: levelWarning}
	if r.ResultOf(c) != reports.Passed {
		ofClaim.level = levelError
	}
	if c.Waived {
		ofClaim.waiver = r.WaiverOf(c.ID)
	}
	if c.Outcome().IsOpen() && !c.ObjectsExplain() {
		whole := ofClaim
		whole.file = firstFile(r)
		whole.message = fmt.Sprintf("%s is %s: %s", c.ID, c.Verdict, c.Reason)
		if r.SetupError != "" {
			whole.message += "\nSet-up failed: " + r.SetupError
		}
		findings = append(findings, whole)
	}
	for _, result := range c.Objects.NotPassed() {
		f := ofClaim
		f.place, f.object, f.subject = place{result.File, result.Line}, result.Name, result.Subject()
		f.message = strings.Join(append([]string{result.Summary()}, result.Diff...), "\n")
		switch result.Outcome {
		case reports.ObjectIncomplete:
			f.message = "Not judged: " + f.message
		case reports.ObjectExcused:
			f.message, f.level, f.waiver = "Excused: "+f.message, levelNote, nil
		}
		findings = append(findings, f)
	}
	return findings
}

// firstFile is where a finding goes that is about the input as a whole.
func firstFile(r *reports.Report) string {
	for _, c := range r.Claims {
		for _, result := range c.Objects {
			if result.File != "" {
				return result.File
			}
		}
	}
	return ""
}

func failureOf(o Outcome) finding {
	f := finding{rule: incompleteRule, level: levelError, place: placeIn(o.Error), message: o.Error}
	if o.Result() == Invalid {
		f.rule = invalidInputRule
	}
	if f.message == "" {
		f.message = "The check is incomplete."
		if o.Report != nil {
			f.message = strings.Join(append([]string{f.message, o.Report.Headline() + "."}, o.Report.Caveats()...), "\n")
		}
	}
	return f
}
