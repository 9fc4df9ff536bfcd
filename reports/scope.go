package reports

import (
	"fmt"
	"slices"
	"strings"
)

// Scope counts what keeps a result from speaking for every claim on the real cluster.
type Scope struct {
	Selected int `json:"selected"`
	// LeftOut counts the claims that were not selected, with those of other shards.
	LeftOut int `json:"leftOut"`
	Skipped int `json:"skipped"`
	Waived  int `json:"waived"`
	// Emulated and Reference count the claims that were tried with that fidelity.
	Emulated  int `json:"emulated"`
	Reference int `json:"reference"`
}

// ScopeOf counts among claims that were selected while leftOut others were not.
func ScopeOf(claims []Claim, leftOut int) Scope {
	scope := Scope{Selected: len(claims), LeftOut: leftOut}
	for _, c := range claims {
		if c.Waived {
			scope.Waived++
		}
		switch {
		case c.Verdict == Skipped:
			scope.Skipped++
		case c.Fidelity == Emulated:
			scope.Emulated++
		case c.Fidelity == Reference:
			scope.Reference++
		}
	}
	return scope
}

func (r *Report) countScope() Scope { return ScopeOf(r.Claims, len(r.Target.NotSelected)) }

// String is such as "1 of 61 claims selected, 60 left out, 1 emulated". It is "" if there is nothing to say.
func (s Scope) String() string {
	var parts []string
	if s.LeftOut > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d claims selected", s.Selected, s.Selected+s.LeftOut))
	}
	add := func(count int, word string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", word))
		}
	}
	add(s.LeftOut, "left out")
	add(s.Skipped, "skipped")
	add(s.Waived, "waived")
	add(s.Emulated, "emulated")
	add(s.Reference, "reference")
	return strings.Join(parts, ", ")
}

// Headline is what stands beside the result: the tally, and then what the tally does not show.
func (r *Report) Headline() string {
	scope := r.countScope()
	rest := Scope{Selected: scope.Selected, LeftOut: scope.LeftOut, Waived: scope.Waived}
	parts := []string{r.Tally(), rest.String()}
	if r.WholeProfile != "" {
		parts = slices.Insert(parts, 1, "profile "+r.WholeProfile)
	}
	if excused := r.excused(); len(excused) > 0 {
		parts = append(parts, fmt.Sprint("excused objects: ", len(excused)))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// Tally counts the outcomes, with those of lesser fidelity apart: "12 proven, 1 proven (reference), 2 hazards present".
func (r *Report) Tally() string {
	var parts []string
	for _, outcome := range outcomes {
		for _, fidelity := range fidelities {
			count := 0
			for _, c := range r.Claims {
				if c.Outcome() == outcome && c.Fidelity == fidelity {
					count++
				}
			}
			if count == 0 {
				continue
			}
			part := fmt.Sprintf("%d %s", count, outcome)
			if count > 1 {
				part = strings.Replace(part, "hazard", "hazards", 1)
			}
			if fidelity != Real {
				part += " (" + string(fidelity) + ")"
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}
