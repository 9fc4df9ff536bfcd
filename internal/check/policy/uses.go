package policy

import (
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// uses has a result for every policy, and for whatever else in the files decides admission and was not tested.
func (h *harness) uses(cases []*testCase) (uses []policyUse) {
	usages := h.usages(cases)
	for _, p := range h.policies {
		used := usages[p]
		use := policyUse{
			subject: subject{Object: check.ObjectOf(p.Object)}, Bindings: len(p.bindings),
			InputsInRules: used.inRules, InputsMatched: used.matched, Excused: h.excusesPolicy(p.GetName()),
		}
		if p.servedAs != "" && p.servedAs != p.GroupVersionKind().Version {
			use.JudgedAs = p.servedAs
		}
		if reasons := h.gapsOfPolicy(p, used); len(reasons) > 0 {
			use.Gap = &gap{strings.Join(reasons, ". It also "), use.Excused}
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
	for _, path := range h.unread {
		uses = append(uses, unreadUse(path))
	}
	return uses
}

func unreadUse(unread manifest.PassedOver) policyUse {
	reason := "seems to hold a policy or a workload, and was passed over: " + unread.Reason +
		". Have it read, or give it to --exclude"
	object := reports.Object{Name: "Path " + unread.Path, File: unread.Path}
	return policyUse{subject: subject{Object: object, Gap: &gap{reason, false}}}
}

func (h *harness) untested(object manifest.Object, excused bool, reason string) policyUse {
	excused = excused || h.excusesPolicy(object.GetName())
	return policyUse{subject: subject{Object: check.ObjectOf(object), Gap: &gap{reason, excused}}}
}

// gapsOfPolicy lists all that keeps a policy from being judged, since one excuse covers it all.
func (h *harness) gapsOfPolicy(p *policy, used *usage) (reasons []string) {
	if p.leftOut != "" && len(p.bindings) > 0 {
		return []string{"is left out: " + p.leftOut}
	}
	if unsent := p.unsentResources(); len(unsent) > 0 {
		reasons = append(reasons, "has rules for "+strings.Join(unsent, ", ")+", which cannot be tested from files")
	} else if used.matched == 0 && used.undecided {
		reasons = append(reasons, "might match an input that was refused first, or was not sent")
	}
	if reason := h.unstatedUser(p, used); reason != "" {
		reasons = append(reasons, reason)
	}
	// One that matches nothing is refuted.
	if stubs := h.stubsReadBy(p, used); len(stubs) > 0 && used.matched > 0 {
		reasons = append(reasons, "depends on what no file defines; add to -f: "+check.SomeOf(stubs))
	}
	if len(p.unmutated) > 0 {
		reasons = append(reasons, "would change what the inputs are judged with; make that change in the files: "+
			check.SomeOf(p.unmutated))
	}
	return reasons
}

// usage is what one policy had to do with the inputs.
type usage struct {
	// These count inputs, however many requests each one made.
	inRules, matched int
	// undecided is set if it had no chance to match some request.
	undecided bool
	// The rest describes the requests that it has a rule for.
	byUser, byOperator, onPods bool
	namespaces                 map[string]bool
}

func (h *harness) usages(cases []*testCase) map[*policy]*usage {
	usages := map[*policy]*usage{}
	for _, p := range h.policies {
		usages[p] = &usage{namespaces: map[string]bool{}}
	}
	for _, t := range cases {
		addUsage(usages, t)
		kind := t.GroupVersionKind()
		for p, used := range usages {
			if h.unserved[kind] && p.namesGroup(kind.Group) || t.missingPods != nil && p.mayMatchPods() {
				used.undecided = true
			}
		}
	}
	return usages
}

func addUsage(usages map[*policy]*usage, t *testCase) {
	isCandidate, isMatched := map[*policy]bool{}, map[*policy]bool{}
	for _, s := range t.samples {
		for _, r := range s.rulings() {
			isByController := r == s.created && s.part != ""
			for _, p := range r.candidates {
				used := usages[p]
				isCandidate[p], used.namespaces[s.object.GetNamespace()] = true, true
				used.byUser = used.byUser || !isByController
				used.byOperator = used.byOperator || isByController && s.user == ""
				used.onPods = used.onPods || kindOf(s.object) == podKind
			}
			for _, p := range r.matched {
				isMatched[p] = true
			}
			for _, p := range r.unreached {
				usages[p].undecided = true
			}
		}
	}
	for p := range isCandidate {
		usages[p].inRules++
	}
	for p := range isMatched {
		usages[p].matched++
	}
}
