package checkpolicy

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const requestsAtOnce = 4

// journey is all that was seen of one input.
type journey struct {
	input
	plain, expected, old result
	// oldErr is set if the old cluster did not judge the input.
	oldErr error

	mutated, traced, strict result
	// outcomes are mutated and then, if the order of the policies matters, the result of two orders.
	outcomes []outcome
}

// outcome is one result that the policies can give, and what they make of that result in turn.
type outcome struct {
	once, twice result
	order       []string
}

// controls are one input's results under the planted policies.
type controls struct {
	journey
	drifted, driftedAgain, refused result
}

// refusal names the planted error even if a value of the user's has had it hidden in the server's message.
func (c controls) refusal() string {
	if slices.ContainsFunc(c.refused.causes, func(cause string) bool { return strings.Contains(cause, plantedError) }) {
		return "the planted policy failed with " + plantedError
	}
	return c.refused.refusal
}

// travel installs what the check needs and sends every input down its lanes.
func (b *bench) travel(ctx context.Context) (journeys []journey, control controls, err error) {
	for _, in := range b.inputs {
		journeys = append(journeys, journey{input: in})
	}
	for _, step := range []func(context.Context) error{
		b.installControls,
		b.installSetting,
		func(ctx context.Context) error { return b.each(ctx, journeys, b.withoutPolicies) },
		func(ctx context.Context) (err error) {
			control, err = b.underControls(ctx, journeys)
			return err
		},
		b.installPolicies,
		func(ctx context.Context) error { return b.each(ctx, journeys, b.underPolicies) },
	} {
		if err := step(ctx); err != nil {
			return nil, controls{}, err
		}
	}
	return journeys, control, nil
}

// sender sends objects down lanes. After its first error it sends nothing more, and nor does it send nil.
type sender struct {
	*bench
	err error
}

func (s *sender) send(ctx context.Context, object *unstructured.Unstructured, l lane) (sent result) {
	if s.err != nil || object == nil {
		return sent
	}
	sent, s.err = s.dryRun(ctx, object, s.manager(l))
	sent.refusal = s.filter.Message(s.ownNames(sent.refusal))
	for i, cause := range sent.causes {
		sent.causes[i] = s.ownNames(cause)
	}
	return sent
}

// each returns the first error in the order of the files.
func (b *bench) each(
	ctx context.Context, journeys []journey, leg func(context.Context, *sender, *journey) error,
) error {
	problems := make([]error, len(journeys))
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i := range journeys {
		group.Go(func() error {
			s := &sender{bench: b}
			if problems[i] = leg(ctx, s, &journeys[i]); s.err != nil {
				problems[i] = journeys[i].Errorf("%w", s.err)
			}
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(problems...)
}

func (b *bench) withoutPolicies(ctx context.Context, s *sender, j *journey) error {
	j.plain = s.send(ctx, j.Unstructured, plain)
	if j.expected = j.plain; j.input.expected != nil {
		if j.expected = s.send(ctx, j.input.expected.Unstructured, plain); j.expected.object == nil {
			return badInput(j.input.expected.Errorf("is refused: %s", j.expected.refusal))
		}
	}
	if b.old != nil {
		j.old, j.oldErr = b.old.dryRun(ctx, j.Unstructured, "haruspex")
		j.old.refusal, j.oldErr = b.filter.Message(j.old.refusal), b.filter.Error(j.oldErr)
	}
	return nil
}

// underControls uses an input that policies can see, and that every comparison has a side for if there is one.
func (b *bench) underControls(ctx context.Context, journeys []journey) (controls, error) {
	fitness := func(j journey) int {
		switch {
		case j.expected.object == nil || j.GroupVersionKind().Group == admissionv1.GroupName:
			return 0
		case b.old != nil && j.old.object == nil:
			return 1
		default:
			return 2
		}
	}
	c := controls{journey: slices.MaxFunc(journeys, func(a, b journey) int { return fitness(a) - fitness(b) })}
	s, valid := &sender{bench: b}, cmp.Or(c.plain.object, c.expected.object, c.Unstructured)
	c.refused, c.drifted = s.send(ctx, valid, refusing), s.send(ctx, valid, drifting)
	c.driftedAgain = s.send(ctx, c.drifted.object, drifting)
	return c, s.err
}

func (b *bench) underPolicies(ctx context.Context, s *sender, j *journey) error {
	j.mutated, j.traced = s.send(ctx, j.Unstructured, asWritten), s.send(ctx, j.Unstructured, traced)
	if j.mutated.object == nil && j.plain.object == nil { // an input may lack what a policy fills in
		return badInput(j.Errorf("is refused with no policy too: %s", j.plain.refusal))
	}
	if b.ignoresErrors() {
		j.strict = s.send(ctx, j.Unstructured, strict)
	}
	j.outcomes = []outcome{{once: j.mutated, twice: s.send(ctx, j.mutated.object, asWritten)}}
	forwards := b.matching(*j)
	if len(forwards) < 2 {
		return nil
	}
	var settled *unstructured.Unstructured
	if reflect.DeepEqual(j.mutated.object, j.outcomes[0].twice.object) {
		settled = j.mutated.object
	}
	backwards := slices.Clone(forwards)
	slices.Reverse(backwards)
	one, other := s.inOrder(ctx, j.Unstructured, forwards, settled), s.inOrder(ctx, j.Unstructured, backwards, settled)
	if one.once.object != nil && other.once.object != nil && !reflect.DeepEqual(one.once.object, other.once.object) {
		one.twice, other.twice = s.send(ctx, one.once.object, asWritten), s.send(ctx, other.once.object, asWritten)
		j.outcomes = append(j.outcomes, one, other)
	}
	return nil
}

// inOrder applies the policies one at a time, and then again those that ask for it, as the server would in that order.
// That second pass ends at settled, which the policies are known to leave alone.
func (s *sender) inOrder(
	ctx context.Context, object *unstructured.Unstructured, policies []int, settled *unstructured.Unstructured,
) outcome {
	applied := outcome{once: result{object: object}}
	for _, i := range policies {
		applied.once = s.send(ctx, applied.once.object, alone(i))
		applied.order = append(applied.order, s.policies[i].typed.Name)
	}
	for _, i := range policies {
		if s.policies[i].typed.Spec.ReinvocationPolicy == admissionv1.IfNeededReinvocationPolicy &&
			!reflect.DeepEqual(applied.once.object, settled) {
			applied.once = s.send(ctx, applied.once.object, alone(i))
		}
	}
	return applied
}
