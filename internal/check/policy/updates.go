package policy

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/haruspex/haruspex/internal/session"
)

const updatedLabel = "haruspex.dev/updated"

// step is a request on a stored object.
type step struct {
	name        string
	verb        admissionv1.OperationType
	subresource string
	patch       string
	// mayBeDenied is set if denying it is an ordinary thing for a policy to do. Failing on it never is.
	mayBeDenied bool
}

var (
	labelChange = step{
		name: "label update", verb: admissionv1.Update, patch: `{"metadata": {"labels": {"` + updatedLabel + `": "true"}}}`,
	}
	// noChange leaves the object with only the user's labels.
	noChange = step{
		name: labelChange.name, verb: admissionv1.Update,
		patch: `{"metadata": {"labels": {"` + session.RunLabel + `": null, "` + checkLabel + `": null}}}`,
	}
	deletion = step{name: "deletion", verb: admissionv1.Delete, mayBeDenied: true}
)

func updateOf(subresource, patch string) step {
	return step{
		name: subresource + " update", verb: admissionv1.Update, subresource: subresource, patch: patch,
		mayBeDenied: subresource != "status",
	}
}

// stepsFor includes subresources that the object's kind may not have.
func stepsFor(object *unstructured.Unstructured) []step {
	steps := []step{labelChange, updateOf("status", "{}"), deletion}
	if kindOf(object) != podKind {
		return append(steps, updateOf("scale", "{}"))
	}
	debugger := map[string]any{"name": "haruspex-debugger"}
	spec, _ := object.Object["spec"].(map[string]any)
	if containers := objectsIn(spec, "containers"); len(containers) > 0 {
		debugger["image"], debugger["securityContext"] = containers[0]["image"], containers[0]["securityContext"]
	}
	patch, _ := json.Marshal(map[string]any{"spec": map[string]any{"ephemeralContainers": []any{debugger}}})
	return append(steps, updateOf("resize", "{}"), updateOf("ephemeralcontainers", string(patch)))
}

func (s step) on(object *unstructured.Unstructured) call {
	return call{verb: s.verb, object: object, subresource: s.subresource, patch: []byte(s.patch)}
}

// followUp is the result of a step. It has a ruling, a gap or both.
type followUp struct {
	// part is such as "label update of an old object".
	part        string
	mayBeDenied bool
	ruling      *ruling
	gap         *gap
	// For a label change that a policy mutates: its result with no policy, with them, and when that is sent again.
	plain   answer
	outcome *outcome
}

// update sends the steps that a policy has a rule for.
func (out *sender) update(ctx context.Context, t *testCase) error {
	if t.denial != nil {
		if t.denial.verb != admissionv1.Create && t.samples[0].gap == nil {
			return out.sendDeniedStep(ctx, t.denial, t.samples[0])
		}
		return nil
	}
	for _, s := range t.samples {
		if s.created == nil {
			continue
		}
		if !s.isAdmitted() {
			out.giveUpOnSteps(s)
			continue
		}
		steps := slices.DeleteFunc(stepsFor(s.object), func(one step) bool {
			return len(out.candidates(one.on(s.object))) == 0
		})
		if len(steps) == 0 {
			continue
		}
		hasTwoStates := (s.inheritsChange || s.isChanged()) && s.mutated.object != nil
		out.sendSteps(ctx, t, s, steps, s.old, "an old object", hasTwoStates)
		if hasTwoStates {
			out.sendSteps(ctx, t, s, steps, s.mutated.object, "a new object", false)
		}
	}
	return nil
}

// giveUpOnSteps records that a policy on the sample's updates has had no chance to match it.
func (out *sender) giveUpOnSteps(s *sample) {
	s.created.unreached = append(s.created.unreached, having(out.policiesFor(s.object), (*policy).matchesStoredObjects)...)
}

// sendSteps stores one state of a sample. With mayNotExist, it is no gap if the server would never have admitted that.
func (out *sender) sendSteps(
	ctx context.Context, t *testCase, s *sample, steps []step,
	state *unstructured.Unstructured, stateName string, mayNotExist bool,
) {
	stored := out.whileStored(ctx, state, func(stored *unstructured.Unstructured) {
		for _, one := range steps {
			if f, applies := out.sendStep(ctx, s, one, stored); applies {
				f.part = one.name + " of " + stateName
				f.mayBeDenied = one.mayBeDenied || t.input.frozen && s == t.samples[0]
				s.followUps = append(s.followUps, f)
			}
		}
	})
	couldNotExist := mayNotExist && stored.refused.refusal != nil && !stored.refused.refusedByPolicy()
	if stored.obstacle != "" && !couldNotExist {
		s.followUps = append(s.followUps, followUp{part: "update of " + stateName, gap: out.gapOf(state, stored.obstacle)})
		out.giveUpOnSteps(s)
	}
}

