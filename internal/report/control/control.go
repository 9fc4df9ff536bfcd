// Package control maps claims to the controls of compliance frameworks, and says what evidence a report has for each.
package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/standing"
)

// Disclaimer goes wherever the evidence for controls does.
const Disclaimer = "This is evidence for an assessor to weigh. It does not say that any control is met. " +
	"Emulated and reference verdicts count for nothing. A control that is not listed has no evidence."

// Framework is a set of controls, with the claims that bear on each.
type Framework struct {
	ID, Title string
	// Source says who made the mapping.
	Source   string
	Controls []Control

	isBuiltIn bool
}

// Control is one requirement of a framework.
type Control struct {
	ID, Summary string
	// Shows says what the claims show of it when they are proven, and what they do not.
	Shows  string
	Claims []string
}

// Evidence is what a report has for a control. It is never a judgement of compliance.
type Evidence string

// The kinds of evidence.
const (
	Contrary   Evidence = "contrary evidence"
	Partial    Evidence = "partial supporting evidence"
	Supporting Evidence = "supporting evidence"
	None       Evidence = "no evidence"
)

var order = []Evidence{Contrary, Partial, Supporting, None}

// Assessment is a framework with the evidence of one report.
type Assessment struct {
	Framework
	// Results has every control: the contrary first, and those with no evidence last.
	Results []Result
}

// Result is a control with the evidence of one report.
type Result struct {
	Control
	Evidence  Evidence
	Standings standing.List
}

// Assess finds the evidence for each control of each framework.
func Assess(frameworks []Framework, lookup standing.Lookup) (assessments []Assessment) {
	for _, f := range frameworks {
		assessments = append(assessments, f.assess(lookup))
	}
	return assessments
}

func (f Framework) assess(lookup standing.Lookup) Assessment {
	if f.isBuiltIn {
		lookup = lookup.BuiltIn
	}
	a := Assessment{Framework: f}
	for _, c := range f.Controls {
		standings := lookup.All(c.Claims)
		a.Results = append(a.Results, Result{Control: c, Evidence: evidenceOf(standings), Standings: standings})
	}
	slices.SortStableFunc(a.Results, func(x, y Result) int {
		return slices.Index(order, x.Evidence) - slices.Index(order, y.Evidence)
	})
	return a
}

func evidenceOf(claims standing.List) Evidence {
	contradicts := func(s standing.Standing) bool { return s.Kind == standing.Bad && !s.Substitute }
	switch {
	case slices.ContainsFunc(claims, contradicts):
		return Contrary
	case claims.AllProofs():
		return Supporting
	case slices.ContainsFunc(claims, standing.Standing.IsProof):
		return Partial
	default:
		return None
	}
}

// Note counts the verdicts behind the evidence. It shows wherever the evidence does.
func (r Result) Note() string {
	if len(r.Standings) == 0 {
		return "no claim tests this"
	}
	return r.Standings.Tally()
}

// Tally is such as "2 with supporting evidence, 9 with no evidence".
func (a Assessment) Tally() string {
	counts := map[Evidence]int{}
	for _, r := range a.Results {
		counts[r.Evidence]++
	}
	var parts []string
	for _, evidence := range order {
		if counts[evidence] > 0 {
			parts = append(parts, fmt.Sprint(counts[evidence], " with ", evidence))
		}
	}
	return strings.Join(parts, ", ")
}

var idSpelling = strings.NewReplacer("(", ".", ")", "", " ", "-")

// Token is a control's id as OSCAL spells it: AC-6(10) is ac-6.10. A token cannot start with a digit.
func (f Framework) Token(c Control) string {
	token := idSpelling.Replace(strings.ToLower(strings.ReplaceAll(c.ID, " (", "(")))
	if token[0] >= '0' && token[0] <= '9' {
		return f.ID + "-" + token
	}
	return token
}
