package diff

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestAFlowThatOpensFailsADiff(t *testing.T) {
	g := NewWithT(t)
	runWith := func(open string) *Run {
		report := &reports.Report{Claims: []reports.Claim{{ID: "a/matrix", Verdict: reports.Proven, Evidence: "e"}}}
		var run Run
		g.Expect(run.Add(report, reports.Files{"e": fmt.Appendf(nil, `{"trial": {"matrix": {
			"endpoints": [{"name": "a", "kind": "workload"}, {"name": "b", "kind": "workload"}],
			"flows": [{"from": "a", "to": "b", "open": %q}]}}}`, open)})).To(Succeed())
		return &run
	}
	g.Expect(Compare(runWith("80/TCP"), runWith("80/TCP"))).To(BeEmpty())
	g.Expect(Compare(runWith("80/TCP"), runWith("81/TCP"))).To(Equal([]Change{
		{Kind: Opened, Subject: "a", Old: "closed", New: "open", Diff: []string{"81/TCP to b"}},
		{Kind: Closed, Subject: "a", Old: "open", New: "closed", Diff: []string{"80/TCP to b"}},
	}))
	var redacted Run
	report := &reports.Report{Redacted: true, Claims: []reports.Claim{{ID: "a/matrix", Evidence: "e"}}}
	g.Expect(redacted.Add(report, reports.Files{"e": []byte(
		`{"trial": {"matrix": {"endpoints": [{"name": "198.18.0.1/24", "kind": "addresses", "bits": 24}]}}}`)})).To(Succeed())
	g.Expect(Compare(&redacted, &redacted)).To(HaveExactElements(HaveField("Kind", Regression)))
	g.Expect([]bool{Opened.Fails(), Closed.Fails()}).To(Equal([]bool{true, false}))
}
