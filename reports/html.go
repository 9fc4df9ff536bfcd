package reports

import (
	"bytes"
	"cmp"
	_ "embed"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/report/control"
	"github.com/haruspex/haruspex/internal/report/evidence"
	"github.com/haruspex/haruspex/internal/report/page"
	"github.com/haruspex/haruspex/internal/report/plot"
	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/internal/report/standing"
)

//go:embed report.html.tmpl
var htmlTemplate string

const (
	// Evidence past these limits is left to its file, so that the page stays quick.
	maxRows, maxCellLength = 150, 300
	// briefRows is the most that are shown unasked.
	briefRows = 12
	// A claim shows its worst results, and folds the next away. Any more are left to report.json.
	shownResults, maxHTMLResults = 100, 10000
)

type htmlReport struct {
	*Report
	Answers    []promise.Answer
	Groups     []htmlGroup
	Suites     []string
	Flows      *htmlFlows
	Controls   []control.Assessment
	Disclaimer string
}

type htmlGroup struct {
	Title   string
	Entries []htmlClaim
}

type htmlClaim struct {
	Claim
	Suite    string
	Waiver   *Waiver
	Plots    []plot.Plot
	Rows     []htmlRow
	MoreRows int
	Results  htmlResults
}

// htmlResults are the results of a claim's objects, with the worst first.
type htmlResults struct {
	Shown, Folded ObjectResults
	LeftOut       int
}

func tableOf(results ObjectResults) htmlResults {
	kept := results.WorstFirst()[:min(len(results), maxHTMLResults)]
	shown := min(len(kept), shownResults)
	return htmlResults{Shown: kept[:shown], Folded: kept[shown:], LeftOut: len(results) - len(kept)}
}

// htmlRow is one field of the trial and the control.
type htmlRow struct {
	Path    string
	Texts   [2]string
	Differs bool
}

func (r htmlReport) Took() time.Duration { return r.FinishedAt.Sub(r.StartedAt).Round(time.Second) }

func (r htmlReport) Has(fidelity Fidelity) bool {
	return slices.ContainsFunc(r.Claims, func(c Claim) bool { return c.Fidelity == fidelity })
}

// Filters are the values of the verdict filter that show the claim.
func (c htmlClaim) Filters() string {
	words := strings.ReplaceAll(string(c.Outcome()), " ", "-")
	if c.Outcome().IsOpen() {
		words += " not-proven"
	}
	if c.Waived {
		words += " waived"
	}
	return words
}

// StatementOf is "" for a claim that has no verdict.
func (r htmlReport) StatementOf(s standing.Standing) string {
	if !s.HasVerdict() {
		return ""
	}
	return r.claim(s.ID).Statement
}

func (c htmlClaim) IsBrief() bool { return len(c.Rows) <= briefRows }

func htmlClaimOf(r *Report, c Claim, files Files) htmlClaim {
	arms := evidence.Arms(files[c.Evidence])
	rows := sideBySide(arms)
	return htmlClaim{
		Claim: c, Suite: path.Dir(c.ID), Waiver: r.WaiverOf(c.ID), Results: tableOf(c.Objects),
		Plots: plot.Of(evidence.ShapesOf(arms...)),
		Rows:  rows[:min(len(rows), maxRows)], MoreRows: max(0, len(rows)-maxRows),
	}
}

func renderHTML(r *Report, files Files) ([]byte, error) {
	view := htmlReport{Report: r, Answers: r.Answers(), Flows: htmlFlowsOf(r, files), Disclaimer: control.Disclaimer}
	if len(view.Answers) > 0 {
		view.Controls = control.Assess(control.BuiltIn(), r.Standings())
	}
	for _, group := range r.Groups() {
		shown := htmlGroup{Title: group.Title}
		for _, c := range group.Claims {
			shown.Entries = append(shown.Entries, htmlClaimOf(r, c, files))
			view.Suites = append(view.Suites, path.Dir(c.ID))
		}
		view.Groups = append(view.Groups, shown)
	}
	view.Suites = slices.Compact(slices.Sorted(slices.Values(view.Suites)))
	var out bytes.Buffer
	err := page.Must(htmlTemplate).Execute(&out, view)
	return out.Bytes(), err
}

func sideBySide(arms []evidence.Arm) (rows []htmlRow) {
	places := map[string]int{}
	for side, arm := range arms {
		for _, leaf := range arm.Leaves() {
			if _, known := places[leaf.Path]; !known {
				places[leaf.Path], rows = len(rows), append(rows, htmlRow{Path: cmp.Or(leaf.Path, "value")})
			}
			rows[places[leaf.Path]].Texts[side] = leaf.Text
		}
	}
	for i, row := range rows {
		rows[i].Differs = row.Texts[0] != row.Texts[1]
		for side, text := range row.Texts {
			if len(text) > maxCellLength {
				rows[i].Texts[side] = strings.ToValidUTF8(text[:maxCellLength], "") + "…"
			}
		}
	}
	return rows
}
