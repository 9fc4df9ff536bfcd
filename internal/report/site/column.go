package site

import (
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/report/standing"
	"github.com/haruspex/haruspex/reports"
)

// cell is one verdict.
type cell struct {
	reports.Claim
	Run *run
	// IsOld is set if the column has a run that is over a day newer.
	IsOld bool
	// Stands is set if the claim has a newer verdict, which does not take this one back.
	Stands   bool
	result   reports.Result
	severity reports.Severity
	standing standing.Standing
}

// Link leads to the claim in its report.
func (c cell) Link() string { return c.Run.Dir + "/" + c.Run.Page + "#" + c.ID }

// replaces reports whether c answers the question that an older verdict answered.
// A skip does not, nor does a substitute for the real thing, nor another set-up.
func (c cell) replaces(older cell) bool {
	return (c.Verdict == reports.Proven || c.Verdict == reports.Refuted) &&
		(c.Fidelity == reports.Real || c.Fidelity == older.Fidelity) && c.Run.setUp.matches(older.Run.setUp)
}

// column is a cluster at a minor version, with each claim's latest verdict there.
type column struct {
	Title, Badge string
	Result       reports.Result
	// Note is what must show beside the result.
	Note   string
	Latest *run
	// inMissingShard has the claims that a run left to other shards, and that have no verdict from about then or later.
	inMissingShard map[string]bool
	cells          map[string]cell
	// offered has each claim's verdicts, the newest first.
	offered map[string][]cell
}

func newColumn(latest *run) *column {
	return &column{
		Title: latest.Column, Badge: badgePath(latest.Column), Latest: latest,
		cells: map[string]cell{}, offered: map[string][]cell{}, inMissingShard: map[string]bool{},
	}
}

func (c *column) LacksShard() bool { return len(c.inMissingShard) > 0 }

// offer is given the newest verdicts first. A refutation, or a hazard that is present, shows until it is replaced.
func (c *column) offer(verdict cell) {
	shown, newer := c.cells[verdict.ID], c.offered[verdict.ID]
	verdict.IsOld = c.Latest.StartedAt.Sub(verdict.Run.StartedAt) > 24*time.Hour
	if shown.Hazard && verdict.Level == reports.Advisory { // early releases did not mark hazards
		verdict.Hazard = true
	}
	c.offered[verdict.ID] = append(newer, verdict)
	if len(newer) == 0 {
		c.cells[verdict.ID] = verdict
		return
	}
	isWorse := !shown.Outcome().IsBad() || verdict.result == reports.Failed && shown.result != reports.Failed
	replacesIt := func(n cell) bool { return n.replaces(verdict) }
	if verdict.Outcome().IsBad() && isWorse && !slices.ContainsFunc(newer, replacesIt) {
		verdict.Stands = true
		c.cells[verdict.ID] = verdict
	}
}

// shardsStartWithin tells the shards of one run from those of the night before.
const shardsStartWithin = 12 * time.Hour

// conclude lets no pass of a few claims hide an earlier failure of another, or a shard that never reported.
func (c *column) conclude() {
	c.Result, c.Note = c.Latest.Result, noteOn(c)
	shards := map[*run]bool{}
	for id, shown := range c.cells {
		newest := c.offered[id][0]
		c.Result = c.Result.Or(shown.result).Or(newest.result)
		if newest.Run.shard != nil && !newest.IsOld {
			shards[newest.Run] = true
		}
	}
	for r := range shards {
		c.Result = c.Result.Or(r.Result)
		for _, id := range r.shard.Others {
			if len(c.offered[id]) == 0 || r.StartedAt.Sub(c.offered[id][0].Run.StartedAt) > shardsStartWithin {
				c.Result, c.inMissingShard[id] = c.Result.Or(reports.Incomplete), true
			}
		}
	}
}

// noteOn counts a claim as left out if one of the columns has no verdict for it, and as waived, skipped or emulated
// once for each column where it is.
func noteOn(columns ...*column) string {
	var claims []reports.Claim
	known, leftOut := map[string]bool{}, map[string]bool{}
	for _, c := range columns {
		for id, shown := range c.cells {
			claims, known[id] = append(claims, shown.Claim), true
		}
		for _, id := range c.Latest.notSelected {
			if _, tried := c.cells[id]; !tried {
				known[id], leftOut[id] = true, true
			}
		}
	}
	scope := reports.ScopeOf(claims, len(leftOut))
	scope.Selected = len(known) - len(leftOut)
	return scope.String()
}
