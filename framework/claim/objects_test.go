package claim

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

// byObjects has evidence that is the outcomes of its objects.
func byObjects() *Claim[string] {
	return &Claim[string]{Control: Equal("control"), Objects: func(trial string) (results []reports.ObjectResult) {
		for i, outcome := range strings.Fields(trial) {
			results = append(results, reports.ObjectResult{
				Object:  reports.Object{Name: "Pod a", File: "a.yaml", Line: i + 1},
				Outcome: reports.ObjectOutcome(outcome), Message: "seen", Diff: slices.Repeat([]string{"+   a"}, 30),
			})
		}
		return results
	}}
}

func TestTheVerdictFollowsFromTheObjects(t *testing.T) {
	for trial, want := range map[string]reports.Verdict{
		"passed excused":    reports.Proven,
		"passed failed":     reports.Refuted,
		"incomplete failed": reports.Refuted,
		"passed incomplete": reports.Inconclusive,
		"passed unheard-of": reports.Inconclusive,
		"":                  reports.Inconclusive,
	} {
		NewWithT(t).Expect(byObjects().Judge(Arms[string]{Trial: trial, Control: "control"}).Verdict).To(Equal(want), trial)
	}
}

func TestTheWorseOfHoldsAndTheObjectsDecides(t *testing.T) {
	g, c := NewWithT(t), byObjects()
	c.Holds = ContainSubstring("failed")
	g.Expect(c.Judge(Arms[string]{Trial: "incomplete", Control: "control"}).Verdict).To(Equal(reports.Refuted))
	judged := c.Judge(Arms[string]{Trial: "passed failed failed", Control: "control"})
	g.Expect(judged.Verdict).To(Equal(reports.Refuted))
	g.Expect(judged.Reason).To(Equal("a.yaml:2: Pod a: seen (and 1 more)"))
	g.Expect(judged.Objects[0].Diff).To(And(HaveLen(maxDiffLines+1), ContainElement(ContainSubstring("10 more lines"))))
	g.Expect(judged.Objects[0].Diff[0]).To(Equal("+   a"))
}

func TestNoObjectHasAResultWithoutAControl(t *testing.T) {
	NewWithT(t).Expect(byObjects().Judge(Arms[string]{Trial: "passed"})).
		To(And(HaveField("Verdict", reports.Inconclusive), HaveField("Objects", BeEmpty())))
}
