package policy

import (
	"context"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
)

// outcome is one result that the mutating policies can give, and what happens when that result is sent again.
type outcome struct {
	once, twice answer
	// order is set if the policies were applied one at a time.
	order []*policy
	// blamed change the result, or refuse it, when it is sent again.
	blamed []*policy
}

// outcomesOf also adds to the sample's ruling what goes wrong only in another order, or only the second time.
func (out *sender) outcomesOf(ctx context.Context, s *sample) []outcome {
	first := outcome{once: s.mutated, twice: s.mutated}
	if len(s.created.mutators()) == 0 || s.mutated.object == nil {
		return []outcome{first}
	}
	first = out.sentAgain(ctx, s, first)
	outcomes := []outcome{first}
	if forwards := s.created.mutators(); len(forwards) > 1 {
		outcomes = append(outcomes, out.inBothOrders(ctx, s, forwards, first)...)
	}
	out.sortRuling(s.created)
	return outcomes
}

func (out *sender) sentAgain(ctx context.Context, s *sample, o outcome) outcome {
	o.twice = out.resultOf(ctx, o.once.object, s.user, allMutating)
	again := creation(o.once.object, s.user)
	mutators := having(out.candidates(again), (*policy).mutates)
	if slices.ContainsFunc(mutators, (*policy).ignoresErrors) {
		var second ruling
		out.traceMutators(ctx, again, mutators, &second)
		for _, r := range second.reactions {
			if r.Effect.isHiddenError() && !slices.Contains(s.created.reactions, r) {
				r.Message += ", when its result is sent again"
				s.created.add(r)
			}
		}
	}
	if !reflect.DeepEqual(o.once.object, o.twice.object) {
		o.blamed = culprits(mutators, func(p *policy) bool {
			return !reflect.DeepEqual(o.once.object, out.resultOf(ctx, o.once.object, s.user, p.id).object)
		})
	}
	return o
}

// inBothOrders applies the policies forwards and backwards. It returns nothing if the order does not matter.
func (out *sender) inBothOrders(ctx context.Context, s *sample, forwards []*policy, first outcome) []outcome {
	backwards := slices.Clone(forwards)
	slices.Reverse(backwards)
	var stable *unstructured.Unstructured
	if reflect.DeepEqual(first.once.object, first.twice.object) {
		stable = first.once.object
	}
	one, other := out.inOrder(ctx, s, forwards, stable), out.inOrder(ctx, s, backwards, stable)
	if one.once.object == nil || other.once.object == nil || reflect.DeepEqual(one.once.object, other.once.object) {
		return nil
	}
	for _, o := range []outcome{one, other} {
		validated := &ruling{answer: out.send(ctx, creation(o.once.object, s.user).under(allValidating))}
		out.readRefusal(validated)
		addInOrder(s, validated, o.order)
	}
	return []outcome{out.sentAgain(ctx, s, one), out.sentAgain(ctx, s, other)}
}

// inOrder applies the policies one at a time, and then reinvokes those that ask for it, as the server would.
// The second pass stops early at stable, which the policies are known to leave unchanged.
func (out *sender) inOrder(
	ctx context.Context, s *sample, order []*policy, stable *unstructured.Unstructured,
) outcome {
	applied := outcome{once: answer{object: s.object}, order: order}
	apply := func(p *policy) {
		before := applied.once.object
		if before == nil {
			return
		}
		applied.once = out.resultOf(ctx, before, s.user, p.id)
		if applied.once.refusedByPolicy() || p.ignoresErrors() {
			var alone ruling
			out.traceMutators(ctx, creation(before, s.user), []*policy{p}, &alone)
			addInOrder(s, &alone, order)
		}
	}
	for _, p := range order {
		apply(p)
	}
	for _, p := range order {
		reinvoked := p.spec.ReinvocationPolicy == admissionv1.IfNeededReinvocationPolicy
		if reinvoked && !reflect.DeepEqual(applied.once.object, stable) {
			apply(p)
		}
	}
	return applied
}

// addInOrder adds to a sample's ruling what is new in that for one order.
func addInOrder(s *sample, inOrder *ruling, order []*policy) {
	for _, r := range inOrder.reactions {
		isKnown := func(known reaction) bool { return known.Policy == r.Policy && known.whole == r.whole }
		if !slices.ContainsFunc(s.created.reactions, isKnown) {
			r.Message += ", " + whenInOrder(namesOf(order))
			s.created.add(r)
		}
	}
}

func whenInOrder(names []string) string {
	return "when the policies run in the order " + check.SomeOf(names)
}
