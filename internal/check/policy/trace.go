package policy

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/reports"
)

// The server cuts each warning to warningLength and drops some, once they come to more than warningsLength.
const warningLength, warningsLength = 256, 4096

// tracedAtOnce is how many validating policies usually fit within that.
const tracedAtOnce = 24

// ruling is the answer to a call under the policies as written, and the part that each policy had in it.
type ruling struct {
	answer
	// candidates have a rule for the call.
	candidates, matched []*policy
	reactions           []reaction
	// unreached might have matched, had the request not been refused first.
	unreached []*policy
	// masked is set if a traced copy refused the call, over an error that its policy would have ignored.
	masked bool
	// controller is set if one sent the call.
	controller string
}

func (r *ruling) mutators() []*policy { return having(r.matched, (*policy).mutates) }

func (r *ruling) match(p *policy) {
	if !slices.Contains(r.matched, p) {
		r.matched = append(r.matched, p)
	}
}

// add drops a repeat, such as from a second binding or parameter.
func (r *ruling) add(one reaction) {
	if !slices.Contains(r.reactions, one) {
		r.reactions = append(r.reactions, one)
	}
}

func (r *ruling) has(p *policy, test func(effect) bool) bool {
	return slices.ContainsFunc(r.reactions, func(one reaction) bool {
		return (p == nil || one.Policy == p.reference()) && test(one.Effect)
	})
}

// isBlocked is also true if a policy fails only when the policies run in another order.
func (r *ruling) isBlocked() bool { return r.refusal != nil || r.has(nil, effect.blocks) }

// candidates are the policies whose rules allow for the call.
func (out *sender) candidates(c call) []*policy {
	mapping, err := out.mappingOf(c.object)
	if err != nil {
		out.fail(err)
		return nil
	}
	o := operation{c.verb, mapping.Resource.Group, mapping.Resource.Resource}
	if c.subresource != "" {
		o.resource += "/" + c.subresource
	}
	return having(out.policies, func(p *policy) bool { return p.mayMatch(o) })
}

// judge sends a call under the policies as written, and under their traced copies.
func (out *sender) judge(ctx context.Context, c call) *ruling {
	candidates := out.candidates(c)
	mutators := having(candidates, (*policy).mutates)
	validators := having(candidates, func(p *policy) bool { return !p.mutates() })

	// Traced validating policies only warn, so the first few can share the request that decides.
	first := validators[:min(len(validators), tracedAtOnce)]
	r := &ruling{answer: out.send(ctx, c.under(append(tracedIDs(first), allMutating, allValidating)...))}
	r.candidates, r.controller = candidates, c.user
	out.traceMutators(ctx, c, mutators, r)
	out.readWarningsOrSplit(ctx, c, first, r.warnings, r)
	if r.refusal == nil || strings.Contains(r.refusal.Error(), validatingKind+" '") {
		for others := range slices.Chunk(validators[len(first):], tracedAtOnce) {
			out.traceValidators(ctx, c, others, r)
		}
	} else {
		r.unreached = append(r.unreached, validators...)
	}
	out.readRefusal(r)
	if r.refusal != nil && !r.refusedByPolicy() {
		out.blameMutators(ctx, c, r)
	}
	out.sortRuling(r)
	return r
}

func tracedIDs(policies []*policy) (ids []string) {
	for _, p := range policies {
		ids = append(ids, p.tracedID())
	}
	return ids
}

// traceMutators runs the policies together, each on the result of the last.
func (out *sender) traceMutators(ctx context.Context, c call, mutators []*policy, r *ruling) {
	if len(mutators) == 0 {
		return
	}
	refusal := out.send(ctx, c.under(tracedIDs(mutators)...)).refusal
	switch {
	case refusal == nil: // none matched
	case apierrors.IsInternalError(refusal) && len(mutators) > 1: // a patch could not be decoded, and none is named
		for _, p := range mutators {
			out.traceMutators(ctx, c, []*policy{p}, r)
		}
	case apierrors.IsInternalError(refusal):
		r.match(mutators[0])
		r.add(out.reactionOf(mutators[0], failed, mutators[0].anyMutation(), refusal.Error()))
	default:
		for _, cause := range mutation.Causes(refusal) {
			p, _, text := out.parse(policyCause, cause)
			if p == nil || !p.mutates() {
				continue
			}
			r.match(p)
			if !strings.HasSuffix(text, "no such key: "+matchedMark) {
				r.add(out.errorIn(p, true, text))
			}
		}
	}
}

func (out *sender) traceValidators(ctx context.Context, c call, validators []*policy, r *ruling) {
	got := out.send(ctx, c.under(append(tracedIDs(validators), allMutating)...))
	out.readWarningsOrSplit(ctx, c, validators, got.warnings, r)
}

// readWarningsOrSplit traces each half of the policies again if the server may have cut the warnings short.
func (out *sender) readWarningsOrSplit(
	ctx context.Context, c call, validators []*policy, warnings []string, r *ruling,
) {
	if half := len(validators) / 2; half > 0 && mayBeCut(warnings) {
		out.traceValidators(ctx, c, validators[:half], r)
		out.traceValidators(ctx, c, validators[half:], r)
		return
	}
	out.readWarnings(warnings, r)
}

