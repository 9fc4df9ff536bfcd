// Package claimtest tests a claim's Premise, Control and Holds without a cluster,
// on evidence that was recorded on one and then doctored.
package claimtest

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// Recording is a claim with the evidence of a run in which it was proven.
type Recording[E any] struct {
	t        *testing.T
	claim    *claim.Claim[E]
	evidence []byte
}

// Recorded reads testdata/NAME.json, a copy of the evidence for SUITE/NAME from a report. It checks
// that the evidence proves the claim, and that no empty, swapped or repeated arm does.
func Recorded[E any](t *testing.T, c *claim.Claim[E]) *Recording[E] {
	t.Helper()
	evidence, err := os.ReadFile(filepath.Join("testdata", path.Base(c.ID)+".json"))
	if err != nil {
		t.Fatal(err)
	}
	r := &Recording[E]{t: t, claim: c, evidence: evidence}
	if judged := catalog.FindClaim(c.ID).Judge(evidence); judged.Verdict != reports.Proven {
		t.Fatalf("the recorded evidence is %s: %s", judged.Verdict, judged.Reason)
	}
	arms := r.arms()
	var empty E
	for name, doctored := range map[string]claim.Arms[E]{
		"an empty trial":        {Trial: empty, Control: arms.Control},
		"an empty control":      {Trial: arms.Trial, Control: empty},
		"the arms swapped":      {Trial: arms.Control, Control: arms.Trial},
		"the trial run twice":   {Trial: arms.Trial, Control: arms.Trial},
		"the control run twice": {Trial: arms.Control, Control: arms.Control},
	} {
		if c.Judge(doctored).Verdict == reports.Proven {
			t.Errorf("%s is proven with %s", c.ID, name)
		}
	}
	return r
}

func (r *Recording[E]) arms() claim.Arms[E] {
	var arms claim.Arms[E]
	if err := json.Unmarshal(r.evidence, &arms); err != nil {
		r.t.Fatal(err)
	}
	return arms
}

// RefutedWhen checks that the claim is refuted once doctor has changed the trial.
func (r *Recording[E]) RefutedWhen(what string, doctor func(trial *E)) {
	r.t.Helper()
	r.expect(reports.Refuted, what, func(arms *claim.Arms[E]) { doctor(&arms.Trial) })
}

// InconclusiveWhen checks that the claim is inconclusive once doctor has changed either arm.
func (r *Recording[E]) InconclusiveWhen(what string, doctor func(trial, control *E)) {
	r.t.Helper()
	r.expect(reports.Inconclusive, what, func(arms *claim.Arms[E]) { doctor(&arms.Trial, &arms.Control) })
}

func (r *Recording[E]) expect(verdict reports.Verdict, what string, doctor func(*claim.Arms[E])) {
	r.t.Helper()
	arms := r.arms()
	doctor(&arms)
	judged := r.claim.Judge(arms)
	if judged.Verdict != verdict {
		r.t.Errorf("when %s, %s must be %s, and is %s: %s", what, r.claim.ID, verdict, judged.Verdict, judged.Reason)
	}
	r.t.Logf("when %s: %s", what, judged.Reason)
}
