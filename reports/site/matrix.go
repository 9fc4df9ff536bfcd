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
	requested                string
	shard                    *reports.Shard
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
	// decisive is set if the real thing was tried, and an answer was found.
	decisive bool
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
		requested: report.Requested, shard: report.Shard,
	}
	if v.Content[r.Page] == nil { // an early release made it
		r.Page = reports.SummaryFile
	}
	r.Column = strings.TrimSpace(cmp.Or(throwawayName.ReplaceAllString(report.Target.Cluster, "kind"), "no cluster") + " " + minorVersion.FindString(r.Kubernetes))
	if uid := report.Target.KubeSystemUID; report.Target.Foreign != nil && uid != "" { // many clusters' contexts have the same name
		r.Column += fmt.Sprintf(" (%.8s)", uid)
	}
	if r.reachedNoNode && r.requested != "" {
		r.Column += " for " + r.requested
	}
	if report.Under != "" {
		r.Column += " under " + report.Under
	}
	for _, c := range report.Claims {
		notChecked := c.Skip != nil && c.Skip.Kind == reports.NotChecked
		r.cells = append(r.cells, cell{
			id: c.ID, Verdict: c.Verdict, Tags: c.Qualifiers(), Run: r, result: report.ResultOf(c),
			excused:  c.Level == reports.Required && (c.Waived || notChecked && report.AllowSkips),
			decisive: (c.Verdict == reports.Proven || c.Verdict == reports.Refuted) && c.Fidelity != reports.Emulated,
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
	// LacksShard is set if claims that a run left to other shards have no verdict from about that time or later.
	LacksShard bool
	cells      map[string]cell
	// decided has the claims for which a decisive verdict has been offered.
	decided map[string]bool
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
	columns, ids, tried, signers := map[string]*column{}, map[string]bool{}, map[[2]string]bool{}, map[string]*run{}
	for _, r := range x.History {
		if signers[r.Key] = r; r.sabotaged { // that says nothing of a sound cluster
			continue
		}
		for _, c := range r.cells {
			attempt := [2]string{r.requested, c.id}
			if r.reachedNoNode && tried[attempt] { // a failed set-up counts until its claims are tried again on such a cluster
				continue
			}
			if ids[c.id], tried[attempt] = true, true; columns[r.Column] == nil {
				columns[r.Column] = &column{Title: r.Column, Badge: badgePath(r.Column), Latest: r, cells: map[string]cell{}, decided: map[string]bool{}}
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
		c.conclude()
		x.Result, all = x.Result.Or(c.Result), slices.AppendSeq(all, maps.Values(c.cells))
	}
	x.Note = noteOn(all)
	for _, id := range slices.Sorted(maps.Keys(ids)) {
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

// offer is given the newest verdicts first. A skip, or a proof on a stand-in, does not take back a refutation of the real thing.
func (c *column) offer(verdict cell) {
	if _, newer := c.cells[verdict.id]; !newer || !c.decided[verdict.id] && verdict.decisive && verdict.Verdict == reports.Refuted {
		verdict.IsOld = c.Latest.StartedAt.Sub(verdict.Run.StartedAt) > 24*time.Hour
		c.cells[verdict.id] = verdict
	}
	c.decided[verdict.id] = c.decided[verdict.id] || verdict.decisive
}

// shardsStartWithin tells the shards of one run from those of the night before.
const shardsStartWithin = 12 * time.Hour

// conclude lets no pass of a few claims hide an earlier failure of another, or a shard that never reported.
func (c *column) conclude() {
	c.Result, c.Note = c.Latest.Result, noteOn(slices.Collect(maps.Values(c.cells)))
	shards := map[*run]bool{}
	for _, verdict := range c.cells {
		if c.Result = c.Result.Or(verdict.result); verdict.Run.shard != nil && !verdict.IsOld {
			shards[verdict.Run] = true
		}
	}
	for r := range shards {
		if c.Result = c.Result.Or(r.Result); slices.ContainsFunc(r.shard.Others, func(id string) bool {
			return c.cells[id].Run == nil || r.StartedAt.Sub(c.cells[id].Run.StartedAt) > shardsStartWithin
		}) {
			c.Result, c.LacksShard = c.Result.Or(reports.Incomplete), true
		}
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
