package diff

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func runOf(t *testing.T, report reports.Report, files reports.Files) *Run {
	t.Helper()
	var run Run
	NewWithT(t).Expect(run.Add(&report, files)).To(Succeed())
	return &run
}

func claim(verdict reports.Verdict, fidelity reports.Fidelity) []reports.Claim {
	return []reports.Claim{{
		ID:       "a/b",
		Revision: 1,
		Level:    reports.Required,
		Verdict:  verdict,
		Fidelity: fidelity,
		Evidence: "e",
	}}
}

func TestKinds(t *testing.T) {
	states := map[string][]reports.Claim{"missing": nil, "emulated": claim(reports.Proven, reports.Emulated)}
	for _, verdict := range []reports.Verdict{reports.Proven, reports.Refuted, reports.Inconclusive, reports.Skipped} {
		states[string(verdict)] = claim(verdict, reports.Real)
	}
	for change, want := range map[[2]string]Kind{
		{"proven", "refuted"}:       Regression,
		{"proven", "inconclusive"}:  Regression,
		{"proven", "skipped"}:       Regression,
		{"proven", "missing"}:       Regression,
		{"proven", "emulated"}:      Regression,
		{"missing", "refuted"}:      Regression,
		{"skipped", "refuted"}:      Regression,
		{"refuted", "proven"}:       Fix,
		{"skipped", "proven"}:       Fix,
		{"inconclusive", "skipped"}: NewlySkipped,
		{"missing", "skipped"}:      NewlySkipped,
		{"refuted", "emulated"}:     Changed,
		{"refuted", "missing"}:      Changed,
		{"missing", "proven"}:       Changed,
		{"emulated", "proven"}:      Changed,
	} {
		before := runOf(t, reports.Report{Claims: states[change[0]]}, nil)
		after := runOf(t, reports.Report{Claims: states[change[1]]}, nil)
		NewWithT(t).Expect(Compare(before, after)).To(ConsistOf(HaveField("Kind", want)), "%v", change)
		NewWithT(t).Expect(Compare(after, after)).To(BeEmpty())
	}
}

func TestOnlyIntervalsThatAreApartHaveMoved(t *testing.T) {
	g := NewWithT(t)
	measuring := func(samples string, revision int) *Run {
		claims := claim(reports.Proven, reports.Real)
		claims[0].Revision = revision
		return runOf(t, reports.Report{Claims: claims}, reports.Files{
			"e": fmt.Appendf(nil, `{"trial": {"cost": {"name": "list", "unit": "ms", "samples": [%s]}}, "control": 0}`, samples),
		})
	}
	before := measuring("1, 2, 3, 4, 5, 6", 1)
	g.Expect(Compare(before, measuring("7, 8, 9, 9, 9, 9", 1))).To(ConsistOf(Change{
		Kind: Moved, Subject: "a/b", Old: "3.5 (1 to 6) ms", New: "9 (7 to 9) ms", Detail: "list, at cost",
	}))
	g.Expect(Compare(before, measuring("6, 8, 9, 9, 9, 9", 1))).To(BeEmpty())
	g.Expect(Compare(before, measuring("90, 99", 1))).To(BeEmpty(), "too few samples for an interval")
	g.Expect(Compare(before, measuring("7, 8, 9, 9, 9, 9", 2))).To(ConsistOf(HaveField("New", "revision 2")))
}

func TestANewClustersNameIsNoChange(t *testing.T) {
	on := func(cluster, kernel string) *Run {
		return runOf(t, reports.Report{
			Target:      reports.Target{Cluster: cluster},
			Environment: reports.Environment{Nodes: []reports.Node{{Name: cluster + "-worker", Kernel: kernel}}},
		}, nil)
	}
	NewWithT(t).Expect(Compare(on("one", "6.3"), on("two", "6.3"))).To(BeEmpty())
	NewWithT(t).Expect(Compare(on("one", "6.3"), on("two", "6.8"))).To(ConsistOf(And(
		HaveField("Subject", "Node worker"),
		HaveField("New", ContainSubstring("6.8")),
	)))
}

func TestAClosedHazardIsAFix(t *testing.T) {
	run := func(verdict reports.Verdict, marked bool) *Run {
		claims := claim(verdict, reports.Real)
		claims[0].Level, claims[0].Hazard = reports.Advisory, marked
		return runOf(t, reports.Report{Claims: claims}, nil)
	}
	g, present, absent := NewWithT(t), run(reports.Proven, true), run(reports.Refuted, true)
	closed := Change{Kind: Fix, Subject: "a/b", Old: "hazard present (advisory)", New: "hazard absent (advisory)"}
	g.Expect(Compare(present, absent)).To(ConsistOf(closed))
	g.Expect(Compare(run(reports.Proven, false), absent)).To(ConsistOf(closed), "an early release made the first")
	g.Expect(Compare(run(reports.Proven, false), present)).To(BeEmpty())
	g.Expect(Compare(absent, present)).To(ConsistOf(HaveField("Kind", Regression)))
}
