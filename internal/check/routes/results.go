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

func covers(excuse, name string) bool {
	prefix, isOpen := strings.CutSuffix(excuse, "*")
	return excuse == name || isOpen && strings.HasPrefix(name, prefix)
}

func (s scope) isExcused(name string) bool {
	return slices.ContainsFunc(s.Excuses, func(excuse string) bool { return covers(excuse, name) })
}

// addGap leaves the gaps of a copy as they are.
func (s *scope) addGap(gap plan.Gap) {
	if !slices.ContainsFunc(s.Gaps, func(g plan.Gap) bool { return g.ID() == gap.ID() }) {
		s.Gaps = append(slices.Clip(s.Gaps), gap)
	}
}

// results has those of each object that owns a request, and one for each gap.
func (s scope) results(outcomes []plan.Outcome) (results []reports.ObjectResult) {
	owned, undecided := make([][]plan.Outcome, len(s.Owners)), map[string][]string{}
	for _, o := range outcomes {
		if o.Undecided != nil {
			gap := *o.Undecided
			gap.Object = s.Owners[o.Owner]
			s.addGap(gap)
			undecided[gap.ID()] = append(undecided[gap.ID()], o.Line)
		}
		if o.Undecided == nil || o.Differs() {
			owned[o.Owner] = append(owned[o.Owner], o)
		}
	}
	for i, owner := range s.Owners {
		results = append(results, s.resultsOfRequests(owner, owned[i])...)
	}
	for _, gap := range s.Gaps {
		results = append(results, s.resultOf(gap, undecided[gap.ID()]))
	}
	return results
}

func (s scope) resultOf(gap plan.Gap, lines []string) reports.ObjectResult {
	result := reports.ObjectResult{Object: gap.Object, Part: gap.Excuse, Outcome: reports.ObjectIncomplete, Diff: lines}
	switch {
	case gap.Excuse == "":
		result.Message = gap.Why + "; to accept that, add " + command.Quote("--exclude", gap.File)
	case s.isExcused(gap.Excuse):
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
	isOpen := func(o plan.Outcome) bool { return o.Differs() || o.Undecided != nil }
	alike := slices.DeleteFunc(slices.Clone(outcomes), isOpen)
	return fmt.Sprintf("%d requests were answered alike, %d of them by a backend or a redirect", len(alike), served(alike))
}

// print lists every difference. The results that follow have only the first few of each object.
func (s scope) print(out check.Printer, outcomes []plan.Outcome) {
	for _, o := range outcomes {
		if _, fails := s.first(o, reports.ObjectFailed); fails {
			out.Labelled(progress.Red, "differs", o.Line)
		} else if _, isInDoubt := s.first(o, reports.ObjectIncomplete); isInDoubt {
			out.Labelled(progress.Yellow, "may differ", o.Line)
		}
	}
	for _, result := range s.results(outcomes) {
		if result.Outcome == reports.ObjectIncomplete && !strings.HasPrefix(result.Part, "difference=") {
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
