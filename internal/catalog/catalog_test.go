package catalog

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/reports"
)

func validClaim(id string, profile Profile) *Claim {
	return &Claim{
		ID: id, Profile: profile, Statement: "It holds.", Method: Method{Trial: "With.", Control: "Without."},
		Level: reports.Required, Remedy: "Fix it.",
		Judge: func(evidence []byte) Judgement { return Judgement{Verdict: reports.Verdict(evidence)} },
	}
}

// register gives the test a catalogue that has only these claims.
func register(t *testing.T, all ...*Claim) {
	t.Helper()
	t.Cleanup(func() {
		clear(claims)
		clear(sabotages)
	})
	for _, c := range all {
		NewWithT(t).Expect(AddClaim(c)).To(Succeed())
	}
}

func TestAClaimGetsDefaults(t *testing.T) {
	register(t, validClaim("a/one", ""))
	NewWithT(t).Expect(FindClaim("a/one")).To(And(
		HaveField("Revision", 1), HaveField("Timeout", 3*time.Minute),
		HaveField("Profile", Core), HaveField("Fidelity", reports.Real)))
}

func TestAMalformedClaimIsNotRegistered(t *testing.T) {
	g := NewWithT(t)
	register(t, validClaim("a/one", Core))
	for problem, spoil := range map[string]func(*Claim){
		"not suite/name": func(c *Claim) { c.ID = "a/../two" },
		"is taken":       func(c *Claim) { c.ID = "a/one" },
		"both arms":      func(c *Claim) { c.Method.Control = "" },
		"its Level":      func(c *Claim) { c.Level = "" },
		"no Remedy":      func(c *Claim) { c.Level, c.Remedy = reports.Advisory, "" },
		"Hazard":         func(c *Claim) { c.Hazard = true },
		"no profile":     func(c *Claim) { c.Profile = "quick" },
		"no fidelity":    func(c *Claim) { c.Fidelity = "fake" },
		"negative":       func(c *Claim) { c.Timeout = -1 },
	} {
		c := validClaim("a/two", Core)
		spoil(c)
		g.Expect(AddClaim(c)).To(MatchError(ContainSubstring(problem)))
	}
	g.Expect(Claims()).To(HaveLen(1))
}

func TestAnEntryHasWhatItsVerdictCallsFor(t *testing.T) {
	g, c := NewWithT(t), validClaim("a/one", Core)
	g.Expect(c.Entry(Judgement{Verdict: reports.Proven}).Remedy).To(BeEmpty())
	g.Expect(c.Entry(Judgement{Verdict: reports.Refuted}).Remedy).To(Equal(c.Remedy))
	g.Expect(c.Entry(Judgement{Verdict: reports.Inconclusive}).Expected).To(Equal(c.Statement))
	g.Expect(c.Entry(Judgement{Verdict: reports.Proven, Emulated: true}).Fidelity).To(Equal(reports.Emulated))
}

func TestJudgingAgainTrustsOnlyTheEvidence(t *testing.T) {
	g := NewWithT(t)
	register(t, validClaim("a/one", Core))
	recorded := reports.Claim{ID: "a/one", Revision: 1, Verdict: reports.Proven}
	g.Expect(JudgeAgain(recorded, []byte(reports.Refuted))).To(HaveField("Verdict", reports.Refuted))

	recorded.Skip = &reports.Skip{Need: "gpu"}
	g.Expect(JudgeAgain(recorded, nil)).Error().To(MatchError(ContainSubstring("which it does not need")))
	for _, unknown := range []reports.Claim{{ID: "a/one", Revision: 2}, {ID: "a/two", Revision: 1}} {
		g.Expect(JudgeAgain(unknown, nil)).Error().To(MatchError(reports.ErrUnknownClaim))
	}
}

func TestAClaimInALaneIsNotTriedOnEachNode(t *testing.T) {
	g, c := NewWithT(t), &Claim{Needs: []need.Need{{PerNode: true}}}
	g.Expect(c.IsPerNode()).To(BeTrue())
	c.Needs = append(c.Needs, need.Need{Lane: "gpu"})
	g.Expect(c.Lane()).To(Equal("gpu"))
	g.Expect(c.IsPerNode()).To(BeFalse())
}

func TestPreflightNamesTheClaimThatTheHostRulesOut(t *testing.T) {
	g := NewWithT(t)
	met := &Claim{ID: "a/one", Needs: []need.Need{{}, {Preflight: func(context.Context) error { return nil }}}}
	noGPU := func(context.Context) error { return errors.New("no GPU") }
	unmet := &Claim{ID: "a/two", Needs: []need.Need{{Preflight: noGPU}}}
	g.Expect(Preflight(t.Context(), []*Claim{met})).To(Succeed())
	g.Expect(Preflight(t.Context(), []*Claim{met, unmet})).To(MatchError("a/two: no GPU"))
}

func TestASabotageKnowsWhichClaimsMustNoticeIt(t *testing.T) {
	g := NewWithT(t)
	register(t, validClaim("a/one", Core))
	given := Sabotage{ID: "break", Description: "It breaks.", Apply: func(context.Context, *lab.Lab) {}}
	g.Expect(AddSabotage(given)).To(MatchError(ContainSubstring("names no claim")))
	given.Refutes, given.Obscures, given.Disturbs = []string{"a/one"}, []string{"b/one"}, "("
	g.Expect(AddSabotage(given)).To(MatchError(ContainSubstring("its Disturbs")))
	given.Disturbs = "^c/one$"
	g.Expect(AddSabotage(given)).To(Succeed())
	g.Expect(AddSabotage(given)).To(MatchError("its ID is taken"))

	s := FindSabotage("break")
	g.Expect(s.Expects("a/one")).To(Equal(reports.Refuted))
	g.Expect(s.Expects("b/one")).To(Equal(reports.Inconclusive))
	g.Expect(s.Expects("c/one")).To(BeEmpty())
	for id, reached := range map[string]bool{"a/two": true, "c/one": true, "c/two": false, "aa/one": false} {
		g.Expect(s.Reaches(&Claim{ID: id})).To(Equal(reached), id)
	}
	g.Expect(s.Check()).To(MatchError(ContainSubstring("b/one, which does not exist")))
	g.Expect(AddClaim(validClaim("b/one", Core))).To(Succeed())
	g.Expect(s.Check()).To(Succeed())
}
