package policy

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
)

const parallelRequests = 4

// sample is one input, and the result of each of its dry runs.
type sample struct {
	input
	// plain and expected are the input and its expected object, with no policy. old is from the old cluster.
	plain, expected, old result
	// oldErr is set if the old cluster did not judge the input.
	oldErr error

	// mutated is under the policies as written. traced and strict are under those variants.
	mutated, traced, strict result
	// outcomes has mutated and then, if the order of the policies matters, the results of two orders.
	outcomes []outcome
}

// outcome is one result that the policies can give, and what happens when that result is sent again.
type outcome struct {
	once, twice result
	order       []string
}

// controlSample is one input's results under the control policies.
type controlSample struct {
	sample
	drifted, driftedAgain, refused result
}

// sendAll installs what the check needs, and sends every input under each variant.
func (h *harness) sendAll(ctx context.Context) ([]sample, controlSample, error) {
	var samples []sample
	for _, in := range h.inputs {
		samples = append(samples, sample{input: in})
	}
	var control controlSample
	if err := h.installControls(ctx); err != nil {
		return nil, control, err
	}
	if err := h.installPrerequisites(ctx); err != nil {
		return nil, control, err
	}
	if err := h.forEach(ctx, samples, withoutPolicies); err != nil {
		return nil, control, err
	}
	control, err := h.underControls(ctx, samples)
	if err != nil {
		return nil, control, err
	}
	if err := h.installPolicies(ctx); err != nil {
		return nil, control, err
	}
	if err := h.forEach(ctx, samples, underPolicies); err != nil {
		return nil, control, err
	}
	return samples, control, nil
}

// forEach runs a step on several samples at a time. It returns the first error in the order of the files.
func (h *harness) forEach(
	ctx context.Context, samples []sample, step func(context.Context, *sender, *sample) error,
) error {
	problems := make([]error, len(samples))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i := range samples {
		group.Go(func() error {
			out := &sender{harness: h}
			problems[i] = step(ctx, out, &samples[i])
			if out.err != nil {
				problems[i] = samples[i].Errorf("%w", out.err)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in problems
	return cmp.Or(problems...)
}

// sender sends a series of dry runs. It keeps its first error, and sends nothing after that.
type sender struct {
	*harness
	err error
}

// send does nothing with a nil object, which is what a refused dry run leaves.
func (out *sender) send(ctx context.Context, object *unstructured.Unstructured, v variant) (sent result) {
	if out.err != nil || object == nil {
		return sent
	}
	sent, out.err = out.dryRun(ctx, object, out.manager(v))
	sent.refusal = out.filter.Message(out.restoreNames(sent.refusal))
	for i, cause := range sent.causes {
		sent.causes[i] = out.restoreNames(cause)
	}
	return sent
}

func withoutPolicies(ctx context.Context, out *sender, s *sample) error {
	s.plain = out.send(ctx, s.Unstructured, plain)
	s.expected = s.plain
	if expected := s.input.expected; expected != nil {
		s.expected = out.send(ctx, expected.Unstructured, plain)
		if s.expected.object == nil {
			return check.Invalid(expected.Errorf("is refused: %s", s.expected.refusal))
		}
	}
	if out.old != nil {
		old, err := out.old.dryRun(ctx, s.Unstructured, "haruspex")
		old.refusal = out.filter.Message(old.refusal)
		s.old, s.oldErr = old, out.filter.Error(err)
	}
	return nil
}

// underControls picks an input that policies apply to and, if possible, that the old cluster admitted too.
func (h *harness) underControls(ctx context.Context, samples []sample) (controlSample, error) {
	suitability := func(s sample) int {
		switch {
		case s.expected.object == nil || s.GroupVersionKind().Group == admissionv1.GroupName:
			return 0
		case h.old != nil && s.old.object == nil:
			return 1
		default:
			return 2
		}
	}
	c := controlSample{sample: slices.MaxFunc(samples, func(a, b sample) int { return suitability(a) - suitability(b) })}
	valid := cmp.Or(c.plain.object, c.expected.object, c.Unstructured)
	out := &sender{harness: h}
	c.refused = out.send(ctx, valid, refusing)
	c.drifted = out.send(ctx, valid, drifting)
	c.driftedAgain = out.send(ctx, c.drifted.object, drifting)
	return c, out.err
}

func underPolicies(ctx context.Context, out *sender, s *sample) error {
	s.mutated = out.send(ctx, s.Unstructured, asWritten)
	s.traced = out.send(ctx, s.Unstructured, traced)
	if s.mutated.object == nil && s.plain.object == nil { // an input may lack what a policy fills in
		return check.Invalid(s.Errorf("is refused with no policy too: %s", s.plain.refusal))
	}
	if out.ignoresErrors() {
		s.strict = out.send(ctx, s.Unstructured, strict)
	}
	s.outcomes = []outcome{{once: s.mutated, twice: out.send(ctx, s.mutated.object, asWritten)}}
	s.outcomes = append(s.outcomes, out.inBothOrders(ctx, s)...)
	return nil
}

// inBothOrders applies the matching policies forwards and backwards. It returns nothing if the order does not matter.
func (out *sender) inBothOrders(ctx context.Context, s *sample) []outcome {
	forwards := out.matching(*s)
	if len(forwards) < 2 {
		return nil
	}
	backwards := slices.Clone(forwards)
	slices.Reverse(backwards)
	var stable *unstructured.Unstructured
	if reflect.DeepEqual(s.mutated.object, s.outcomes[0].twice.object) {
		stable = s.mutated.object
	}
	one := out.inOrder(ctx, s.Unstructured, forwards, stable)
	other := out.inOrder(ctx, s.Unstructured, backwards, stable)
	if one.once.object == nil || other.once.object == nil || reflect.DeepEqual(one.once.object, other.once.object) {
		return nil
	}
	one.twice = out.send(ctx, one.once.object, asWritten)
	other.twice = out.send(ctx, other.once.object, asWritten)
	return []outcome{one, other}
}

// inOrder applies the policies one at a time, and then reinvokes those that ask for it, as the server would.
// The second pass stops early at stable, which the policies are known to leave unchanged.
func (out *sender) inOrder(
	ctx context.Context, object *unstructured.Unstructured, policies []int, stable *unstructured.Unstructured,
) outcome {
	applied := outcome{once: result{object: object}}
	for _, i := range policies {
		applied.once = out.send(ctx, applied.once.object, alone(i))
		applied.order = append(applied.order, out.policies[i].typed.Name)
	}
	for _, i := range policies {
		reinvoked := out.policies[i].typed.Spec.ReinvocationPolicy == admissionv1.IfNeededReinvocationPolicy
		if reinvoked && !reflect.DeepEqual(applied.once.object, stable) {
			applied.once = out.send(ctx, applied.once.object, alone(i))
		}
	}
	return applied
}
