package admission

import (
	"context"
	"net/http"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/policy"
)

var ownVariable = corev1.EnvVar{Name: "OWN", Value: "kept"}

var applyConfiguration = claim.Describe(claim.Claim[admitted]{
	ID:        "admission/apply-configuration",
	Statement: "An ApplyConfiguration policy merges into a pod: it adds a label and a variable, and keeps the pod's own.",
	Method: claim.Method{
		Trial:   "A pod with one variable is sent under a policy that names its container and gives a label and another variable.",
		Control: "With no policy, the same pod has neither.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[admitted] {
		return compare(ctx, l, under(ctx, l, load("merge")), l.Namespace, func(namespace string) admitted {
			return admit(ctx, l, namespace, withEnv(ownVariable))
		})
	},
	Control: And(beUnmarked(), HaveField("Env", Not(ContainElement("REGION=north")))),
	Holds:   And(beMarked("merged"), HaveField("Env", ConsistOf("OWN=kept", "REGION=north"))),
})

type composition struct {
	TwoSteps admitted `json:"twoSteps"`
	// TwinVariables has two variables of one name, which is legal.
	TwinVariables admitted `json:"twinVariables"`
}

var mutationsCompose = claim.Describe(claim.Claim[composition]{
	ID:        "admission/mutations-compose",
	Statement: "A mutation can append to the empty list that the one before it added, and a pod with two variables of one name can be mutated.",
	Method: claim.Method{
		Trial:   "One policy adds an empty initContainers and then appends to it. Another merges a label into a pod that names a variable twice.",
		Control: "The append alone fails for want of the list, and with no policy the second pod has no label.",
	},
	Remedy: "Both were bugs in the API server; use a later patch release. " + lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[composition] {
		appendAlone := load("two-steps")
		appendAlone.Spec.Mutations = appendAlone.Spec.Mutations[1:]
		both, second, merging := under(ctx, l, load("two-steps")), under(ctx, l, appendAlone), under(ctx, l, load("merge"))
		policy.Settle(ctx, l)
		twins := withEnv(ownVariable, corev1.EnvVar{Name: ownVariable.Name, Value: "again"})
		return claim.Arms[composition]{
			Trial:   composition{TwoSteps: admit(ctx, l, both), TwinVariables: admit(ctx, l, merging, twins)},
			Control: composition{TwoSteps: admit(ctx, l, second), TwinVariables: admit(ctx, l, l.Namespace, twins)},
		}
	},
	Control: And(HaveField("TwoSteps", beDeniedFor("missing path")), HaveField("TwinVariables", beUnmarked())),
	Holds: And(
		HaveField("TwoSteps", haveSidecars("sidecar")),
		HaveField("TwinVariables", And(beMarked("merged"), HaveField("Env", ConsistOf("OWN=kept", "OWN=again", "REGION=north")))),
	),
})

var operationListIsRejected = claim.Describe(claim.Claim[lab.Answer]{
	ID:        "admission/operation-list-is-rejected",
	Statement: "A policy whose jsonPatch is a list of operations, as many samples have it, is rejected.",
	Method: claim.Method{
		Trial:   "A policy with such a list is sent as a dry run.",
		Control: "A policy whose jsonPatch has an expression is accepted.",
	},
	Remedy: `Write jsonPatch as an object with a CEL expression: expression: '[JSONPatch{op: "add", path: "/...", value: ...}]'.`,
	Level:  claim.Advisory,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[lab.Answer] {
		submit := func(name string) lab.Answer {
			request := l.Client.AdmissionregistrationV1().RESTClient().Post().Resource("mutatingadmissionpolicies").Param("dryRun", metav1.DryRunAll)
			return lab.Submit(ctx, request.Body(source(name)), &policy.Policy{})
		}
		return claim.Arms[lab.Answer]{Trial: submit("operation-list"), Control: submit("mark")}
	},
	Control: BeAccepted(),
	Holds:   BeRefusedWith(http.StatusBadRequest, "cannot unmarshal array into Go struct field Mutation.spec.mutations.jsonPatch"),
})
