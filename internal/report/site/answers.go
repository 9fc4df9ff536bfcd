package site

import (
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/report/promise"
	"github.com/haruspex/haruspex/internal/report/standing"
	"github.com/haruspex/haruspex/reports"
)

// promiseTable has a column for each cluster that ran any built-in claim.
type promiseTable struct {
	Columns []*column
	Rows    []promiseRow
}

type promiseRow struct {
	promise.Promise
	Answers []answer
	// HasClaims is set if the table of claims has a part for it.
	HasClaims bool
	// first is the state that would come first in a report.
	first promise.State
}

type answer struct {
	promise.Answer
	// Since is when the oldest of its verdicts is from, if the column has a run that is over a day newer.
	Since *time.Time
}

func promiseTableOf(columns []*column) (table promiseTable) {
	for _, c := range columns {
		if c.hasBuiltInClaim() {
			table.Columns = append(table.Columns, c)
		}
	}
	if len(table.Columns) == 0 {
		return table
	}
	for _, p := range promise.BuiltIn.Promises {
		row := promiseRow{Promise: p, first: promise.NotTried}
		for _, c := range table.Columns {
			a := c.answer(p)
			row.Answers = append(row.Answers, a)
			row.HasClaims = row.HasClaims || slices.ContainsFunc(a.Standings, standing.Standing.HasVerdict)
			if a.State.Compare(row.first) < 0 {
				row.first = a.State
			}
		}
		table.Rows = append(table.Rows, row)
	}
	slices.SortStableFunc(table.Rows, func(a, b promiseRow) int { return a.first.Compare(b.first) })
	return table
}

func (c *column) hasBuiltInClaim() bool {
	for _, shown := range c.cells {
		if shown.IsBuiltIn() {
			return true
		}
	}
	return false
}

// answer adds up the proofs of several runs only if those had the same set-up, and no shard is missing.
func (c *column) answer(p promise.Promise) (a answer) {
	var newest *run
	for _, id := range p.Claims {
		shown, tried := c.cells[id]
		if tried && (newest == nil || shown.Run.StartedAt.After(newest.StartedAt)) {
			newest = shown.Run
		}
		if shown.IsOld && (a.Since == nil || shown.Run.StartedAt.Before(*a.Since)) {
			a.Since = &shown.Run.StartedAt
		}
	}
	a.Answer = p.Answer(func(id string) standing.Standing {
		shown, tried := c.cells[id]
		switch {
		case c.inMissingShard[id] && shown.standing.Kind != standing.Bad:
			return standing.Missing(id, "in a missing shard")
		case !tried:
			return standing.Missing(id, standing.LeftOut)
		}
		s := shown.standing
		if shown.Run != newest { // that a hazard did not apply then does not rule it out now
			s.NotApplicable = false
		}
		if s.Kind == standing.Good && newest != nil && !slices.Equal(shown.Run.setUp.fixed, newest.setUp.fixed) {
			s.Qualifiers = append(slices.Clone(s.Qualifiers), "on another set-up")
		}
		return s
	})
	return a
}

// finding is the same finding on one or more clusters. Its text is that of the first.
type finding struct {
	reports.Finding
	Cells []cell
}

func findingsOf(rows []row) (findings []finding) {
	for _, r := range rows {
		first := len(findings)
		for _, c := range r.Cells {
			if c.Run == nil || c.Outcome().IsGood() {
				continue
			}
			found := reports.Finding{Claim: c.Claim, Severity: c.severity}
			same := slices.IndexFunc(findings[first:], func(f finding) bool {
				return f.Compare(found) == 0 && f.Waived == c.Waived && f.Problem() == c.Problem()
			})
			if same < 0 {
				findings = append(findings, finding{Finding: found, Cells: []cell{c}})
			} else {
				findings[first+same].Cells = append(findings[first+same].Cells, c)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int { return a.Compare(b.Finding) })
	return findings
}

// rowGroup is the claims of one promise. With no title, it is those that are in none.
type rowGroup struct {
	promise.Promise
	Rows []row
}

func groupsOf(rows []row, promises []promiseRow) (groups []rowGroup) {
	rest := slices.Clone(rows)
	for _, p := range promises {
		if !p.HasClaims {
			continue
		}
		group := rowGroup{Promise: p.Promise}
		for _, id := range p.IDs() {
			if at := slices.IndexFunc(rest, func(r row) bool { return r.ID == id }); at >= 0 {
				group.Rows = append(group.Rows, rest[at])
				rest = slices.Delete(rest, at, at+1)
			}
		}
		groups = append(groups, group)
	}
	if len(rest) > 0 {
		groups = append(groups, rowGroup{Rows: rest})
	}
	return groups
}
