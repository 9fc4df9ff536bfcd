package routes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// scope is the part of the evidence that says what was compared. The control has none.
type scope struct {
	Controller plan.Controller  `json:"controller,omitempty"`
	Owners     []reports.Object `json:"owners,omitempty"`
	// Gaps are what was not compared. One with no Excuse is a file, which --exclude excuses.
	Gaps    []plan.Gap `json:"gaps,omitempty"`
	Excuses []string   `json:"excuses,omitempty"`
}

func covers(excuse string, gap plan.Gap) bool {
	prefix, isOpen := strings.CutSuffix(excuse, "*")
	return excuse == gap.Excuse || isOpen && strings.HasPrefix(gap.Excuse, prefix)
}

// results has one for each object that owns a request, and one for each gap.
// A difference that a gap may explain is listed under that gap.
func (s scope) results(outcomes []plan.Outcome) (results []reports.ObjectResult) {
	requests, differences := make([]int, len(s.Owners)), make([][]string, len(s.Owners))
	gaps, linesOf := slices.Clone(s.Gaps), map[string][]string{}
	for _, o := range outcomes {
		switch {
		case o.Undecided != nil:
			gap := *o.Undecided
			gap.Object = s.Owners[o.Owner]
			if !slices.ContainsFunc(gaps, func(g plan.Gap) bool { return g.ID() == gap.ID() }) {
				gaps = append(gaps, gap)
			}
			linesOf[gap.ID()] = append(linesOf[gap.ID()], o.Line)
		case s.isHeldAgainst(o):
			requests[o.Owner]++
			differences[o.Owner] = append(differences[o.Owner], o.Line)
		case o.Differs:
			linesOf[o.Doubt] = append(linesOf[o.Doubt], o.Line)
		default:
			requests[o.Owner]++
		}
	}
	for i, owner := range s.Owners {
		if own := differences[i]; own != nil {
			results = append(results, reports.ObjectResult{
				Object: owner, Outcome: reports.ObjectFailed, Diff: own,
				Message: fmt.Sprintf("the two sides differ on %d of its %d requests", len(own), requests[i]),
			})
		} else if requests[i] > 0 {
			results = append(results, reports.ObjectResult{
				Object: owner, Outcome: reports.ObjectPassed, Message: "the requests that were compared are answered alike",
			})
		}
	}
	for _, gap := range gaps {
		results = append(results, s.resultOf(gap, linesOf[gap.ID()]))
	}
	return results
}

func (s scope) isHeldAgainst(o plan.Outcome) bool {
	return o.Differs && (o.Doubt == "" || !slices.ContainsFunc(s.Gaps, func(g plan.Gap) bool { return g.ID() == o.Doubt }))
}

func (s scope) resultOf(gap plan.Gap, lines []string) reports.ObjectResult {
	result := reports.ObjectResult{Object: gap.Object, Part: gap.Excuse, Outcome: reports.ObjectIncomplete, Diff: lines}
	switch {
	case gap.Excuse == "":
		result.Message = gap.Why + "; to accept that, add " + command.Quote("--exclude", gap.File)
	case slices.ContainsFunc(s.Excuses, func(excuse string) bool { return covers(excuse, gap) }):
		result.Outcome, result.Message = reports.ObjectExcused, gap.Why
	default:
		result.Message = gap.Why + "; to accept that, add " + command.Quote("--excuse", gap.Excuse)
	}
	return result
}

func served(outcomes []plan.Outcome) (count int) {
	for _, o := range outcomes {
		if o.IsServed {
			count++
		}
	}
	return count
}

// servesSome is for Holds. Two sides that fail every request are alike too.
func servesSome(outcomes []plan.Outcome) (bool, error) {
	if served(outcomes) == 0 {
		return false, errors.New("no request was served by both sides")
	}
	return true, nil
}

func tally(outcomes []plan.Outcome) string {
	isOpen := func(o plan.Outcome) bool { return o.Differs || o.Undecided != nil }
	alike := slices.DeleteFunc(slices.Clone(outcomes), isOpen)
	return fmt.Sprintf("%d requests were answered alike, %d of them by a backend or a redirect", len(alike), served(alike))
}

// print lists every difference. The results that follow have only the first few of each object.
func (s scope) print(out check.Printer, outcomes []plan.Outcome) {
	for _, o := range outcomes {
		if s.isHeldAgainst(o) {
			out.Labelled(progress.Red, "differs", o.Line)
		}
	}
	for _, result := range s.results(outcomes) {
		if result.Outcome == reports.ObjectIncomplete {
			out.Labelled(progress.Yellow, "not compared", strings.TrimSuffix(result.Name+": "+result.Part, ": "))
		}
	}
}

func outcomesOf[P interface{ Outcome() plan.Outcome }](pairs []P) (outcomes []plan.Outcome) {
	for _, pair := range pairs {
		outcomes = append(outcomes, pair.Outcome())
	}
	return outcomes
}
