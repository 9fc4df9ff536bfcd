package diff

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

// checked is a claim that is refuted whatever its other objects do. Each result is NAME:OUTCOME:POLICY:FILE:MESSAGE.
func checked(id, results string) reports.Claim {
	c := reports.Claim{ID: id, Revision: 1, Level: reports.Required, Verdict: reports.Refuted, Fidelity: reports.Real}
	for i, text := range strings.Fields(results + " known:failed") {
		fields := strings.Split(text+":::", ":")
		c.Objects = append(c.Objects, reports.ObjectResult{
			Object:  reports.Object{Name: fields[0], File: fields[3], Line: i + 1},
			Outcome: reports.ObjectOutcome(fields[1]), Policy: fields[2], Message: fields[4],
		})
	}
	return c
}

func objectChanges(t *testing.T, before, after []reports.Claim) string {
	t.Helper()
	var lines []string
	was, is := runOf(t, reports.Report{Claims: before}, nil), runOf(t, reports.Report{Claims: after}, nil)
	for _, c := range Compare(was, is) {
		if c.Object != nil {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(c.Kind, " ", c.Name, " ", c.File)))
		}
	}
	return strings.Join(lines, ", ")
}

func TestObjectKinds(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"a:passed b:failed", "b:failed a:passed", ""},
		{"a:failed::one.yaml", "a:failed::other.yaml", ""},
		{"a:passed", "a:failed", "regression a"},
		{"", "a:failed", "regression a"},
		{"", "a:incomplete", "regression a"},
		{"a:passed", "a:incomplete", "regression a"},
		{"a:passed", "a:excused", "regression a"},
		{"a:incomplete", "a:failed", "regression a"},
		{"a:failed:p", "a:failed:q", "regression a"},
		{"a:failed:p", "a:failed:p a:failed:q", "regression a"},
		{"a:failed", "a:failed a:failed", "regression a"},
		{"a:failed:p", "a:passed", "fix a"},
		{"a:failed:p a:failed:q", "a:failed:q", "fix a"},
		{"a:failed", "a:incomplete", "changed a"},
		{"a:incomplete", "a:excused", "changed a"},
		{"a:passed:::one", "a:passed:::other", "changed a"},
		{"", "a:passed", "added a"},
		{"a:failed", "", "removed a"},
		{"a:failed::x a:passed::y", "a:passed::x a:failed::y", "regression a y, fix a x"},
	} {
		got := objectChanges(t, []reports.Claim{checked("c/d", c.before)}, []reports.Claim{checked("c/d", c.after)})
		NewWithT(t).Expect(got).To(Equal(c.want), "%q to %q", c.before, c.after)
	}
}

func TestAnObjectIsAddedOrRemovedOnce(t *testing.T) {
	both := func(results string) []reports.Claim {
		return []reports.Claim{checked("c/d", results), checked("c/e", results)}
	}
	NewWithT(t).Expect(objectChanges(t, both("a:passed"), both("b:passed"))).To(Equal("added b, removed a"))
}

func TestAClaimWithNoResultsSaysNothingOfItsObjects(t *testing.T) {
	g := NewWithT(t)
	whole, untried, earlier := checked("c/d", "a:passed"), checked("c/d", ""), checked("c/d", "")
	untried.Objects, untried.Verdict = nil, reports.Inconclusive
	earlier.Objects, whole.Revision, untried.Revision = nil, 2, 2
	g.Expect(objectChanges(t, []reports.Claim{whole}, []reports.Claim{untried})).To(BeEmpty())
	g.Expect(objectChanges(t, []reports.Claim{earlier}, []reports.Claim{whole})).To(BeEmpty())
	g.Expect(objectChanges(t, []reports.Claim{untried}, []reports.Claim{whole})).To(Equal("regression known"))
}

func TestACheckThatNoLongerJudgesItsObjectsIsARegression(t *testing.T) {
	refuted := checked("c/d", "a:passed")
	partly, untried := refuted, refuted
	partly.Verdict, partly.Objects = reports.Inconclusive, checked("c/d", "a:incomplete").Objects[:1]
	untried.Verdict, untried.Objects = reports.Inconclusive, nil
	for _, was := range []reports.Claim{refuted, partly} {
		before := runOf(t, reports.Report{Claims: []reports.Claim{was}}, nil)
		for _, now := range [][]reports.Claim{{untried}, nil} {
			NewWithT(t).Expect(Compare(before, runOf(t, reports.Report{Claims: now}, nil))).
				To(ConsistOf(HaveField("Kind", Regression)))
		}
	}
}

func TestAChangedMutationShowsTheLinesThatDiffer(t *testing.T) {
	mutated := func(image string) *Run {
		c := checked("c/d", "a:passed")
		c.Objects[0].Diff = []string{"+ name: proxy", "+ image: " + image}
		return runOf(t, reports.Report{Claims: []reports.Claim{c}}, nil)
	}
	NewWithT(t).Expect(Compare(mutated("v1"), mutated("v2"))).To(ConsistOf(And(
		HaveField("Kind", Changed), HaveField("Diff", []string{"before: + image: v1", "now:    + image: v2"}))))
}
