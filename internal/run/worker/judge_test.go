package worker_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// echo is a claim whose evidence is its verdict.
func echo() *catalog.Claim {
	return &catalog.Claim{ID: "a/one", Judge: func(evidence []byte) catalog.Judgement {
		return catalog.Judgement{Verdict: reports.Verdict(evidence), Reason: "as seen"}
	}}
}

func seen(verdict reports.Verdict) worker.Observation {
	return worker.Observation{Evidence: []byte(verdict)}
}

func TestWithoutACompleteObservationNothingIsProven(t *testing.T) {
	g := NewWithT(t)
	inconclusive := func(reason string) OmegaMatcher {
		return And(HaveField("Verdict", reports.Inconclusive), HaveField("Reason", reason), HaveField("Skip", BeNil()))
	}
	g.Expect(worker.Observation{}.Judge(echo())).To(inconclusive("nothing was observed"))

	o := seen(reports.Proven)
	o.Skip, o.Finding = &reports.Skip{Need: "gpu"}, "no GPU"
	g.Expect(o.Judge(echo())).To(And(
		HaveField("Verdict", reports.Skipped), HaveField("Reason", "no GPU"), HaveField("Skip", o.Skip)))
	o.Failure = "it timed out"
	g.Expect(o.Judge(echo())).To(inconclusive("it timed out"))
}

func TestATrialThatMissedItsFaultGivesNoPassAndNoFinding(t *testing.T) {
	g, struck := NewWithT(t), &reports.Fault{Name: "pod-kill"}
	const missed = "the trial was not under the fault: it ended first"
	for _, c := range []struct {
		hazard     bool
		seen, want reports.Verdict
		reason     string
	}{
		{false, reports.Proven, reports.Inconclusive, missed},
		{true, reports.Proven, reports.Inconclusive, missed},
		{true, reports.Refuted, reports.Inconclusive, missed},
		{false, reports.Refuted, reports.Refuted, "as seen"}, // a broken promise needs no fault
		{false, reports.Inconclusive, reports.Inconclusive, "as seen"},
	} {
		claim, o := echo(), seen(c.seen)
		claim.Hazard, o.Exposure = c.hazard, fault.Exposure{Fault: struck}
		g.Expect(o.Judge(claim)).To(And(HaveField("Verdict", c.seen), HaveField("Fault", struck)), "%+v", c)

		o.Missed = "it ended first"
		entry := o.Judge(claim)
		g.Expect(entry).To(And(
			HaveField("Verdict", c.want), HaveField("Reason", c.reason), HaveField("Fault", struck)), "%+v", c)
		// verify would judge kept evidence again, and reach the other verdict.
		g.Expect(entry.Evidence != "").To(Equal(c.seen == c.want), "%+v", c)
	}
}

func TestASlowHostCannotRefuteATimedClaim(t *testing.T) {
	g, timed := NewWithT(t), echo()
	timed.Timed = true
	t.Setenv(timescale.Variable, "1")
	g.Expect(seen(reports.Refuted).Judge(timed).Verdict).To(Equal(reports.Refuted))
	t.Setenv(timescale.Variable, "3")
	g.Expect(seen(reports.Refuted).Judge(timed).Verdict).To(Equal(reports.Inconclusive))
	g.Expect(seen(reports.Proven).Judge(timed).Verdict).To(Equal(reports.Proven))
	g.Expect(seen(reports.Refuted).Judge(echo()).Verdict).To(Equal(reports.Refuted))
}

func TestAPassKeepsItsCleanupErrorAndDropsItsEvents(t *testing.T) {
	g, o := NewWithT(t), seen(reports.Proven)
	o.Events, o.CleanupError = []string{"BackOff"}, "a pod is left"
	g.Expect(o.Judge(echo())).To(And(
		HaveField("Verdict", reports.Proven), HaveField("Events", BeEmpty()), HaveField("CleanupError", o.CleanupError)))
	o.Evidence = []byte(reports.Refuted)
	g.Expect(o.Judge(echo()).Events).To(Equal(o.Events))
}

func TestObservedRecordsBothArmsOrFails(t *testing.T) {
	g := NewWithT(t)
	g.Expect(worker.Observed(1, 2).Evidence).To(MatchJSON(`{"trial": 1, "control": 2}`))
	g.Expect(worker.Observed(t.Fail, t.Fail).Failure).To(HavePrefix("recording the evidence"))
}

func TestFilteringMessagesLeavesTheEvidence(t *testing.T) {
	o := worker.Observation{Failure: "a", Finding: "b", CleanupError: "c", Events: []string{"d"}, Evidence: []byte("e")}
	o.FilterMessages(strings.ToUpper)
	NewWithT(t).Expect(o).To(Equal(worker.Observation{
		Failure: "A", Finding: "B", CleanupError: "C", Events: []string{"D"}, Evidence: []byte("e"),
	}))
}
