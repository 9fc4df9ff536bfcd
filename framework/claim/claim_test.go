package claim

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

type attempt struct {
	Ran  bool          `json:"ran"`
	Read probe.Outcome `json:"read"`
}

func whole(id string) Claim[attempt] {
	return Claim[attempt]{
		ID: id, Statement: "Reading is denied.", Method: Method{Trial: "protected", Control: "unprotected"}, Level: Required,
		Observe: func(context.Context, *lab.Lab) Arms[attempt] { return Arms[attempt]{} },
		Premise: HaveField("Ran", BeTrue()),
		Control: HaveField("Read", HaveSucceeded()),
		Holds:   HaveField("Read", BeDeniedWith("EACCES")),
	}
}

var (
	registered = Describe(whole("test/registered"))
	allowed    = attempt{Ran: true, Read: probe.Outcome{Succeeded: true}}
	denied     = attempt{Ran: true, Read: probe.Outcome{Errno: "EACCES"}}
)

func TestAClaimThatIsNotWholeDoesNotRegister(t *testing.T) {
	for want, spoil := range map[string]func(*Claim[attempt]){
		"no Control":     func(c *Claim[attempt]) { c.Control = nil },
		"no Holds":       func(c *Claim[attempt]) { c.Holds = nil },
		"no Observe":     func(c *Claim[attempt]) { c.Observe = nil },
		"Method":         func(c *Claim[attempt]) { c.Method.Control = "" },
		"Level":          func(c *Claim[attempt]) { c.Level = "" },
		"no Remedy":      func(c *Claim[attempt]) { c.Level = Advisory },
		"no profile":     func(c *Claim[attempt]) { c.Profile = "quick" },
		"no fidelity":    func(c *Claim[attempt]) { c.Fidelity = "fake" },
		"is taken":       func(c *Claim[attempt]) { c.ID = registered.ID },
		"not suite/name": func(c *Claim[attempt]) { c.ID = "../../etc" },
	} {
		c := whole("test/spoiled")
		spoil(&c)
		NewWithT(t).Expect(func() { Describe(c) }).To(PanicWith(ContainSubstring(want)))
	}
	NewWithT(t).Expect(catalog.FindClaim("test/spoiled")).To(BeNil())
}

func TestVerdicts(t *testing.T) {
	for _, test := range []struct {
		trial, control attempt
		want           Judgement
	}{
		{
			denied,
			allowed,
			Judgement{Verdict: reports.Proven, Reason: "the trial held, and the control gave the other answer"},
		},
		{allowed, allowed, Judgement{
			Verdict:  reports.Refuted,
			Expected: "Reading is denied.",
			Reason:   "the trial broke the claim: Read: expected EACCES, but it succeeded",
		}},
		{denied, denied, Judgement{
			Verdict: reports.Inconclusive, Expected: "unprotected",
			Reason: "the control did not give the other answer: Read: expected success, but it failed with EACCES",
		}},
		{attempt{Read: denied.Read}, allowed, Judgement{
			Verdict:  reports.Inconclusive,
			Expected: "protected",
			Reason:   "the trial was not set up as intended: Ran: Expected false to be true",
		}},
	} {
		NewWithT(t).Expect(registered.Judge(Arms[attempt]{Trial: test.trial, Control: test.control})).To(Equal(test.want))
	}
}

func TestAFailedControlIsNeverARefutation(t *testing.T) {
	NewWithT(t).Expect(registered.Judge(Arms[attempt]{Trial: allowed, Control: denied}).Verdict).
		To(Equal(reports.Inconclusive))
}

func TestAMatcherThatCannotTellIsInconclusive(t *testing.T) {
	for want, holds := range map[string]types.GomegaMatcher{
		"Missing":             HaveField("Missing", BeTrue()),
		"a matcher panicked":  Show("anything", func(attempt) bool { panic("oops") }),
		"not a claim.attempt": HaveSucceeded(),
		"lacks a Control or":  nil,
	} {
		c := whole("test/unregistered")
		c.Holds = holds
		NewWithT(t).Expect(c.Judge(Arms[attempt]{Trial: denied, Control: allowed})).To(And(
			HaveField("Verdict", reports.Inconclusive), HaveField("Reason", ContainSubstring(want))))
	}
}

func TestDamagedEvidenceIsInconclusive(t *testing.T) {
	g := NewWithT(t)
	good := string(lab.JSON(Arms[attempt]{Trial: denied, Control: allowed}))
	judge := catalog.FindClaim(registered.ID).Judge
	g.Expect(judge([]byte(good)).Verdict).To(Equal(reports.Proven))
	for _, evidence := range []string{
		"", "null", "{}", "[]", good[:len(good)-1], good + good,
		`{"control":{"ran":true,"read":{"succeeded":true}}}`,
		strings.Replace(good, `"ran"`, `"extra":1,"ran"`, 1),
		strings.Repeat("[", 1<<20),
	} {
		g.Expect(judge([]byte(evidence)).Verdict).To(Equal(reports.Inconclusive), "%.80s", evidence)
	}
}
