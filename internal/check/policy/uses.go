package policy

import (
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// uses has a result for every policy, and for whatever else in the files decides admission and was not tested.
func (h *harness) uses(cases []*testCase) (uses []policyUse) {
	inRules, matched, undecided := h.countUses(cases)
	for _, p := range h.policies {
		use := policyUse{
			subject: subject{Object: check.ObjectOf(p.Object)}, Bindings: len(p.bindings),
			InputsInRules: inRules[p], InputsMatched: matched[p], Excused: h.excusesPolicy(p.GetName()),
		}
		if p.servedAs != "" && p.servedAs != p.GroupVersionKind().Version {
			use.JudgedAs = p.servedAs
		}
		switch unsent := p.unsentResources(); {
		case p.leftOut != "" && use.Bindings > 0:
			use.Gap = &gap{"is left out: " + p.leftOut, use.Excused}
		case len(unsent) > 0:
			use.Gap = &gap{"has rules for " + strings.Join(unsent, ", ") + ", which cannot be tested from files", use.Excused}
		case use.InputsMatched == 0 && undecided[p]:
			use.Gap = &gap{"might match an input that was refused first, or was not sent", use.Excused}
		}
		uses = append(uses, use)
		for _, b := range p.bindings {
			if b.lacksParameter {
				uses = append(uses, h.untested(b.Object, use.Excused,
					"does nothing: its parameter is not in -f, and its parameterNotFoundAction is Allow"))
			}
		}
	}
	for _, left := range h.omissions {
		uses = append(uses, h.untested(left.Object, false, "is left out: "+left.reason))
	}
	return uses
}

func (h *harness) untested(object manifest.Object, excused bool, reason string) policyUse {
	excused = excused || h.excusesPolicy(object.GetName())
	return policyUse{subject: subject{Object: check.ObjectOf(object), Gap: &gap{reason, excused}}}
}

// countUses counts inputs, however many requests each one made.
func (h *harness) countUses(cases []*testCase) (inRules, matched map[*policy]int, undecided map[*policy]bool) {
	inRules, matched, undecided = map[*policy]int{}, map[*policy]int{}, map[*policy]bool{}
	for _, t := range cases {
		var rulings []*ruling
		for _, s := range t.samples {
			if s.created != nil {
				rulings = append(rulings, s.created)
			}
			for _, f := range s.followUps {
				if f.ruling != nil {
					rulings = append(rulings, f.ruling)
				}
			}
		}
		isCandidate, isMatched := map[*policy]bool{}, map[*policy]bool{}
		for _, r := range rulings {
			mark(isCandidate, r.candidates)
			mark(isMatched, r.matched)
			mark(undecided, r.unreached)
		}
		for p := range isCandidate {
			inRules[p]++
		}
		for p := range isMatched {
			matched[p]++
		}
		if kind := t.GroupVersionKind(); h.unserved[kind] {
			mark(undecided, having(h.policies, func(p *policy) bool { return p.namesGroup(kind.Group) }))
		}
		if t.missingPods != nil {
			mark(undecided, having(h.policies, (*policy).mayMatchPods))
		}
	}
	return inRules, matched, undecided
}

func mark(set map[*policy]bool, policies []*policy) {
	for _, p := range policies {
		set[p] = true
	}
}
