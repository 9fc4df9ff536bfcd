package policy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
)

// findings are one arm of each claim.
type findings struct {
	creations, updates []request
	errors             []hiddenErrors
	denials            []denialSeen
	uses               []policyUse
	// These compare each result with the result of sending it again, with the user's objects and with the old cluster.
	again, expected, contained, old []comparison
}

func (h *harness) findings(ctx context.Context, cases []*testCase) findings {
	serverDefaults := &defaults{
		answers: map[string]bool{},
		admit: func(ctx context.Context, object *unstructured.Unstructured) (answer, error) {
			return h.dryRun(ctx, creation(object, ""))
		},
	}
	found := findings{uses: h.uses(cases)}
	for _, t := range cases {
		var creations, updates []request
		for _, s := range t.samples {
			created := h.creationOf(ctx, t, s, serverDefaults)
			creations, updates = append(creations, created), append(updates, h.updatesOf(t, s, created)...)
		}
		found.errors = append(found.errors, errorsIn(t, slices.Concat(creations, updates))...)
		if t.denial != nil {
			found.denials = append(found.denials, h.denialOf(t, creations, updates))
			continue
		}
		if t.missingPods != nil {
			creations = append(creations, request{subject: subject{check.ObjectOf(t.Object), podsPart, t.missingPods}})
		}
		if own := creations[0]; len(updates) == 0 && (own.Admitted || own.Unmatched) {
			updates = []request{{subject: own.subject, Unmatched: true}}
		}
		found.creations, found.updates = append(found.creations, creations...), append(found.updates, updates...)
		h.addComparisons(&found, t)
	}
	return found
}

func subjectOf(t *testCase, parts ...string) subject {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return subject{Object: check.ObjectOf(t.Object), Part: strings.Join(parts, ", ")}
}

func (h *harness) requestOf(about subject, r *ruling) request {
	seen := request{
		subject: about, Admitted: r.refusal == nil, Reactions: r.reactions, Mutators: namesOf(r.mutators()),
		Validators: namesOf(having(r.matched, func(p *policy) bool { return !p.mutates() })),
	}
	if h.flags.As == "" && r.controller == "" && len(r.deniersThatReadUser()) > 0 {
		seen.Notes = []string{"an ordinary user sent it, and --as names another"}
	}
	switch {
	case r.has(nil, effect.blocks):
	case r.masked:
		seen.Gap = &gap{Reason: "cannot be judged until the error that failurePolicy: Ignore hides is fixed"}
	default:
		seen.Refusal = h.refusalIn(r.answer)
	}
	return seen
}

func (h *harness) creationOf(ctx context.Context, t *testCase, s *sample, serverDefaults *defaults) request {
	about := subjectOf(t, s.part)
	if s.gap != nil || s.created == nil {
		about.Gap = s.gap
		return request{subject: about, Unmatched: s.gap == nil}
	}
	seen := h.requestOf(about, s.created)
	if after := s.mutated.object; after != nil && s.isChanged() {
		before := cmp.Or(s.plain.object, withoutServerFields(s.object))
		seen.Changes = h.differences(before, serverDefaults.removeFrom(ctx, before, after))
	}
	if len(s.outcomes) > 1 {
		seen.Notes = append(seen.Notes, "the result depends on the order of the policies, which is not guaranteed")
	}
	if s.created.nameTaken && len(seen.Mutators) > 0 || s.fromOld.nameTaken {
		seen.Notes = append(seen.Notes, "a cluster has an object of this name, so the result is that for another name")
	}
	return seen
}

func (h *harness) updatesOf(t *testCase, s *sample, created request) (updates []request) {
	for _, f := range s.followUps {
		about := subjectOf(t, s.part, f.part)
		if about.Gap = f.gap; f.gap != nil {
			updates = append(updates, request{subject: about})
			continue
		}
		seen := h.requestOf(about, f.ruling)
		seen.MayBeDenied = f.mayBeDenied
		if f.outcome != nil {
			seen.Changes = h.differences(f.plain.object, f.outcome.once.object)
		} else if !seen.Admitted && len(seen.Mutators) > 0 && len(created.Changes) > 0 {
			seen.Changes = created.Changes // a refusal has no result
			seen.Notes = append(seen.Notes, "the diff is that of its creation")
		}
		updates = append(updates, seen)
	}
	return updates
}

// errorsIn has an entry for the object itself, and for each other request with an error.
func errorsIn(t *testCase, requests []request) []hiddenErrors {
	var all []hiddenErrors
	for _, r := range requests {
		errors := withEffect(r.Reactions, effect.isHiddenError)
		if len(errors) > 0 || r.Part == "" {
			all = append(all, hiddenErrors{subjectOf(t, r.Part), errors})
		}
	}
	return all
}

func withEffect(reactions []reaction, test func(effect) bool) []reaction {
	return slices.DeleteFunc(slices.Clone(reactions), func(r reaction) bool { return !test(r.Effect) })
}

func (h *harness) denialOf(t *testCase, creations, updates []request) denialSeen {
	d := t.denial
	seen := denialSeen{subject: subjectOf(t), By: d.by, NeedsMessage: d.message != "", Requests: creations}
	if len(updates) > 0 {
		seen.Part, seen.Requests = updates[0].Part, updates
	}
	seen.Gap = t.missingPods
	for _, r := range seen.Requests {
		seen.Gap = cmp.Or(seen.Gap, r.Gap)
		for i, one := range r.Reactions {
			r.Reactions[i].HasExpectedMessage = seen.NeedsMessage && strings.Contains(one.whole, d.message)
		}
	}
	for _, p := range h.policies {
		if p.leftOut != "" && !p.mutates() && (d.by == "" || d.by == p.GetName()) {
			seen.Gap = &gap{Reason: "the policy " + p.GetName() + ", which might deny it, is left out"}
		}
	}
	return seen
}
