package policy

import (
	"fmt"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/haruspex/haruspex/internal/testbed/mutation"
)

// A variant is a set of policies that match only requests with its own field manager. So several variants can be
// installed at once, and none of them mutates the cluster's own traffic.
//
// A missing parameter denies a request before any match condition is evaluated. That affects every variant, so
// whatever must be free of the user's policies is sent before they are installed.
type variant string

const (
	// plain has no policies. It shows what the server does by itself.
	plain variant = "plain"
	// asWritten has the user's policies.
	asWritten variant = "as-written"
	// traced has them with a first mutation that leaves each one's mark.
	traced variant = "traced"
	// strict has them with failurePolicy: Fail, which shows the errors that Ignore hides.
	strict variant = "strict"
	// drifting has a control policy that changes an object every time.
	drifting variant = "drifting"
	// refusing has a control policy whose expression fails.
	refusing variant = "refusing"
)

const (
	driftAnnotation = "haruspex.dev/planted-drift"
	plantedError    = "planted-error"
	// unmatchedName is a control in the traced variant that no object matches.
	unmatchedName = "planted-unmatched"
)

func (h *harness) manager(v variant) string { return "haruspex-" + h.runID + "-" + string(v) }

// alone is the variant in which only one of the user's policies acts.
func alone(policy int) variant { return variant(fmt.Sprint("alone-", policy)) }

// traceMark is a policy's mark. It is a finalizer, because policies often replace all labels or annotations.
func traceMark(policy int) string { return fmt.Sprint("haruspex.dev/matched-", policy) }

// restoreNames puts the user's names back into a message from the server.
func (h *harness) restoreNames(message string) string {
	return regexp.MustCompile(`-haruspex-`+h.runID+`-[a-z-]*[a-z]`).ReplaceAllString(message, "")
}

func (e *experiment) ignoresErrors() bool {
	return slices.ContainsFunc(e.policies, func(p userPolicy) bool {
		return p.typed.Spec.FailurePolicy != nil && *p.typed.Spec.FailurePolicy == admissionv1.Ignore
	})
}

// controlPolicy matches every object, and has one binding.
func controlPolicy(name string, change admissionv1.Mutation) userPolicy {
	p := userPolicy{typed: *mutation.Policy("*", change), bindings: []userBinding{{}}}
	p.typed.Name = name
	p.bindings[0].typed.Name = name
	return p
}

func driftingControl() userPolicy {
	longer := fmt.Sprintf(`object.metadata.?annotations[?%q].orValue("") + "x"`, driftAnnotation)
	return controlPolicy("planted-drift", mutation.Annotate(driftAnnotation, longer))
}

func refusingControl() userPolicy {
	return controlPolicy("planted-refusal", mutation.Failing(plantedError))
}

func unmatchedControl() userPolicy {
	p := controlPolicy(unmatchedName, mutation.Failing(plantedError))
	p.typed.Spec.MatchConditions = []admissionv1.MatchCondition{{Name: "never", Expression: "false"}}
	return p
}

// tracedPolicies are the user's policies and, last, the control that matches nothing.
func (e *experiment) tracedPolicies() []userPolicy {
	policies := append(slices.Clone(e.policies), unmatchedControl())
	for i := range policies {
		spec := &policies[i].typed.Spec
		mark := mutation.Patch(fmt.Sprintf(
			`[JSONPatch{op: "add", path: "/metadata/finalizers", value: object.metadata.?finalizers.orValue([]) + [%q]}]`,
			traceMark(i),
		))
		spec.Mutations = append([]admissionv1.Mutation{mark}, spec.Mutations...)
	}
	return policies
}

// strictPolicies are the user's with failurePolicy: Fail, or none if they all have it.
func (e *experiment) strictPolicies() []userPolicy {
	if !e.ignoresErrors() {
		return nil
	}
	policies := slices.Clone(e.policies)
	for i := range policies {
		p := &policies[i]
		p.typed.Spec.FailurePolicy = new(admissionv1.Fail)
		p.bindings = slices.Clone(p.bindings)
		for j := range p.bindings {
			binding := &p.bindings[j]
			binding.typed = *binding.typed.DeepCopy()
			if ref := binding.typed.Spec.ParamRef; ref != nil {
				ref.ParameterNotFoundAction = new(admissionv1.AllowAction) // a denial would affect every variant
			}
		}
	}
	return policies
}
