package policy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/kube/objectdiff"
)

// findings are the trial arms of the claims.
type findings struct {
	admissions []admission
	uses       []policyUse
	controlUse policyUse
	// usesKnown is false if a policy may only seem to match nothing: a refusal does not always say which ones matched.
	usesKnown bool
	// These compare each result with the result of sending it again, with --expect and with the old cluster.
	again, expected, old []comparison
	// oldErr is about the first input that the old cluster did not judge.
	oldErr error
}

func (h *harness) findings(ctx context.Context, samples []sample) findings {
	found := findings{admissions: h.admissions(ctx, samples), usesKnown: true}
	anyRefused := slices.ContainsFunc(samples, func(s sample) bool { return s.traced.object == nil })
	for i, p := range h.policies {
		use := useOf(i, p, samples)
		found.uses = append(found.uses, use)
		if anyRefused && use.Bindings > 0 && use.InputsMatched == 0 {
			found.usesKnown = false
		}
	}
	found.controlUse = useOf(len(h.policies), unmatchedControl(), samples)
	for _, s := range samples {
		if s.mutated.object != nil {
			found.again = append(found.again, h.compareAgain(s))
		}
		if h.hasExpected {
			found.expected = append(found.expected, h.compareWith(s, s.expected))
		}
		if h.old != nil && s.oldErr == nil {
			found.old = append(found.old, h.compareWith(s, s.old))
		}
		if s.oldErr != nil && found.oldErr == nil {
			found.oldErr = s.Errorf("the old cluster did not judge it: %w", s.oldErr)
		}
	}
	return found
}

// matched reports whether the policy with that index left its mark on the input, or refused it.
func (s sample) matched(index int, p userPolicy) bool {
	if s.traced.object != nil {
		return slices.Contains(s.traced.object.GetFinalizers(), traceMark(index))
	}
	return slices.ContainsFunc(s.traced.causes, func(cause string) bool {
		return strings.HasPrefix(cause, "policy '"+p.typed.Name+"'")
	})
}

// matching returns the indexes of the user's policies that matched the input.
func (e *experiment) matching(s sample) []int {
	var indexes []int
	for i, p := range e.policies {
		if s.matched(i, p) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func useOf(index int, p userPolicy, samples []sample) policyUse {
	use := policyUse{Policy: p.typed.Name, Bindings: len(p.bindings)}
	for _, s := range samples {
		if s.matched(index, p) {
			use.InputsMatched++
		}
	}
	return use
}

func (h *harness) admissions(ctx context.Context, samples []sample) []admission {
	serverDefaults := &defaults{
		answers: map[string]bool{},
		admit: func(ctx context.Context, object *unstructured.Unstructured) (result, error) {
			return h.dryRun(ctx, object, h.manager(plain))
		},
	}
	var admissions []admission
	for _, s := range samples {
		a := admission{Input: s.Title(), Source: s.Source, Refusal: s.mutated.refusal, Notes: s.notes()}
		for _, i := range h.matching(s) {
			a.Policies = append(a.Policies, h.policies[i].typed.Name)
		}
		if s.mutated.object != nil {
			before := s.plain.object
			if before == nil {
				before = withoutServerFields(s.Unstructured)
			}
			a.Admitted = true
			a.Changes = h.differences(before, serverDefaults.removeFrom(ctx, before, s.mutated.object))
		}
		admissions = append(admissions, a)
	}
	return admissions
}

func (s sample) notes() (notes []string) {
	if s.mutated.object != nil && s.strict.refusal != "" {
		notes = append(notes, "failurePolicy: Ignore hid an error: "+s.strict.refusal)
	}
	if len(s.outcomes) > 1 {
		notes = append(notes, "the result depends on the order of the policies, which the API server does not guarantee")
	}
	if s.mutated.renamed || s.old.renamed {
		notes = append(notes, "a cluster already has an object of this name, so the dry run used another name")
	}
	return notes
}

// admission names the control's error itself, because the filter may have hidden that in the server's message.
func (c controlSample) admission() admission {
	a := admission{Input: c.Title(), Source: c.Source, Admitted: c.refused.object != nil, Refusal: c.refused.refusal}
	if slices.ContainsFunc(c.refused.causes, func(cause string) bool { return strings.Contains(cause, plantedError) }) {
		a.Refusal = "the planted policy failed with " + plantedError
	}
	return a
}

// differences compares two whole objects, and keeps only the values that may be shown.
func (e *experiment) differences(before, after *unstructured.Unstructured) []objectdiff.Change {
	return objectdiff.Compare(e.filter.Object(before), e.filter.Object(after))
}

// compare lists how got differs from want.
func (e *experiment) compare(s sample, want, got result) comparison {
	if want.object == nil || got.object == nil {
		return comparison{Input: s.Title(), Refusal: cmp.Or(got.refusal, want.refusal)}
	}
	return comparison{Input: s.Title(), Compared: true, Differences: e.differences(want.object, got.object)}
}

func (e *experiment) compareWith(s sample, want result) comparison {
	return s.firstMismatch(func(o outcome) comparison { return e.compare(s, want, o.once) })
}

func (e *experiment) compareAgain(s sample) comparison {
	return s.firstMismatch(func(o outcome) comparison { return e.compare(s, o.once, o.twice) })
}

// firstMismatch compares each of the input's outcomes. It returns the first that does not agree, or else the last.
func (s sample) firstMismatch(compare func(outcome) comparison) (c comparison) {
	for _, o := range s.outcomes {
		c = compare(o)
		if !c.agrees() {
			c.Order = o.order
			break
		}
	}
	return c
}
