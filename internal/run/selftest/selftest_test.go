package selftest

import (
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

func TestASabotageIsCaughtOnlyByTheVerdictsThatItNames(t *testing.T) {
	sabotage := &catalog.Sabotage{Refutes: []string{"a/refutes"}, Obscures: []string{"a/obscures"}}
	misses := func(first, second reports.Verdict, result reports.Result) []string {
		return Misses(sabotage, &reports.Report{
			Result: result,
			Claims: []reports.Claim{{ID: "a/refutes", Verdict: first}, {ID: "a/obscures", Verdict: second}},
		})
	}
	g := NewWithT(t)
	g.Expect(misses(reports.Refuted, reports.Inconclusive, reports.Failed)).To(BeEmpty())
	g.Expect(misses(reports.Inconclusive, reports.Inconclusive, reports.Incomplete)).
		To(ConsistOf(HavePrefix("a/refutes must be refuted")))
	g.Expect(misses(reports.Refuted, reports.Refuted, reports.Failed)).
		To(ConsistOf(HavePrefix("a/obscures must be inconclusive")))
	g.Expect(misses(reports.Proven, reports.Skipped, reports.Passed)).To(And(HaveLen(3), ContainElement("the run passed")))
}

func TestAnUnrelatedClaimMustStayProven(t *testing.T) {
	g, sabotage := NewWithT(t), &catalog.Sabotage{ID: "broad", Refutes: []string{"a/named"}}
	under := func(other reports.Verdict) *reports.Report {
		report := &reports.Report{Claims: []reports.Claim{
			{ID: "a/named", Level: reports.Advisory, Verdict: reports.Refuted},
			{ID: "b/unrelated", Level: reports.Required, Verdict: other},
		}}
		report.Result = report.Conclude()
		return report
	}
	g.Expect(Misses(sabotage, under(reports.Proven))).To(BeEmpty())
	g.Expect(Misses(sabotage, under(reports.Inconclusive))).To(ConsistOf(HavePrefix("b/unrelated must be proven")))
	outcomes := []outcome{
		{sabotage, under(reports.Proven)},
		{sabotage, under(reports.Inconclusive)},
		{sabotage, &reports.Report{}},
	}
	g.Expect(matrix(outcomes)).To(HaveSuffix(`
             1  2  3
a/named      R  R  .
b/unrelated  P  I! .
` + legend))
}

func TestASabotageIsLeftOutOnlyIfNobodyAskedForIt(t *testing.T) {
	g, here, absent := NewWithT(t), []*catalog.Claim{{ID: "a/here"}}, []*catalog.Claim{{ID: "a/absent"}}
	cases := []Case{
		{Sabotage: &catalog.Sabotage{}, Claims: here},
		{Sabotage: &catalog.Sabotage{ID: "second"}, Claims: absent},
	}
	g.Expect(applicable(cases, here, "default")).To(Equal(cases[:1]))
	g.Expect(applicable(cases, nil, "default")).Error().To(HaveOccurred())
	cases[1].asked = true
	g.Expect(applicable(cases, here, "default")).Error().To(MatchError(ContainSubstring("second")))
}

func TestASabotageOfAnotherNetworkIsNotApplied(t *testing.T) {
	g, claims := NewWithT(t), []*catalog.Claim{{ID: "a/here"}}
	cases := []Case{{Sabotage: &catalog.Sabotage{Network: "cilium"}, Claims: claims}}
	g.Expect(applicable(cases, claims, "cilium")).To(Equal(cases))
	g.Expect(applicable(cases, claims, "default")).To(BeEmpty())
	cases[0].asked = true
	g.Expect(applicable(cases, claims, "default")).Error().To(MatchError(ContainSubstring("--network cilium")))
}

func TestOnlyClaimsThatASabotageDoesNotReachAreDrawn(t *testing.T) {
	g := NewWithT(t)
	claims := []*catalog.Claim{{ID: "a/named"}, {ID: "a/beside"}, {ID: "b/disturbed"}, {ID: "b/far"}, {ID: "ab/far"}}
	sabotage, random := &catalog.Sabotage{Refutes: []string{"a/named"}, Disturbs: "disturbed"}, rand.New(rand.NewPCG(1, 0))
	g.Expect(unrelated(sabotage, claims, 9, random)).To(ConsistOf(claims[3:]))
	g.Expect(unrelated(sabotage, claims, 1, random)).To(HaveExactElements(BeElementOf(claims[3:])))
}

func TestASabotageThatOnlyClosesAHazardMayLeaveAPass(t *testing.T) {
	sabotage := &catalog.Sabotage{Refutes: []string{"a/hazard"}}
	misses := func(verdict reports.Verdict) []string {
		hazard := reports.Claim{ID: "a/hazard", Level: reports.Advisory, Hazard: true, Verdict: verdict}
		return Misses(sabotage, &reports.Report{Result: reports.Passed, Claims: []reports.Claim{hazard}})
	}
	NewWithT(t).Expect(misses(reports.Refuted)).To(BeEmpty())
	NewWithT(t).Expect(misses(reports.Proven)).To(ContainElement("the run passed"))
}
