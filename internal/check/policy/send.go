package policy

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// testCase is one of the user's objects, and all that was sent for it. It has either an input or a denial.
type testCase struct {
	manifest.Object
	input  *input
	denial *denial
	// samples are the object, and then what it makes.
	samples []*sample
	// missingPods is set if it makes pods that could not be sent.
	missingPods *gap
}

// sample is an object that is created, by the user or by a controller.
type sample struct {
	dependent
	// old is the object as it would be if no policy had changed its owner.
	old *unstructured.Unstructured
	// inheritsChange is set if one has.
	inheritsChange bool

	// created is nil if the server does not have the kind. gap is set if the answer depends on that.
	created *ruling
	gap     *gap
	// plain is the result with no policy, and mutated that under the mutating policies, even if it is then denied.
	plain, mutated answer
	// nameGap is set if its name is taken, and the result under another name may differ.
	nameGap *gap
	// outcomes has mutated and then, if the order of the policies matters, the results of two orders.
	outcomes []outcome
	// expected is its object of --expect with no policy, or nil. fromOld is from the old cluster.
	expected *answer
	fromOld  answer
	oldErr   error

	followUps []followUp
}

func (s *sample) isAdmitted() bool { return s.created != nil && !s.created.isBlocked() }

// rulings are those of its creation and of its updates.
func (s *sample) rulings() []*ruling {
	rulings := []*ruling{s.created}
	for _, f := range s.followUps {
		rulings = append(rulings, f.ruling)
	}
	return slices.DeleteFunc(rulings, func(r *ruling) bool { return r == nil })
}

func (s *sample) isChanged() bool { return !reflect.DeepEqual(s.plain.object, s.mutated.object) }

// sender sends a series of calls. It keeps its first error, and sends nothing after that.
type sender struct {
	*harness
	err error
}

func (out *sender) fail(err error) {
	if out.err == nil {
		out.err = err
	}
}

func (out *sender) send(ctx context.Context, c call) (got answer) {
	if out.err == nil {
		got, out.err = out.do(ctx, c)
	}
	return got
}

// resultOf creates an object as a dry run. It does nothing with a nil object, which is what a refusal leaves.
func (out *sender) resultOf(
	ctx context.Context, object *unstructured.Unstructured, user string, acting ...string,
) (got answer) {
	if out.err == nil && object != nil {
		got, out.err = out.dryRun(ctx, creation(object, user).under(acting...))
	}
	return got
}

