package selftest

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

func TestASabotageIsCaughtOnlyByTheVerdictsThatItNames(t *testing.T) {
	sabotage := &catalog.Sabotage{Refutes: []string{"a/refutes"}, Obscures: []string{"a/obscures"}}
	misses := func(first, second reports.Verdict, result reports.Result) []string {
		return Misses(sabotage, &reports.Report{Result: result, Claims: []reports.Claim{{ID: "a/refutes", Verdict: first}, {ID: "a/obscures", Verdict: second}}})
	}
	g := NewWithT(t)
	g.Expect(misses(reports.Refuted, reports.Inconclusive, reports.Failed)).To(BeEmpty())
	g.Expect(misses(reports.Inconclusive, reports.Inconclusive, reports.Incomplete)).To(ConsistOf(HavePrefix("a/refutes must be refuted")))
	g.Expect(misses(reports.Refuted, reports.Refuted, reports.Failed)).To(ConsistOf(HavePrefix("a/obscures must be inconclusive")))
	g.Expect(misses(reports.Proven, reports.Skipped, reports.Passed)).To(And(HaveLen(3), ContainElement("the run passed")))
}
