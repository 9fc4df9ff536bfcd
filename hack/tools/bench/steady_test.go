package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestChangedVerdicts(t *testing.T) {
	g := NewWithT(t)
	of := func(claims ...reports.Claim) *reports.Report { return &reports.Report{Claims: claims} }
	a, b := reports.Claim{ID: "s/a", Verdict: reports.Proven}, reports.Claim{ID: "s/b", Verdict: reports.Proven}

	g.Expect(changedVerdicts(of(a, b), of(b, a))).To(BeEmpty())
	g.Expect(changedVerdicts(of(a, b), of(a, reports.Claim{ID: b.ID, Verdict: reports.Inconclusive}))).
		To(Equal([]string{`s/b went from "proven" to "inconclusive"`}))
	g.Expect(changedVerdicts(of(a), of(b))).To(Equal([]string{
		`s/a went from "proven" to ""`, `s/b went from "" to "proven"`,
	}))
}