// sendAll creates every object as a dry run. Only then does it store some, since their names are taken meanwhile.
func (h *harness) sendAll(ctx context.Context) ([]*testCase, error) {
	var cases []*testCase
	for _, in := range h.inputs {
		cases = append(cases, &testCase{Object: in.Object, input: in})
	}
	for _, d := range h.denials {
		cases = append(cases, &testCase{Object: d.Object, denial: d})
	}
	if err := h.forEach(ctx, cases, (*sender).create); err != nil {
		return nil, err
	}
	var ordinary, influential []*testCase
	for _, t := range cases {
		if h.influencesAdmission(t.Object) {
			influential = append(influential, t)
		} else {
			ordinary = append(ordinary, t)
		}
	}
	if err := h.forEach(ctx, ordinary, (*sender).update); err != nil {
		return nil, err
	}
	for _, t := range influential {
		if err := h.forEach(ctx, []*testCase{t}, (*sender).update); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

func (h *harness) forEach(
	ctx context.Context, cases []*testCase, step func(*sender, context.Context, *testCase) error,
) error {
	return inParallel(cases, func(t *testCase) error {
		out := &sender{harness: h}
		err := step(out, ctx, t)
		if out.err != nil {
			return t.Errorf("%w", out.err)
		}
		return err
	})
}

func (out *sender) create(ctx context.Context, t *testCase) error {
	own := &sample{dependent: dependent{object: t.Unstructured}, old: t.Unstructured}
	t.samples = []*sample{own}
	pods := out.finder.Find(t.Object)
	if out.unserved[t.GroupVersionKind()] {
		own.gap = out.gapOfUnserved(t, pods)
	}
	if t.denial != nil && t.denial.verb != admissionv1.Create {
		return nil
	}
	if !out.unserved[t.GroupVersionKind()] {
		out.sendSample(ctx, t, own)
		if own.created.refusal != nil && own.created.isInvalid() && own.plain.isInvalid() {
			return check.Invalid(t.Errorf("is refused with no policy too: %s", out.refusalIn(own.plain)))
		}
		if err := out.sendExpected(ctx, t, own); err != nil {
			return err
		}
	}
	if pods.Missing != "" && !out.isParameter(t.Object) && out.podsMatter() {
		t.missingPods = &gap{Reason: pods.Missing + ". --excuse-kind " + t.GetKind() + " allows that", Excused: pods.Excused}
	}
	out.sendDependents(ctx, t, own)
	return nil
}

// sendDependents sends what a controller would make of a sample. A ReplicaSet or a Job is sent only for a policy on it.
func (out *sender) sendDependents(ctx context.Context, t *testCase, owner *sample) {
	dependents, err := dependentsOf(out.finder, cmp.Or(owner.mutated.object, owner.object))
	out.fail(err)
	olds, err := dependentsOf(out.finder, owner.old)
	out.fail(err)
	if out.err != nil {
		return
	}
	for _, made := range dependents {
		s := &sample{dependent: made, old: made.object, inheritsChange: owner.inheritsChange || owner.isChanged()}
		if i := slices.IndexFunc(olds, func(old dependent) bool { return old.part == made.part }); i >= 0 {
			s.old = olds[i].object
		}
		if kindOf(made.object) == podKind || len(out.policiesFor(made.object)) > 0 {
			out.sendSample(ctx, t, s)
			t.samples = append(t.samples, s)
		}
		if s.created != nil && !isBuiltIn(t.GroupVersionKind()) && s.created.isInvalid() && s.plain.isInvalid() {
			s.gap = out.gapOf(t.Unstructured, "its controller adds to the template, which is not a valid pod by itself: "+
				out.refusalIn(s.plain))
		}
		out.sendDependents(ctx, t, s)
	}
}

// policiesFor returns those that have a rule for any request on the object.
func (out *sender) policiesFor(object *unstructured.Unstructured) []*policy {
	candidates := out.candidates(call{verb: admissionv1.Create, object: object})
	for _, step := range stepsFor(object) {
		candidates = append(candidates, out.candidates(step.on(object))...)
	}
	return candidates
}

// sendSample creates one object as a dry run, with the policies and without.
func (out *sender) sendSample(ctx context.Context, t *testCase, s *sample) {
	c := creation(s.object, s.user)
	s.created = out.judge(ctx, c)
	mutators := s.created.mutators()
	if s.mutated = s.created.answer; s.mutated.object != nil {
		normal, err := normalise(c.object, s.mutated.object, c.object.GetName())
		s.mutated.object = normal
		out.fail(err)
	} else if s.created.nameTaken && len(mutators) == 0 { // a policy might match the other name
		s.mutated = out.resultOf(ctx, s.object, s.user)
	} else if s.created.nameTaken || s.created.refusedByPolicy() && len(mutators) > 0 {
		s.mutated = out.resultOf(ctx, s.object, s.user, allMutating)
	}
	if s.plain = s.mutated; len(mutators) > 0 {
		s.plain = out.resultOf(ctx, s.object, s.user)
	}
	if t.input == nil {
		return
	}
	if s.created.nameTaken && len(mutators) > 0 {
		s.nameGap = out.gapOfTakenName(ctx, s)
	}
	if s.isAdmitted() && s.nameGap == nil {
		s.outcomes = out.outcomesOf(ctx, s)
	}
	if out.old != nil {
		s.fromOld, s.oldErr = out.old.dryRun(ctx, creation(s.object, ""))
	}
}

func (out *sender) sendExpected(ctx context.Context, t *testCase, s *sample) error {
	if t.input == nil || t.input.expected == nil {
		return nil
	}
	expected := out.resultOf(ctx, t.input.expected.Unstructured, "")
	if expected.isInvalid() {
		return check.Invalid(t.input.expected.Errorf("is refused: %s", out.refusalIn(expected)))
	}
	s.expected = &expected
	return nil
}