// sendStep returns false for a step that the object does not allow even with no policy.
func (out *sender) sendStep(
	ctx context.Context, s *sample, one step, stored *unstructured.Unstructured,
) (f followUp, applies bool) {
	isLabelChange := one == labelChange
	r := out.judge(ctx, one.on(stored))
	if isLabelChange && r.refusedByPolicy() && out.deniesTheLabel(ctx, s) {
		one = noChange
		r = out.judge(ctx, one.on(stored))
	}
	isAlwaysRefused := r.refusal != nil && !r.refusedByPolicy() && out.send(ctx, one.on(stored)).refusal != nil
	switch {
	case (r.absent || isAlwaysRefused) && !isLabelChange:
		return f, false
	case r.absent:
		return followUp{gap: out.gapOf(stored, "the API server does not keep it, so it cannot be updated")}, true
	case isAlwaysRefused:
		return followUp{gap: out.gapOf(stored, "is refused with no policy too: "+out.refusalIn(r.answer))}, true
	}
	f.ruling = r
	if one.subresource == "status" {
		f.gap = out.gapOfStatusDenial(r)
	}
	if isLabelChange && !r.isBlocked() && len(r.mutators()) > 0 {
		f.plain, f.outcome = out.updateTwice(ctx, one.on(stored), r.mutators())
	}
	return f, true
}

// deniesTheLabel reports whether the policies object to the check's own label, and not to its being changed.
func (out *sender) deniesTheLabel(ctx context.Context, s *sample) bool {
	c := creation(s.object, s.user)
	c.object.SetLabels(with(c.object.GetLabels(), updatedLabel, "true"))
	return out.send(ctx, c.under(allMutating, allValidating)).refusal != nil
}

// updateTwice sends an update, and then its result as an update.
func (out *sender) updateTwice(ctx context.Context, c call, mutators []*policy) (plain answer, o *outcome) {
	const attempts = 10 // a controller may write to the object in between
	o = &outcome{}
	again := c
	for range attempts {
		plain, o.once = out.send(ctx, c), out.send(ctx, c.under(allMutating))
		if plain.object == nil || o.once.object == nil {
			return plain, nil
		}
		again.patch, _ = withoutServerFields(o.once.object).MarshalJSON() // it was decoded from JSON
		o.twice = out.send(ctx, again.under(allMutating))
		if o.twice.object == nil || o.twice.object.GetResourceVersion() == plain.object.GetResourceVersion() {
			break
		}
	}
	for _, got := range []*answer{&plain, &o.once, &o.twice} {
		if got.object != nil {
			got.object = withoutServerFields(got.object)
		}
	}
	if !reflect.DeepEqual(o.once.object, o.twice.object) {
		o.blamed = culprits(mutators, func(p *policy) bool {
			alone := out.send(ctx, again.under(p.id)).object
			return alone == nil || !reflect.DeepEqual(o.once.object, withoutServerFields(alone))
		})
	}
	return plain, o
}

// sendDeniedStep sends the update or the deletion that an object of --expect-denied stands for.
func (out *sender) sendDeniedStep(ctx context.Context, d *denial, s *sample) error {
	one, before := deletion, d.Unstructured
	if d.verb == admissionv1.Update {
		one = labelChange
	}
	c := one.on(nil)
	if d.before != nil {
		var err error
		before, one.name = d.before.Unstructured, "update"
		if c.patch, c.patchType, err = patchBetween(asNew(before), asNew(d.Unstructured)); err != nil {
			return d.Errorf("making its update: %s", out.filter.Message(err.Error()))
		}
	}
	f := followUp{part: one.name}
	stored := out.whileStored(ctx, before, func(stored *unstructured.Unstructured) {
		c.object = stored
		f.ruling = out.judge(ctx, c)
	})
	if stored.obstacle != "" {
		f.gap = out.gapOf(before, stored.obstacle)
	}
	s.followUps = append(s.followUps, f)
	return nil
}

// patchBetween makes the patch that kubectl apply would.
func patchBetween(before, after *unstructured.Unstructured) ([]byte, types.PatchType, error) {
	from, err := before.MarshalJSON()
	if err != nil {
		return nil, "", err
	}
	to, err := after.MarshalJSON()
	if err != nil {
		return nil, "", err
	}
	if typed, err := scheme.Scheme.New(after.GroupVersionKind()); err == nil {
		patch, err := strategicpatch.CreateTwoWayMergePatch(from, to, typed)
		return patch, types.StrategicMergePatchType, err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(from, to, from)
	return patch, types.MergePatchType, err
}
