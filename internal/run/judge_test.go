package run

import (
	"bytes"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

func TestRedactionNeverChangesAVerdict(t *testing.T) {
	g := NewWithT(t)
	r := &Runner{Options: Options{Redact: true}, redactor: redact.Redactor{Places: true}}
	r.redactor.Name("node", "leaked")
	c := &catalog.Claim{ID: "demo/holds", Judge: func(evidence []byte) catalog.Judgement {
		if bytes.Contains(evidence, []byte("leaked")) {
			return catalog.Judgement{Verdict: reports.Refuted}
		}
		return catalog.Judgement{Verdict: reports.Proven}
	}}
	v := r.judgeOne(c, worker.Observation{Evidence: []byte(`"10.1.2.3"`)})
	g.Expect(v.entry.Verdict).To(Equal(reports.Proven))
	g.Expect(v.evidence).To(ConsistOf(BeEquivalentTo(`"198.18.0.1"`)))
	v = r.judgeOne(c, worker.Observation{Evidence: []byte(`"leaked"`)})
	g.Expect(v.entry).To(And(HaveField("Verdict", reports.Inconclusive), HaveField("Evidence", "")))
	g.Expect(v.evidence).To(BeEmpty())

	r.Redact, c.Timed = false, true
	t.Setenv(timescale.Variable, "2")
	v = r.judgeOne(c, worker.Observation{Evidence: []byte(`"leaked"`)})
	g.Expect(v.entry.Verdict).To(Equal(reports.Inconclusive), "a slow host does not refute a time")
}
