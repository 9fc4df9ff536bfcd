package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func printFindings(out check.Printer, found findings) {
	p := printer{out}
	p.admissions(found.admissions)
	if found.usesKnown {
		p.unmatched(found.uses)
	}
	p.comparisons("not idempotent", "- once, + twice", found.again)
	p.comparisons("not expected", "- expected, + got", found.expected)
	p.comparisons("not the same", "- old cluster, + policies", found.old)
}

type printer struct{ check.Printer }

func (p printer) indented(text string) {
	p.Printf("  %s", strings.ReplaceAll(text, "\n", "\n  "))
}

func (p printer) details(refusal string, changes []objectdiff.Change, notes ...string) {
	if refusal != "" {
		p.indented("refused: " + refusal)
	}
	for _, change := range changes {
		p.indented(change.String())
	}
	for _, note := range notes {
		p.indented("note: " + note)
	}
	p.Printf("")
}

func (p printer) admissions(admissions []admission) {
	for _, a := range admissions {
		color, label := progress.Green, "changed"
		if !a.Admitted {
			color, label = progress.Red, "refused"
		} else if len(a.Changes) == 0 {
			color, label = progress.Gray, "unchanged"
		}
		p.Labelled(color, label, fmt.Sprintf("%s, from %s; matched by %s",
			a.Input, a.Source, cmp.Or(strings.Join(a.Policies, ", "), "no policy")))
		p.details(a.Refusal, a.Changes, a.Notes...)
	}
}

func (p printer) unmatched(uses []policyUse) {
	for _, u := range uses {
		if u.Bindings == 0 {
			p.Labelled(progress.Red, "unmatched", "the policy "+u.Policy+" has no binding\n")
		} else if u.InputsMatched == 0 {
			p.Labelled(progress.Red, "unmatched", "the policy "+u.Policy+" matches no input\n")
		}
	}
}

func (p printer) comparisons(problem, legend string, comparisons []comparison) {
	for _, c := range comparisons {
		if !c.agrees() {
			p.Labelled(progress.Red, "differs", fmt.Sprintf("%s is %s (%s)", c.Input, problem, legend))
			var notes []string
			if c.Order != nil {
				notes = append(notes, "this is when the policies run in the order "+strings.Join(c.Order, ", "))
			}
			p.details(c.Refusal, c.Differences, notes...)
		}
	}
}
