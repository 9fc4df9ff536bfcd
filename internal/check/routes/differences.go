package routes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check/routes/plan"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

// This file judges the differences that were seen.

// judge does not ask whether the Doubt is excused: that accepts only that something was not compared.
func (s scope) judge(d plan.Difference) reports.ObjectOutcome {
	switch {
	case s.isExcused(d.Excuse):
		return reports.ObjectExcused
	case d.Doubt != "":
		return reports.ObjectIncomplete
	default:
		return reports.ObjectFailed
	}
}

func (s scope) first(o plan.Outcome, judged reports.ObjectOutcome) (d plan.Difference, found bool) {
	for _, d := range o.Differences {
		if s.judge(d) == judged {
			return d, true
		}
	}
	return d, false
}

// resultsOfRequests has one for the object, and one for each group of its differences that does not fail it.
func (s scope) resultsOfRequests(owner reports.Object, outcomes []plan.Outcome) []reports.ObjectResult {
	groups := s.groups(owner, outcomes)
	own := reports.ObjectResult{Object: owner, Outcome: reports.ObjectFailed}
	var example string
	for _, o := range outcomes {
		if d, fails := s.first(o, reports.ObjectFailed); fails {
			own.Diff = append(own.Diff, o.Line)
			example = cmp.Or(example, d.Excuse)
		}
	}
	switch {
	case own.Diff != nil:
		own.Message = fmt.Sprintf("the two sides differ on %d of its %d requests; to accept the first, add %s",
			len(own.Diff), len(outcomes), command.Quote("--excuse", example))
	case !slices.ContainsFunc(outcomes, func(o plan.Outcome) bool { return !o.Differs() }):
		return groups
	case groups != nil:
		own.Outcome, own.Message = reports.ObjectPassed, "its other requests are answered alike"
	default:
		own.Outcome, own.Message = reports.ObjectPassed, "the requests that were compared are answered alike"
	}
	return append([]reports.ObjectResult{own}, groups...)
}

// groups puts together the differences of one aspect on one host. The Part of each is an excuse for them all.
func (s scope) groups(owner reports.Object, outcomes []plan.Outcome) (groups []reports.ObjectResult) {
	var doubts []string
	indexOf := map[string]int{}
	for _, o := range outcomes {
		for _, d := range o.Differences {
			judged := s.judge(d)
			if judged == reports.ObjectFailed {
				continue
			}
			aspect, address, _ := strings.Cut(d.Excuse, "://")
			host, _, _ := strings.Cut(address, "/")
			key := fmt.Sprint(judged, aspect, host, d.Doubt)
			if _, isKnown := indexOf[key]; !isKnown {
				indexOf[key], doubts = len(groups), append(doubts, d.Doubt)
				groups = append(groups, reports.ObjectResult{Object: owner, Part: d.Excuse, Outcome: judged})
			}
			group := &groups[indexOf[key]]
			group.Part, group.Diff = widened(group.Part, d.Excuse), append(group.Diff, o.Line)
		}
	}
	for i := range groups {
		group := &groups[i]
		group.Diff, group.Message = slices.Compact(group.Diff), "these requests are answered differently"
		if group.Outcome == reports.ObjectIncomplete {
			group.Message += ", perhaps because of " + doubts[i] + "; to accept that, add " +
				command.Quote("--excuse", group.Part)
		}
	}
	return groups
}

// widened returns the narrowest excuse that also covers a name.
func widened(excuse, name string) string {
	for !covers(excuse, name) {
		if prefix, isOpen := strings.CutSuffix(excuse, "*"); isOpen {
			excuse = prefix[:len(prefix)-1]
		}
		excuse += "*"
	}
	return excuse
}
