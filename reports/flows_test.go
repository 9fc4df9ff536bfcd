package reports

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAMatrixIsInBothPagesAsText(t *testing.T) {
	g := NewWithT(t)
	report := &Report{Claims: []Claim{{ID: "check-egress/matrix", Verdict: Proven, Evidence: "matrix.json"}}}
	files := Files{"matrix.json": []byte(`{"trial": {"matrix": {
		"endpoints": [{"name": "internet", "kind": "addresses"}, {"name": "<b>|web", "kind": "workload"}],
		"flows": [{"from": "<b>|web", "to": "internet", "open": "443/TCP"}]}}}`)}
	g.Expect(renderSummary(report, files)).To(ContainSubstring(`| \<b\>\|web | 443/TCP | internet |`))
	g.Expect(renderHTML(report, files)).To(
		And(ContainSubstring("<title>&lt;b&gt;|web to internet: 443/TCP</title>"), Not(ContainSubstring("<b>|"))))
}
