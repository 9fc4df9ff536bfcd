package checkpolicy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/kube/objectdiff"
)

// matched reports whether a policy left its mark on the input, or refused it.
func (j journey) matched(index int, p userPolicy) bool {
	if j.traced.object != nil {
		return slices.Contains(j.traced.object.GetFinalizers(), trace(index))
	}
	return slices.ContainsFunc(j.traced.causes, func(cause string) bool {
		return strings.HasPrefix(cause, "policy '"+p.typed.Name+"'")
	})
}

// matching returns the indexes of the user's policies that matched the input.
func (b *bench) matching(j journey) []int {
	var indexes []int
	for i, p := range b.policies {
		if j.matched(i, p) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// uses has the user's policies and then the control. A refusal does not always say which
// policies matched, so it returns false if that may be why one seems to match nothing.
func (b *bench) uses(journeys []journey) (uses []use, certain bool) {
	certain = true
	refused := slices.ContainsFunc(journeys, func(j journey) bool { return j.traced.object == nil })
	for i, p := range b.tracedPolicies() {
		u := use{Policy: p.typed.Name, Bindings: len(p.bindings)}
		for _, j := range journeys {
			if j.matched(i, p) {
				u.InputsMatched++
			}
		}
		if uses = append(uses, u); refused && i < len(b.policies) && u.Bindings > 0 && u.InputsMatched == 0 {
			certain = false
		}
	}
	return uses, certain
}

func (b *bench) admissions(ctx context.Context, journeys []journey) []admission {
	serverDefaults := &defaults{
		answers: map[string]bool{},
		admit: func(ctx context.Context, object *unstructured.Unstructured) (result, error) {
			return b.dryRun(ctx, object, b.manager(plain))
		},
	}
	var admissions []admission
	for _, j := range journeys {
		a := admission{Input: j.Title(), Source: j.Source, Admitted: j.mutated.object != nil, Refusal: j.mutated.refusal}
		for _, i := range b.matching(j) {
			a.Policies = append(a.Policies, b.policies[i].typed.Name)
		}
		if a.Admitted {
			before := cmp.Or(j.plain.object, withoutHistory(j.Unstructured))
			a.Changes = b.differences(before, serverDefaults.removeFrom(ctx, before, j.mutated.object))
		}
		if a.Admitted && j.strict.refusal != "" {
			a.Notes = append(a.Notes, "failurePolicy: Ignore hid an error: "+j.strict.refusal)
		}
		if len(j.outcomes) > 1 {
			a.Notes = append(a.Notes, "the result depends on the order of the policies, which the API server does not fix")
		}
		if j.mutated.renamed || j.old.renamed {
			a.Notes = append(a.Notes, "a cluster has an object of this name, so its dry run went under another")
		}
		admissions = append(admissions, a)
	}
	return admissions
}

// differences compares all of two objects, and has only those values that may be shown.
func (c *Check) differences(before, after *unstructured.Unstructured) []objectdiff.Change {
	return objectdiff.Compare(c.filter.Object(before), c.filter.Object(after))
}

// compared lists how got differs from want.
func (b *bench) compared(j journey, want, got result) comparison {
	if want.object == nil || got.object == nil {
		return comparison{Input: j.Title(), Refusal: cmp.Or(got.refusal, want.refusal)}
	}
	return comparison{Input: j.Title(), Compared: true, Differences: b.differences(want.object, got.object)}
}

// worst compares each of the input's outcomes, and returns the first that does not agree.
func (j journey) worst(compare func(outcome) comparison) (c comparison) {
	for _, o := range j.outcomes {
		if c = compare(o); !c.agrees() {
			c.Order = o.order
			break
		}
	}
	return c
}

func (b *bench) comparedWith(j journey, want result) comparison {
	return j.worst(func(o outcome) comparison { return b.compared(j, want, o.once) })
}

func (b *bench) comparedAgain(j journey) comparison {
	return j.worst(func(o outcome) comparison { return b.compared(j, o.once, o.twice) })
}
