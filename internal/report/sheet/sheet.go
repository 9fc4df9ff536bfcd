// Package sheet writes a report's evidence for controls as CSV.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/report/control"
	"github.com/haruspex/haruspex/internal/report/standing"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

var (
	controlColumns = []string{"Framework", "Control", "Summary", "Evidence", "Verdicts", "Claims can show", "Mapping"}
	claimColumns   = []string{"Claim", "Verdict", "Level", "Statement", "Seen", "Remedy", "Evidence file"}
	// A sheet gets filtered and sorted, so every row says which run it is from, and how far that counts.
	runColumns = []string{"Cluster", "Run", "Result", "Caveats", "Signer", "Time"}
)

// Write gives each claim of each control a row. So it does a control with no claims, and a claim with no control.
func Write(out io.Writer, verified *reports.Verified, frameworks []control.Framework) error {
	report := verified.Report
	claims := map[string]reports.Claim{}
	for _, c := range report.Claims {
		claims[c.ID] = c
	}
	rows, run := [][]string{slices.Concat(controlColumns, claimColumns, runColumns)}, runCells(verified)
	listed := map[string]bool{}
	for _, a := range control.Assess(frameworks, report.Standings()) {
		for _, r := range a.Results {
			cells := texts(a.Title, r.ID, r.Summary, string(r.Evidence), r.Note(), r.Shows, a.Source)
			if len(r.Standings) == 0 {
				rows = append(rows, slices.Concat(cells, make([]string, len(claimColumns)), run))
			}
			for _, s := range r.Standings {
				rows = append(rows, slices.Concat(cells, claimCells(s, claims[s.ID]), run))
				listed[s.ID] = listed[s.ID] || s.HasVerdict()
			}
		}
	}
	for _, c := range report.Claims {
		if !listed[c.ID] {
			noControl := make([]string, len(controlColumns))
			rows = append(rows, slices.Concat(noControl, claimCells(report.StandingOf(c), c), run))
		}
	}
	// Excel takes a file with no byte-order mark for the system's code page.
	if _, err := io.WriteString(out, "\ufeff"); err != nil {
		return err
	}
	writer := csv.NewWriter(out)
	writer.UseCRLF = true
	return writer.WriteAll(rows)
}

func claimCells(s standing.Standing, c reports.Claim) []string {
	if !s.HasVerdict() {
		c = reports.Claim{} // it may be someone's own, with the same id
	}
	return texts(s.ID, s.String(), string(c.Level), c.Statement, c.Reason, c.NextStep(), c.Evidence)
}

func runCells(verified *reports.Verified) []string {
	r := verified.Report
	return texts(
		r.Target.Cluster,
		"started "+r.StartedAt.UTC().Format(time.RFC3339),
		string(r.Result)+": "+r.Headline(),
		strings.Join(append(r.Caveats(), control.Disclaimer), " "),
		verified.Who(),
		verified.When(),
	)
}

func texts(values ...string) (cells []string) {
	for _, value := range values {
		cells = append(cells, asText(value))
	}
	return cells
}

// Excel cuts a cell at 32,767 characters.
const maxCellLength = 30000

// The second four are the full-width forms, which some locales take for the first four.
const formulaSigns = `[-=+@－＝＋＠]`

var (
	formula = regexp.MustCompile(`^[\p{Cf}" ]*` + formulaSigns)
	// Where the list separator is a semicolon, a spreadsheet starts a new cell there.
	formulaAfterSemicolon = regexp.MustCompile(`;([\p{Cf}" ]*` + formulaSigns + `)`)
	// A spreadsheet would turn 5.10 into 5.1, and 5.3.1 or MAR-1 into a date.
	value = regexp.MustCompile(`(?i)^(true|false|#.*|` +
		`([\d\p{Sc}.,:/%() +-]|e|[ap]m|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)+)$`)
)

// asText puts an apostrophe before anything that a spreadsheet would compute or convert.
func asText(text string) string {
	text = plaintext.Log(plaintext.Short(text, maxCellLength))
	text = formulaAfterSemicolon.ReplaceAllString(text, ";'$1")
	if formula.MatchString(text) || value.MatchString(text) {
		return "'" + text
	}
	return text
}
