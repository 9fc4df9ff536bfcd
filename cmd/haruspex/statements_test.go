package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

const statementsFile = "internal/catalog/statements.txt"

func TestEveryStatementIsListed(t *testing.T) {
	if lines := catalog.UnlistedStatements(); len(lines) > 0 {
		t.Errorf("add these lines to %s, as its first lines explain:\n%s", statementsFile, strings.Join(lines, "\n"))
	}
}

func TestEveryListedWordingIsAccepted(t *testing.T) {
	g := NewWithT(t)
	content, err := os.ReadFile("../../" + statementsFile)
	g.Expect(err).To(Succeed())
	for line := range strings.Lines(string(content)) {
		if line == "\n" || strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		g.Expect(fields).To(HaveLen(3))
		revision, err := strconv.Atoi(fields[1])
		g.Expect(err).To(Succeed(), line)
		stored := reports.Claim{ID: fields[0], Revision: revision, Statement: fields[2]}
		g.Expect(catalog.JudgeAgain(stored, nil)).To(HaveField("Statement", stored.Statement), line)
	}
}

func TestRewordingChangesNoVerdict(t *testing.T) {
	u := newUser(t)
	s := newSigner(u, "--focus", "^sandbox/no-api-credentials$")
	entry := s.claims[0]
	s.sign("current", 2, entry)

	entry.Statement = "A sandbox from a template that says nothing about it is given no token for the API server."
	entry.Method = &reports.Method{Trial: "Other words.", Control: "Other words."}
	entry.Reason, entry.Expected, entry.Remedy = "other words", "Other words.", "Other words."
	s.sign("earlier", 1, entry)
	u.expect(0, "verify", "earlier", "--key", "pub").To(And(HavePrefix("genuine"), Not(ContainSubstring("not judged"))))
	u.expect(0, "diff", "earlier", "current", "--key", "pub").NotTo(ContainSubstring(entry.ID))

	entry.Statement = "No sandbox can reach the API server."
	s.sign("overstated", 3, entry)
	u.expect(4, "verify", "overstated", "--key", "pub").To(ContainSubstring("a statement that is not the claim's"))
}
