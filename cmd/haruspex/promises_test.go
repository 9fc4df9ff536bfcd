package main

import (
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/report/control"
	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/reports"
)

func TestEveryClaimIsInOnePromiseOrOutsideOnPurpose(t *testing.T) {
	const help = "%s: see internal/report/promise/promises.yaml"
	g := NewWithT(t)
	var placed, all []string
	for _, p := range promise.BuiltIn.Promises {
		g.Expect([]string{p.Title, p.About}).NotTo(ContainElement(""))
		g.Expect(p.Claims).NotTo(BeEmpty(), p.Title)
		placed = append(placed, p.IDs()...)
	}
	for _, outside := range promise.BuiltIn.Outside {
		g.Expect(outside.Why).NotTo(BeEmpty())
		placed = slices.Concat(placed, outside.Claims, outside.Hazards)
	}
	for _, c := range catalog.Claims() {
		all = append(all, c.ID)
		g.Expect(promise.IsPlaced(c.ID)).To(BeTrue(), help, c.ID)
		g.Expect(promise.IsHazard(c.ID)).To(Equal(c.Hazard), help, c.ID)
		g.Expect(c.Remedy).NotTo(BeEmpty(), "%s needs a Remedy, for when it is a finding", c.ID)
	}
	g.Expect(placed).To(ConsistOf(all))
}

func TestMappingsNameOnlyClaimsThatCanBeEvidence(t *testing.T) {
	g := NewWithT(t)
	frameworks, err := control.Load([]string{"../../examples/controls.yaml"})
	g.Expect(err).To(Succeed())
	g.Expect(control.ClaimsOf(frameworks)).NotTo(BeEmpty())
	for _, id := range control.ClaimsOf(frameworks) {
		g.Expect(catalog.FindClaim(id)).To(And(Not(BeNil()), HaveField("Fidelity", reports.Real)), id)
	}
}

func TestAControlHeedsTheHazardsThatContradictItsClaims(t *testing.T) {
	for _, f := range control.BuiltIn() {
		for _, c := range f.Controls {
			for _, p := range promise.BuiltIn.Promises {
				if slices.ContainsFunc(c.Claims, func(id string) bool { return slices.Contains(p.Claims, id) }) {
					NewWithT(t).Expect(c.Claims).To(ContainElements(p.Unless), c.ID)
				}
			}
		}
	}
}

func TestVerifyAnswersByPromise(t *testing.T) {
	s := newSigner(copyOfStoredReport(t), "--focus", "^(escape|userns)/")
	s.sign("today", 1, s.claims...)
	s.expect(0, "verify", "today", "--key", "pub").To(MatchRegexp(
		`(?s)\nheld +Containers cannot reach the node.*3 hazards present\nheld +Escapes gain no.*2 hazards present\n` +
			`not tried .*\nother claims 1 hazard present, 3 proven\n\npassed`))
	s.expect(0, "verify", "report-v1", "--key", "report-v1.pub").To(And(
		MatchRegexp(`held +Containers cannot reach the node.*3 hazards present`),
		MatchRegexp(`not tried +Sandboxes are closed.*not in this report`),
	))
	s.claims[0].Revision++
	s.sign("revised", 1, s.claims...)
	s.expect(0, "verify", "revised", "--key", "pub").
		To(MatchRegexp(`partly shown Containers cannot reach the node.*1 proven \(not judged\)`))

	stored, err := filepath.Abs("../../internal/check/userns/testdata/report-v1")
	NewWithT(t).Expect(err).To(Succeed())
	s.expect(1, "verify", stored, "--key", stored+".pub").NotTo(ContainSubstring("not tried"))
}
