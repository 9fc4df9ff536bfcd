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
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var ownVariable = corev1.EnvVar{Name: "HARUSPEX_OWN", Value: "kept"}

const (
	// mergedVariable is what policies/merge.yaml adds.
	mergedVariable = "HARUSPEX_REGION"

	ownKept, ownAgain, merged = "HARUSPEX_OWN=kept", "HARUSPEX_OWN=again", mergedVariable + "=north"
)

var applyConfiguration = claim.Describe(claim.Claim[admitted]{
	ID:       "admission/apply-configuration",
	Revision: 2,
	Statement: "An ApplyConfiguration policy merges into a pod: it adds a label and an environment variable, " +
		"and keeps the pod's own.",
	Method: claim.Method{
		Trial: "A pod has one environment variable. " +
			"The policy names the pod's container, and sets a label and a second variable.",
		Control: "With no policy, the same pod gets neither the label nor the second variable.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[admitted] {
		return compare(ctx, l, under(ctx, l, load("merge")), l.Namespace, func(namespace string) admitted {
			return admit(ctx, l, namespace, withEnv(ownVariable))
		})
	},
	Control: And(beUnmarked(), HaveField("Env", Not(ContainElement(merged)))),
	Holds:   And(beMarked("merged"), HaveField("Env", ConsistOf(ownKept, merged))),
})

var duplicateEnvIsMutated = claim.Describe(claim.Claim[admitted]{
	ID:        "admission/duplicate-env-is-mutated",
	Revision:  2,
	Statement: "A policy can merge into a pod that has two environment variables with the same name, and both are kept.",
	Method: claim.Method{
		Trial: "A pod lists one environment variable twice, which is valid. " +
			"An ApplyConfiguration policy adds a label and another variable.",
		Control: "With no policy, the same pod gets neither the label nor the other variable.",
	},
	Remedy: "Early API servers refused such a pod. " + lookForRivals,
	Level:  claim.Required,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[admitted] {
		return compare(ctx, l, under(ctx, l, load("merge")), l.Namespace, func(namespace string) admitted {
			return admit(ctx, l, namespace, withEnv(ownVariable, corev1.EnvVar{Name: ownVariable.Name, Value: "again"}))
		})
	},
	Control: And(beUnmarked(), HaveField("Env", ConsistOf(ownKept, ownAgain))),
	Holds:   And(beMarked("merged"), HaveField("Env", ConsistOf(ownKept, ownAgain, merged))),
})

// The API server turns the object back into a Go struct after each mutation, and that drops an empty list.
// It was reported as kubernetes/kubernetes#129309, which is closed, and 1.36.3 still does it.
var emptyListIsDropped = claim.Describe(claim.Claim[admitted]{
	ID:       "admission/empty-list-is-dropped",
	Revision: 2,
	Statement: "An empty initContainers list that one mutation adds is dropped before the next mutation can append to " +
		"it, and the pod is rejected.",
	Method: claim.Method{
		Trial: "A policy has two JSONPatch mutations. " +
			"The first adds an empty initContainers list, and the second appends to it.",
		Control: "The same two operations in one mutation add the container.",
	},
	Remedy: "Add the list and append to it in one JSONPatch expression, or use an ApplyConfiguration.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[admitted] {
		twoSteps := load("two-steps")
		steps := twoSteps.Spec.Mutations
		oneStep := policy.Patching("pods", steps[0].JSONPatch.Expression+" + "+steps[1].JSONPatch.Expression)
		return compare(ctx, l, under(ctx, l, twoSteps), under(ctx, l, oneStep), func(namespace string) admitted {
			return admit(ctx, l, namespace)
		})
	},
	Control: haveOurSidecar(),
	Holds:   beDeniedFor(noList),
})

var operationListIsRejected = claim.Describe(claim.Claim[lab.Answer]{
	ID:        "admission/operation-list-is-rejected",
	Statement: "A policy whose jsonPatch is a list of operations, as in many examples, is rejected.",
	Method: claim.Method{
		Trial:   "A policy with such a list is sent as a dry run.",
		Control: "A policy whose jsonPatch has an expression is accepted.",
	},
	Remedy: `Write jsonPatch as an object with a CEL expression: ` +
		`expression: '[JSONPatch{op: "add", path: "/...", value: ...}]'.`,
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  needsPolicies,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[lab.Answer] {
		submit := func(name string) lab.Answer {
			request := l.Client.AdmissionregistrationV1().RESTClient().Post().Resource("mutatingadmissionpolicies").
				Param("dryRun", metav1.DryRunAll)
			return recordable(lab.Submit(ctx, request.Body(source(name)), &policy.Policy{}))
		}
		return claim.Arms[lab.Answer]{Trial: submit("operation-list"), Control: submit("mark")}
	},
	Control: BeAccepted(),
	Holds:   BeRefusedWith(http.StatusBadRequest, notAnObject),
})