func mayBeCut(warnings []string) bool {
	total := 0
	for _, warning := range warnings {
		length := utf8.RuneCountInString(warning)
		if total += length; length == warningLength || total >= warningsLength {
			return true
		}
	}
	return false
}

var (
	policyWarning = regexp.MustCompile(
		`^Validation failed for ValidatingAdmissionPolicy '([^']+)' with binding '([^']+)': (.*)`)
	tracedDenial = regexp.MustCompile(`^(\d+)(?: (.*))?$`)
)

func (h *harness) readWarnings(warnings []string, r *ruling) {
	// An error that may be hidden counts until the policy says that it had none, or which it had.
	var unexplained []*policy
	for _, warning := range warnings {
		p, b, text := h.parse(policyWarning, warning)
		if p == nil {
			continue
		}
		r.match(p)
		denial := tracedDenial.FindStringSubmatch(text)
		switch {
		case text == matchedMark && p.canHideErrors():
			unexplained = append(unexplained, p)
		case text == matchedMark:
		case denial != nil:
			index, _ := strconv.Atoi(denial[1])
			r.add(h.denialBy(p, b, index, denial[2]))
		default:
			unexplained = slices.DeleteFunc(unexplained, func(other *policy) bool { return other == p })
			if text != soundMark {
				r.add(h.errorIn(p, b.denies(), text))
			}
		}
	}
	for _, p := range unexplained {
		r.add(h.errorIn(p, false, "an expression failed"))
	}
}

// parse returns the policy and the binding of a cause or a warning, and the rest of its text.
func (h *harness) parse(form *regexp.Regexp, said string) (p *policy, b binding, text string) {
	match := form.FindStringSubmatch(said)
	if match == nil {
		return nil, b, ""
	}
	p = h.policiesByID[strings.TrimSuffix(match[1], tracedSuffix)]
	if p == nil {
		return nil, b, ""
	}
	for i := range p.bindings {
		if bindingName(match[1], i) == match[2] {
			b = p.bindings[i]
		}
	}
	return p, b, match[3]
}

// readRefusal adds what only the deciding answer shows.
func (h *harness) readRefusal(r *ruling) {
	if r.refusal == nil {
		return
	}
	if isByPodSecurity(r.refusal) {
		message := withoutSubject(r.refusal)
		r.add(reaction{
			Policy: reports.Object{Name: podSecurity}, Effect: denied, Message: h.filter.Message(message), whole: message,
		})
	}
	for _, cause := range mutation.Causes(r.refusal) {
		p, _, text := h.parse(policyCause, cause)
		if p == nil {
			continue
		}
		r.match(p)
		isMisconfigured := strings.HasPrefix(text, configurationError)
		switch {
		case isMisconfigured || p.mutates():
			r.add(h.errorIn(p, true, text))
			r.masked = r.masked || p.ignoresErrors()
		case r.has(p, effect.blocks): // the trace has it, with its expression
		case strings.Contains(text, evaluationError):
			r.add(h.errorIn(p, true, text))
		default:
			r.add(h.reactionOf(p, denied, expression{}, text))
		}
	}
}

// blameMutators finds the policies whose changes make the server refuse what it would otherwise admit.
func (out *sender) blameMutators(ctx context.Context, c call, r *ruling) {
	mutators := r.mutators()
	hasFailed := func(e effect) bool { return e == failed }
	if len(mutators) == 0 || r.has(nil, hasFailed) || out.send(ctx, c).refusal != nil {
		return
	}
	for _, p := range culprits(mutators, func(p *policy) bool { return out.send(ctx, c.under(p.id)).refusal != nil }) {
		r.add(out.reactionOf(p, broke, p.anyMutation(), firstLine(withoutSubject(r.refusal))))
	}
}

// culprits are the policies that cause a fault alone. If none does, it takes all of them.
func culprits(policies []*policy, causesIt func(*policy) bool) []*policy {
	if len(policies) > 1 {
		if guilty := having(policies, causesIt); len(guilty) > 0 {
			return guilty
		}
	}
	return policies
}

// firstLine drops the diff of the whole object that may follow.
func firstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

// sortRuling gives a ruling the order of the files, since the server's changes from run to run.
func (h *harness) sortRuling(r *ruling) {
	r.matched = having(h.policies, func(p *policy) bool { return slices.Contains(r.matched, p) })
	// A binding that only warns hides nothing if the policy objects to the request anyway.
	objecting := map[reports.Object]bool{}
	for _, one := range r.reactions {
		objecting[one.Policy] = objecting[one.Policy] || !one.Effect.isHiddenError()
	}
	r.reactions = slices.DeleteFunc(r.reactions, func(one reaction) bool {
		return one.Effect == notEnforced && objecting[one.Policy]
	})
	slices.SortStableFunc(r.reactions, func(a, b reaction) int {
		return strings.Compare(a.Policy.Name+" "+a.Field+string(a.Effect), b.Policy.Name+" "+b.Field+string(b.Effect))
	})
}
