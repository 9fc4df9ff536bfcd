package catalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed statements.txt
var statementsFile string

var statementLines = strings.Split(statementsFile, "\n")

func (c *Claim) statementLine(statement string) string {
	return fmt.Sprintf("%s %d %s", c.ID, c.Revision, statement)
}

func (c *Claim) hasWording(statement string) bool {
	return slices.Contains(statementLines, c.statementLine(statement))
}

// meansTheSame reports whether statements.txt has both that statement and the claim's own.
// Someone else's claim may share an id with one of ours, and must not inherit its wordings.
func (c *Claim) meansTheSame(statement string) bool {
	return c.hasWording(c.Statement) && c.hasWording(statement)
}

// HasBuiltInClaims reports whether this binary has every claim in statements.txt.
func HasBuiltInClaims() bool {
	return !slices.ContainsFunc(statementLines, func(line string) bool {
		id, _, _ := strings.Cut(line, " ")
		return validID.MatchString(id) && claims[id] == nil
	})
}

// UnlistedStatements returns the lines that statements.txt lacks, the checks' claims included.
// A test requires none, so that no statement can change without a record of what it was.
func UnlistedStatements() []string {
	var lines []string
	for _, c := range claims {
		if !c.hasWording(c.Statement) {
			lines = append(lines, c.statementLine(c.Statement))
		}
	}
	slices.Sort(lines)
	return lines
}
