package site

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

// run is what the index shows of a report.
type run struct {
	// Dir is a path within the site, and Page one within Dir.
	Dir, Page        string
	Signer           signer
	StartedAt        time.Time
	Result           reports.Result
	Column, Headline string
	Kubernetes       string
	Caveats          []string
	NotJudged        int

	cells                    []cell
	requested                string
	setUp                    setUp
	notSelected              []string
	shard                    *reports.Shard
	sabotaged, reachedNoNode bool
}

var (
	// A cluster that lasts for one run has that run's id in its name.
	throwawayName = regexp.MustCompile(`^haruspex-[0-9a-f]{8}$`)
	minorVersion  = regexp.MustCompile(`\d+\.\d+`)
)

func newRun(v *reports.Verified) *run {
	report := v.Report
	r := &run{
		Page: reports.HTMLFile, StartedAt: report.StartedAt, Result: report.Result, Headline: report.Headline(),
		Kubernetes: report.Environment.Kubernetes,
		Caveats:    report.Caveats(), NotJudged: len(v.NotJudged),
		sabotaged: report.Sabotage != "", reachedNoNode: report.Target.Cluster == "",
		requested: report.Requested, shard: report.Shard, setUp: setUpOf(report), notSelected: report.Target.NotSelected,
	}
	if v.Content[r.Page] == nil { // an early release made it
		r.Page = reports.SummaryFile
	}
	cluster := cmp.Or(throwawayName.ReplaceAllString(report.Target.Cluster, "kind"), "no cluster")
	r.Column = strings.TrimSpace(cluster + " " + minorVersion.FindString(r.Kubernetes))
	if network := report.Environment.Network; network != "" && network != "default" {
		r.Column += " with " + network
	}
	// Many clusters' contexts have the same name.
	if uid := report.Target.KubeSystemUID; report.Target.Foreign != nil && uid != "" {
		r.Column += fmt.Sprintf(" (%.8s)", uid)
	}
	if r.reachedNoNode && r.requested != "" {
		r.Column += " for " + r.requested
	}
	if report.Under != "" {
		r.Column += " under " + report.Under
	}
	for _, c := range report.Claims {
		c = c.WithHazardMarked()
		r.cells = append(r.cells, cell{
			Claim: brief(c), Run: r,
			result: report.ResultOf(c), severity: report.SeverityOf(c), standing: report.StandingOf(c),
		})
	}
	return r
}

// brief keeps only the texts of a finding, since a site of thousands of reports is built in memory.
func brief(c reports.Claim) reports.Claim {
	const maxTextLength = 1000
	kept := reports.Claim{
		ID: c.ID, Level: c.Level, Verdict: c.Verdict, Fidelity: c.Fidelity, Hazard: c.Hazard, Waived: c.Waived, Skip: c.Skip,
		Custom: c.Custom,
	}
	if !c.Outcome().IsGood() {
		kept.Statement, kept.Reason, kept.Remedy = c.Statement, plaintext.Short(c.Reason, maxTextLength), c.Remedy
	}
	return kept
}

type index struct {
	Result   reports.Result
	Note     string
	Columns  []*column
	Promises promiseTable
	Findings []finding
	Groups   []rowGroup
	// History has the newest run first, and Signers one run for each key or identity.
	History, Signers []*run
}

type row struct {
	ID    string
	Cells []cell
}

func newIndex(runs map[string]*run) index {
	x := index{History: slices.SortedFunc(maps.Values(runs), func(a, b *run) int {
		return cmp.Or(b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.Dir, b.Dir))
	})}
	columns, ids, tried, signers := map[string]*column{}, map[string]bool{}, map[[2]string]bool{}, map[string]*run{}
	for _, r := range x.History {
		if signers[r.Signer.Trusted] = r; r.sabotaged { // that says nothing of a sound cluster
			continue
		}
		for _, c := range r.cells {
			attempt := [2]string{r.requested, c.ID}
			if r.reachedNoNode && tried[attempt] { // a failed set-up counts until its claims are tried again on such a cluster
				continue
			}
			if ids[c.ID], tried[attempt] = true, true; columns[r.Column] == nil {
				columns[r.Column] = newColumn(r)
			}
			columns[r.Column].offer(c)
		}
	}
	x.Columns, x.Signers = inOrder(columns), inOrder(signers)
	if x.Result = reports.Passed; len(columns) == 0 {
		x.Result = reports.Incomplete
	}
	for _, c := range x.Columns {
		c.conclude()
		x.Result = x.Result.Or(c.Result)
	}
	x.Note = noteOn(x.Columns...)
	var rows []row
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		r := row{ID: id}
		for _, c := range x.Columns {
			r.Cells = append(r.Cells, c.cells[id])
		}
		rows = append(rows, r)
	}
	x.Promises = promiseTableOf(x.Columns)
	x.Findings, x.Groups = findingsOf(rows), groupsOf(rows, x.Promises.Rows)
	return x
}

func inOrder[V any](byName map[string]V) (values []V) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

var notPlain = regexp.MustCompile(`[^a-z0-9.]+`)

// badgePath stays the same from one site to the next. The digest tells apart titles that look alike in a path.
func badgePath(title string) string {
	return fmt.Sprintf("badges/%.60s-%.3x.svg", notPlain.ReplaceAllString(title, "-"), sha256.Sum256([]byte(title)))
}
