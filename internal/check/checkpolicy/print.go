package checkpolicy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/text/progress"
)

type printer struct{ display runner.Printer }

func (p printer) indented(text string) {
	p.display.Printf("  %s", strings.ReplaceAll(text, "\n", "\n  "))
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
	p.display.Printf("")
}

func (p printer) admissions(admissions []admission) {
	for _, a := range admissions {
		color, label := progress.Green, "changed"
		if !a.Admitted {
			color, label = progress.Red, "refused"
		} else if len(a.Changes) == 0 {
			color, label = progress.Gray, "unchanged"
		}
		p.display.Labelled(color, label, fmt.Sprintf("%s, from %s; matched by %s",
			a.Input, a.Source, cmp.Or(strings.Join(a.Policies, ", "), "no policy")))
		p.details(a.Refusal, a.Changes, a.Notes...)
	}
}

func (p printer) unmatched(uses []use) {
	for _, u := range uses {
		if u.Bindings == 0 {
			p.display.Labelled(progress.Red, "unmatched", "the policy "+u.Policy+" has no binding\n")
		} else if u.InputsMatched == 0 {
			p.display.Labelled(progress.Red, "unmatched", "the policy "+u.Policy+" matches no input\n")
		}
	}
}

func (p printer) comparisons(fault, legend string, comparisons []comparison) {
	for _, c := range comparisons {
		if !c.agrees() {
			p.display.Labelled(progress.Red, "differs", fmt.Sprintf("%s is %s (%s)", c.Input, fault, legend))
			var notes []string
			if c.Order != nil {
				notes = append(notes, "this is when the policies run in the order "+strings.Join(c.Order, ", "))
			}
			p.details(c.Refusal, c.Differences, notes...)
		}
	}
}
