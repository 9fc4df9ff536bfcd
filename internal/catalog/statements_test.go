package catalog

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func listWordings(t *testing.T, lines ...string) {
	t.Helper()
	embedded := statementLines
	t.Cleanup(func() { statementLines = embedded })
	statementLines = lines
}

func TestOnlyAListedWordingIsSupported(t *testing.T) {
	register(t, validClaim("a/one", Core), validClaim("a/two", Check))
	listWordings(t,
		"a/one 1 It is so.", "a/one 1 It holds.", "a/one 2 It holds more.", "a/two 1 Another claim holds.")
	for _, c := range []struct{ id, recorded, supported string }{
		{"a/one", "It is so.", "It is so."},
		{"a/one", "It holds.", "It holds."},
		{"a/one", "All is well.", "It holds."},
		{"a/one", "It is", "It holds."},
		{"a/one", "It holds more.", "It holds."},
		{"a/one", "Another claim holds.", "It holds."},
		{"a/two", "Another claim holds.", "It holds."}, // its own statement is not listed
	} {
		entry := reports.Claim{ID: c.id, Revision: 1, Statement: c.recorded}
		NewWithT(t).Expect(JudgeAgain(entry, nil)).To(HaveField("Statement", c.supported), "%+v", c)
	}
	NewWithT(t).Expect(FindClaim("a/one").Entry(Judgement{}).Custom).To(BeFalse())
	NewWithT(t).Expect(FindClaim("a/two").Entry(Judgement{}).Custom).To(BeTrue())
	NewWithT(t).Expect(UnlistedStatements()).To(ConsistOf("a/two 1 It holds."))
}
