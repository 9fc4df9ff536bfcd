package promise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/standing"
)

// State is the answer in a word or two.
type State string

// The states.
const (
	Broken      State = "broken"
	PartlyShown State = "partly shown"
	Held        State = "held"
	NotTried    State = "not tried"
)

var order = []State{Broken, PartlyShown, Held, NotTried}

// Compare gives the order in which answers are listed.
func (s State) Compare(other State) int {
	return cmp.Compare(slices.Index(order, s), slices.Index(order, other))
}

// Answer is what became of a promise.
type Answer struct {
	Promise
	State State
	// Note counts the verdicts behind the state. It shows wherever the state does.
	Note string
	// Standings has each of its claims, and then each of its hazards.
	Standings standing.List
}

// Answers has every built-in promise, with the broken ones first.
func Answers(lookup standing.Lookup) []Answer {
	var answers []Answer
	for _, p := range BuiltIn.Promises {
		answers = append(answers, p.Answer(lookup))
	}
	slices.SortStableFunc(answers, func(a, b Answer) int { return a.State.Compare(b.State) })
	return answers
}

// Answer says whether the promise held. Neither a waiver nor --allow-skips has any effect on that.
func (p Promise) Answer(lookup standing.Lookup) Answer {
	lookup = lookup.BuiltIn
	claims, unless := lookup.All(p.Claims), lookup.All(p.Unless)
	hazards := slices.Concat(unless, lookup.All(p.Hazards))
	answer := Answer{Promise: p, Note: claims.Tally()}
	answer.Standings = slices.Concat(claims.WorstFirst(), hazards.WorstFirst())
	mayContradict := func(s standing.Standing) bool { return !s.IsProof() && !s.NotApplicable }
	switch {
	case claims.Has(standing.Bad):
		answer.State = Broken
	case claims.AllProofs() && !slices.ContainsFunc(unless, mayContradict):
		answer.State = Held
	case claims.Has(standing.Good):
		answer.State = PartlyShown
	default:
		answer.State = NotTried
	}
	if answer.State != NotTried || hazards.Has(standing.Bad) {
		answer.Note = strings.Join(append([]string{answer.Note}, countHazards(hazards)...), "; ")
	}
	return answer
}

// countHazards counts those that are present, and those that may be.
func countHazards(hazards standing.List) (counts []string) {
	present, unknown := 0, 0
	for _, s := range hazards {
		if s.Kind == standing.Bad {
			present++
		} else if !s.IsProof() && !s.NotApplicable {
			unknown++
		}
	}
	add := func(count int, words string) {
		if count == 1 {
			counts = append(counts, "1 hazard "+words)
		} else if count > 1 {
			counts = append(counts, fmt.Sprint(count, " hazards ", words))
		}
	}
	add(present, "present")
	add(unknown, "not ruled out")
	return counts
}
