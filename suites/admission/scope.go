package admission

import (
	"context"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

type conditioned struct {
	MeetsBoth   admitted `json:"meetsBoth"`
	FailsFirst  admitted `json:"failsFirst"`
	FailsSecond admitted `json:"failsSecond"`
}

var matchConditions = claim.Describe(claim.Claim[conditioned]{
	ID:        "admission/match-conditions",
	Statement: "A policy mutates only the pods that meet all of its match conditions.",
	Method: claim.Method{
		Trial:   "A policy has two conditions. One pod meets both, and two pods each fail one.",
		Control: "Without the conditions, the policy mutates all three.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[conditioned] {
		conditional := load("mark")
		conditional.Spec.MatchConditions = []admissionv1.MatchCondition{
			{Name: "is-blue", Expression: `object.metadata.labels["haruspex.dev/team"] == "blue"`},
			{Name: "has-not-opted-out", Expression: `!("haruspex.dev/opt-out" in object.metadata.labels)`},
		}
		blue := pod.Labelled(teamLabel, "blue")
		return compare(ctx, l, under(ctx, l, conditional), under(ctx, l, load("mark")), func(namespace string) conditioned {
			return conditioned{
				MeetsBoth:   admit(ctx, l, namespace, blue),
				FailsFirst:  admit(ctx, l, namespace, pod.Labelled(teamLabel, "red")),
				FailsSecond: admit(ctx, l, namespace, blue, pod.Labelled("haruspex.dev/opt-out", "yes")),
			}
		})
	},
	Control: And(
		HaveField("MeetsBoth", beMarked("blue")),
		HaveField("FailsFirst", beMarked("red")),
		HaveField("FailsSecond", beMarked("blue")),
	),
	Holds: And(
		HaveField("MeetsBoth", beMarked("blue")),
		HaveField("FailsFirst", beUnmarked()),
		HaveField("FailsSecond", beUnmarked()),
	),
})

var unboundPolicyDoesNothing = claim.Describe(claim.Claim[admitted]{
	ID: "admission/unbound-policy-does-nothing",
	Statement: "A policy with no binding does nothing, and a binding with a misspelt policy name is accepted and " +
		"does nothing too.",
	Method: claim.Method{
		Trial: "A policy is created, with a binding whose policyName is wrong by one letter. " +
			"A pod is submitted once the API server has loaded both.",
		Control: "With a binding that has the right name, the same policy mutates the pod.",
	},
	Remedy: "Give every policy a MutatingAdmissionPolicyBinding whose policyName is exactly its name, " +
		"and test them with `haruspex check policy`.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[admitted] {
		name := policy.Create(ctx, l, load("mark"))
		bindAndAdmit := func(policyName string) admitted {
			policy.Bind(ctx, l, policyName, policy.InNamespace(l.Namespace), nil)
			policy.Settle(ctx, l)
			return admit(ctx, l, l.Namespace, pod.Labelled(teamLabel, "blue"))
		}
		return claim.Arms[admitted]{Trial: bindAndAdmit(name + "s"), Control: bindAndAdmit(name)}
	},
	Control: beMarked("blue"),
	Holds:   beUnmarked(),
})
