package aiconformance

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

const (
	// reportDir is where a submission has the signed report.
	reportDir = "haruspex-report"
	// notePrefix starts each line of ours in a requirement's notes.
	notePrefix = "Haruspex: "
	fileScheme = "file://"
)

// forgetEarlierExport lets a submission be the product file of the next, without old findings beside the new.
func (r *requirement) forgetEarlierExport() {
	r.Evidence = slices.DeleteFunc(r.Evidence, func(link string) bool {
		return link == "" || strings.HasPrefix(strings.TrimPrefix(link, fileScheme), reportDir+"/")
	})
	lines := slices.DeleteFunc(strings.Split(r.Notes, "\n"), func(line string) bool {
		return strings.HasPrefix(line, notePrefix)
	})
	r.Notes = strings.TrimSpace(strings.Join(lines, "\n"))
}

// fillIn puts an answer after the vendor's own evidence and notes.
func (r *requirement) fillIn(a Answer, report *reports.Report) {
	r.Status = a.Status
	if a.Status != "" { // with any evidence, CNCF would want a status
		r.Evidence = append(r.Evidence, a.evidence(report)...)
	}
	for _, line := range a.notes(report) {
		r.Notes += "\n" + notePrefix + plaintext.Line(line)
	}
	r.Notes = strings.TrimSpace(r.Notes)
}

func (a Answer) evidence(report *reports.Report) (links []string) {
	if citesTests(report) {
		for _, c := range a.proofs {
			links = append(links, fileScheme+path.Join(reportDir, reports.JUnitFile)+"#"+c.ID)
		}
	}
	for _, c := range a.observed {
		links = append(links, path.Join(reportDir, c.Evidence))
	}
	if len(links) > 0 {
		links = append(links, path.Join(reportDir, reports.SummaryFile))
	}
	return links
}

// citesTests follows CNCF, which asks for test results from 1.37 on. It refuses a junit.xml with any failure, even of
// a SHOULD, and ours has one exactly if the run did not pass.
func citesTests(report *reports.Report) bool {
	return report.Result == reports.Passed &&
		!slices.Contains([]string{"v1.33", "v1.34", "v1.35", "v1.36"}, minorOf(report.Environment.Kubernetes))
}

func (a Answer) notes(report *reports.Report) []string {
	if len(claimsOf[a.ID]) == 0 {
		return []string{string(a.Outcome) + ". There is no experiment for this requirement."}
	}
	lines := []string{fmt.Sprintf("%s, by a run on Kubernetes %s on %s.",
		a.Outcome, report.Environment.Kubernetes, report.StartedAt.UTC().Format(time.DateOnly))}
	for _, c := range a.proofs {
		lines = append(lines, fmt.Sprintf("%s is proven. %s", c.ID, c.Statement))
	}
	for _, gap := range a.Gaps {
		lines = append(lines, strings.TrimSuffix(gap, ".")+".")
	}
	if len(a.proofs) == 0 {
		return lines
	}
	if report.Target.Foreign == nil {
		lines = append(lines, "the cluster was a kind cluster that Haruspex created, with add-ons that it installed.")
	}
	return append(lines, report.Caveats()...)
}
