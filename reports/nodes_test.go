package reports

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAClaimHasTheWorstOfItsNodesVerdicts(t *testing.T) {
	g, key := NewWithT(t), newKey(t)
	verify := func(recorded Verdict, evidence string) error {
		report, files := sample()
		c, dir := &report.Claims[0], t.TempDir()
		for i, verdict := range []Verdict{Proven, recorded} {
			c.Nodes = append(c.Nodes, NodeVerdict{
				Node:     fmt.Sprint("n", i),
				Verdict:  verdict,
				Fidelity: c.Fidelity,
				Evidence: NodeEvidencePath(c.ID, i),
			})
			files[NodeEvidencePath(c.ID, i)] = []byte([]string{"proven", evidence}[i])
		}
		g.Expect(Write(dir, report, files, key)).To(Succeed())
		return verifyError(dir, key)
	}
	g.Expect(verify(Proven, "proven")).To(Succeed())
	g.Expect(verify(Proven, "refuted")).
		To(MatchError(ContainSubstring("on n1: recorded as proven, but its evidence gives refuted")))
	g.Expect(verify(Refuted, "refuted")).To(MatchError(ContainSubstring("not the worst")))

	nodes := []NodeVerdict{
		{Verdict: Skipped, Skip: &Skip{Kind: NotApplicable}}, {Verdict: Proven}, {Verdict: Proven, Fidelity: Emulated},
		{Verdict: Skipped, Skip: &Skip{Kind: NotChecked}}, {Verdict: Inconclusive}, {Verdict: Refuted},
	}
	for i := range nodes {
		g.Expect(Claim{}.Worst(nodes[:i+1])).To(Equal(i))
	}
}

func TestAHazardOnOneNodeIsPresent(t *testing.T) {
	nodes := []NodeVerdict{{Verdict: Refuted}, {Verdict: Inconclusive}, {Verdict: Proven}}
	for i := range nodes {
		NewWithT(t).Expect(Claim{Hazard: true}.Worst(nodes[:i+1])).To(Equal(i))
	}
}
