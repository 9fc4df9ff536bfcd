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

type failureModes struct {
	Fail   admitted `json:"fail"`
	Unset  admitted `json:"unset"`
	Ignore admitted `json:"ignore"`
}

var failurePolicy = claim.Describe(claim.Claim[failureModes]{
	ID:        "admission/failure-policy",
	Revision:  2,
	Statement: "On a CEL error, failurePolicy: Fail (the default) rejects the pod, and Ignore admits it unmutated.",
	Method: claim.Method{
		Trial: "The policy's expression reads a label that the pod does not have. " +
			"The pod is submitted with failurePolicy set to Fail, unset, and set to Ignore.",
		Control: "A pod that has the label is mutated in all three cases.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[failureModes] {
		with := func(mode *admissionv1.FailurePolicyType) string {
			p := load("mark")
			p.Spec.FailurePolicy = mode
			return under(ctx, l, p)
		}
		fail, unset, ignore := with(new(admissionv1.Fail)), with(nil), with(new(admissionv1.Ignore))
		policy.Settle(ctx, l)
		send := func(options ...pod.Option) failureModes {
			return failureModes{
				Fail:   admit(ctx, l, fail, options...),
				Unset:  admit(ctx, l, unset, options...),
				Ignore: admit(ctx, l, ignore, options...),
			}
		}
		trial := lab.Trial(ctx, func() failureModes { return send() })
		return claim.Arms[failureModes]{Trial: trial, Control: send(pod.Labelled(teamLabel, "blue"))}
	},
	Control: And(
		HaveField("Fail", beMarked("blue")),
		HaveField("Unset", beMarked("blue")),
		HaveField("Ignore", beMarked("blue")),
	),
	Holds: And(
		HaveField("Fail", beDeniedFor(noSuchKey)),
		HaveField("Unset", beDeniedFor(noSuchKey)),
		HaveField("Ignore", beUnmarked()),
	),
})
