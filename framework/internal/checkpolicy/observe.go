package checkpolicy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const requestsAtOnce = 4

// journey is all that was seen of one input.
type journey struct {
	input
	plain, mutated, traced, strict, again, expected result
	old                                             result
	// oldErr is set if the old cluster did not judge the input.
	oldErr error
}

func (b *bench) send(ctx context.Context, object *unstructured.Unstructured, l lane) (result, error) {
	sent, err := b.dryRun(ctx, object, b.manager(l))
	sent.refusal = b.ownNames(sent.refusal)
	for i, cause := range sent.causes {
		sent.causes[i] = b.ownNames(cause)
	}
	return sent, err
}

// follow sends one input down every lane that the check needs.
func (b *bench) follow(ctx context.Context, in input) (journey, error) {
	j := journey{input: in}
	var err error
	send := func(object *unstructured.Unstructured, l lane) (sent result) {
		if err == nil && object != nil {
			sent, err = b.send(ctx, object, l)
		}
		return sent
	}
	j.plain, j.mutated, j.traced = send(in.Unstructured, plain), send(in.Unstructured, asWritten), send(in.Unstructured, traced)
	j.again, j.expected = send(j.mutated.object, asWritten), j.plain
	if b.ignoresErrors() {
		j.strict = send(in.Unstructured, strict)
	}
	if in.expected != nil {
		j.expected = send(in.expected.Unstructured, plain)
	}
	switch {
	case err != nil:
		return j, in.Errorf("%w", err)
	case j.plain.object == nil && j.mutated.object == nil: // an input may lack what a policy fills in
		return j, badInput(in.Errorf("is refused with no policy too: %s", j.plain.refusal))
	case in.expected != nil && j.expected.object == nil:
		return j, badInput(in.expected.Errorf("is refused: %s", j.expected.refusal))
	}
	if b.old != nil {
		j.old, j.oldErr = b.old.dryRun(ctx, in.Unstructured, "haruspex")
	}
	return j, nil
}

func (b *bench) followAll(ctx context.Context) ([]journey, error) {
	journeys, problems := make([]journey, len(b.inputs)), make([]error, len(b.inputs))
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for i, in := range b.inputs {
		group.Go(func() error {
			journeys[i], problems[i] = b.follow(ctx, in)
			return nil
		})
	}
	_ = group.Wait()
	return journeys, cmp.Or(problems...) // the first in the files' order
}

// controls are one input's results under the planted policies.
type controls struct {
	journey
	drifted, driftedAgain, refused result
}

// followControls uses the first input that every comparison has a side for.
func (b *bench) followControls(ctx context.Context, journeys []journey) (controls, error) {
	usable := slices.IndexFunc(journeys, func(j journey) bool { return j.expected.object != nil && (b.old == nil || j.old.object != nil) })
	c := controls{journey: journeys[max(usable, 0)]}
	valid := cmp.Or(c.plain.object, c.mutated.object)
	var errs [3]error
	c.refused, errs[0] = b.send(ctx, valid, refusing)
	if c.drifted, errs[1] = b.send(ctx, valid, drifting); c.drifted.object != nil {
		c.driftedAgain, errs[2] = b.send(ctx, c.drifted.object, drifting)
	}
	return c, errors.Join(errs[:]...)
}

// matched reports whether a policy left its mark on the input, or refused it.
func (j journey) matched(index int, p userPolicy) bool {
	if j.traced.object != nil {
		return j.traced.object.GetAnnotations()[traceAnnotation(index)] != ""
	}
	return slices.ContainsFunc(j.traced.causes, func(cause string) bool { return strings.HasPrefix(cause, "policy '"+p.typed.Name+"'") })
}

func (b *bench) uses(journeys []journey) []use {
	var uses []use
	for i, p := range b.tracedPolicies() {
		u := use{Policy: p.typed.Name, Bindings: len(p.bindings)}
		for _, j := range journeys {
			if j.matched(i, p) {
				u.InputsMatched++
			}
		}
		uses = append(uses, u)
	}
	return uses
}

func (b *bench) admissions(ctx context.Context, journeys []journey) []admission {
	serverDefaults := &defaults{answers: map[string]bool{}, admit: func(ctx context.Context, object *unstructured.Unstructured) (result, error) {
		return b.send(ctx, object, plain)
	}}
	var admissions []admission
	for _, j := range journeys {
		a := admission{Input: j.Title(), Source: j.Source, Admitted: j.mutated.object != nil, Refusal: j.mutated.refusal}
		for i, p := range b.policies {
			if j.matched(i, p) {
				a.Policies = append(a.Policies, p.typed.Name)
			}
		}
		if a.Admitted {
			before := cmp.Or(j.plain.object, withoutHistory(j.Unstructured))
			a.Changes = differences(before, serverDefaults.removeFrom(ctx, before, j.mutated.object))
		}
		if a.Admitted && j.strict.refusal != "" {
			a.Notes = append(a.Notes, "failurePolicy: Ignore hid an error: "+j.strict.refusal)
		}
		if j.mutated.renamed || j.old.renamed {
			a.Notes = append(a.Notes, "a cluster has an object of this name, so its dry run had a suffix on the name")
		}
		admissions = append(admissions, a)
	}
	return admissions
}

// compared lists how got differs from want.
func compared(j journey, want, got result) comparison {
	if want.object == nil || got.object == nil {
		return comparison{Input: j.Title(), Refusal: cmp.Or(got.refusal, want.refusal)}
	}
	return comparison{Input: j.Title(), Compared: true, Differences: differences(want.object, got.object)}
}
