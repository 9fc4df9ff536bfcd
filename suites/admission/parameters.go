package admission

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

// parameterised is one pod under each of two bindings, which differ in parameterNotFoundAction and in their parameter.
type parameterised struct {
	Allow admitted `json:"allow"`
	Deny  admitted `json:"deny"`
}

type parameterStates struct {
	Missing parameterised `json:"missing"`
	Present parameterised `json:"present"`
}

var parameters = claim.Describe(claim.Claim[parameterStates]{
	ID: "admission/parameters",
	Statement: "A parameter object determines a policy's result, " +
		"and parameterNotFoundAction applies when the object is missing.",
	Method: claim.Method{
		Trial: "One policy has four bindings. Two refer to parameter objects with different values. " +
			"Two refer to a missing object, one with Allow and one with Deny.",
		Control: "The same pods, in a namespace that none of the bindings selects, are all admitted unmutated.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  slices.Concat(needsPolicies, []need.Need{parameterRights}),
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[parameterStates] {
		for _, tier := range []string{"gold", "silver"} {
			lab.Create(ctx, l, l.Client.CoreV1().ServiceAccounts(l.Namespace),
				&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: tier, Labels: map[string]string{"tier": tier}}})
		}
		name := policy.Create(ctx, l, load("mark-from-parameter"))
		bound := func(parameter string, action admissionv1.ParameterNotFoundActionType) string {
			namespace := l.NewNamespace(ctx, nil)
			policy.Bind(ctx, l, name, policy.InNamespace(namespace), &admissionv1.ParamRef{
				Name:                    parameter,
				Namespace:               l.Namespace,
				ParameterNotFoundAction: &action,
			})
			return namespace
		}
		trial := []string{
			bound("absent", admissionv1.AllowAction), bound("absent", admissionv1.DenyAction),
			bound("gold", admissionv1.AllowAction), bound("silver", admissionv1.DenyAction),
		}
		policy.Settle(ctx, l)
		send := func(namespaces []string) parameterStates {
			return parameterStates{
				Missing: parameterised{Allow: admit(ctx, l, namespaces[0]), Deny: admit(ctx, l, namespaces[1])},
				Present: parameterised{Allow: admit(ctx, l, namespaces[2]), Deny: admit(ctx, l, namespaces[3])},
			}
		}
		return claim.Arms[parameterStates]{
			Trial:   lab.Trial(ctx, func() parameterStates { return send(trial) }),
			Control: send(slices.Repeat([]string{l.Namespace}, len(trial))),
		}
	},
	Control: And(
		HaveField("Missing.Deny", beUnmarked()),
		HaveField("Present.Allow", beUnmarked()),
		HaveField("Present.Deny", beUnmarked()),
	),
	Holds: And(
		HaveField("Present.Allow", beMarked("gold")),
		HaveField("Present.Deny", beMarked("silver")),
		HaveField("Missing.Allow", beUnmarked()),
		HaveField("Missing.Deny", beDeniedFor(noParameter)),
	),
})
