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

	"github.com/haruspex/haruspex/reports"
)

// run is what the index shows of a report.
type run struct {
	// Dir, Page and Key are paths: Page within Dir, and the others within the site.
	Dir, Page, Key string
	Fingerprint    string
	StartedAt      time.Time
	Result         reports.Result
	Column, Tally  string
	Kubernetes     string
	Caveats        []string
	NotJudged      int

	cells                    []cell
	sabotaged, reachedNoNode bool
}

// cell is one verdict.
type cell struct {
	id      string
	Verdict reports.Verdict
	Tags    []string
	Run     *run
	// IsOld is set if the column has a run that is over a day newer.
	IsOld   bool
	result  reports.Result
	excused bool
}

// Link leads to the claim in its report.
func (c cell) Link() string { return c.Run.Dir + "/" + c.Run.Page + "#" + c.id }

var (
	// A cluster that lasts for one run has that run's id in its name.
	throwawayName = regexp.MustCompile(`^haruspex-[0-9a-f]{8}$`)
	minorVersion  = regexp.MustCompile(`\d+\.\d+`)
)

func newRun(v *reports.Verified) *run {
	report := v.Report
	r := &run{
		Page: reports.HTMLFile, StartedAt: report.StartedAt, Result: report.Result, Tally: report.Tally(), Kubernetes: report.Environment.Kubernetes,
		Caveats: report.Caveats(), NotJudged: len(v.NotJudged), sabotaged: report.Sabotage != "", reachedNoNode: report.Target.Cluster == "",
	}
	if v.Content[r.Page] == nil { // an early release made it
		r.Page = reports.SummaryFile
	}
	r.Column = strings.TrimSpace(cmp.Or(throwawayName.ReplaceAllString(report.Target.Cluster, "kind"), "no cluster") + " " + minorVersion.FindString(r.Kubernetes))
	if report.Under != "" {
		r.Column += " under " + report.Under
	}
	for _, c := range report.Claims {
		notChecked := c.Skip != nil && c.Skip.Kind == reports.NotChecked
		r.cells = append(r.cells, cell{
			id: c.ID, Verdict: c.Verdict, Tags: c.Qualifiers(), Run: r, result: report.ResultOf(c),
			excused: c.Level == reports.Required && (c.Waived || notChecked && report.AllowSkips),
		})
	}
	return r
}

// column is a cluster at a minor version, with each claim's latest verdict there.
type column struct {
	Title, Badge string
	Result       reports.Result
	// Note is what must show beside a result that passed.
	Note   string
	Latest *run
	cells  map[string]cell
}

type index struct {
	Result  reports.Result
	Note    string
	Columns []*column
	Rows    []row
	// History has the newest run first, and Signers one run for each key.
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
	columns, tried, signers := map[string]*column{}, map[string]bool{}, map[string]*run{}
	for _, r := range x.History {
		if signers[r.Key] = r; r.sabotaged { // that says nothing of a sound cluster
			continue
		}
		for _, c := range r.cells {
			if r.reachedNoNode && tried[c.id] { // a failed set-up counts until its claims are tried again
				continue
			}
			if tried[c.id] = true; columns[r.Column] == nil {
				columns[r.Column] = &column{Title: r.Column, Badge: badgePath(r.Column), Result: r.Result, Latest: r, cells: map[string]cell{}}
			}
			columns[r.Column].offer(c)
		}
	}
	x.Columns, x.Signers = inOrder(columns), inOrder(signers)
	var all []cell
	if x.Result = reports.Passed; len(columns) == 0 {
		x.Result = reports.Incomplete
	}
	for _, c := range x.Columns {
		own := slices.Collect(maps.Values(c.cells))
		c.Note, x.Result, all = noteOn(own), x.Result.Or(c.Result), append(all, own...)
	}
	x.Note = noteOn(all)
	for _, id := range slices.Sorted(maps.Keys(tried)) {
		r := row{ID: id}
		for _, c := range x.Columns {
			r.Cells = append(r.Cells, c.cells[id])
		}
		x.Rows = append(x.Rows, r)
	}
	return x
}

func inOrder[V any](byName map[string]V) (values []V) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		values = append(values, byName[name])
	}
	return values
}

// offer is given the newest verdicts first. A pass of a few claims does not hide an earlier failure of another.
func (c *column) offer(verdict cell) {
	if _, newer := c.cells[verdict.id]; !newer {
		verdict.IsOld = c.Latest.StartedAt.Sub(verdict.Run.StartedAt) > 24*time.Hour
		c.cells[verdict.id], c.Result = verdict, c.Result.Or(verdict.result)
	}
}

func noteOn(cells []cell) string {
	excused, emulated := 0, 0
	for _, c := range cells {
		if c.excused {
			excused++
		} else if c.Verdict == reports.Proven && slices.Contains(c.Tags, string(reports.Emulated)) {
			emulated++
		}
	}
	var parts []string
	if excused > 0 {
		parts = append(parts, fmt.Sprint(excused, " excused"))
	}
	if emulated > 0 {
		parts = append(parts, fmt.Sprint(emulated, " emulated"))
	}
	return strings.Join(parts, ", ")
}

var notPlain = regexp.MustCompile(`[^a-z0-9.]+`)

// badgePath stays the same from one site to the next. The digest tells apart titles that look alike in a path.
func badgePath(title string) string {
	return fmt.Sprintf("badges/%.60s-%.3x.svg", notPlain.ReplaceAllString(title, "-"), sha256.Sum256([]byte(title)))
}
