package sabotage_test

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
)

// Call Describe in a package variable's declaration. `selftest` then requires the claim to be refuted.
func ExampleRewriting() {
	sabotage.Describe(sabotage.Sabotage{
		ID:          "acme-host-users",
		Description: "An admission policy silently takes away each pod's user namespace.",
		Apply:       sabotage.Rewriting("pods", `[JSONPatch{op: "remove", path: "/spec/hostUsers"}]`),
		Refutes:     []string{"acme/root-is-remapped"},
	})
}

// Apply can make any change through the lab, which undoes it once the claims have run.
// If the claims could start before the change takes effect, end it with lab.Await.
func ExampleDescribe() {
	sabotage.Describe(sabotage.Sabotage{
		ID:          "acme-open-ingress",
		Description: "A second NetworkPolicy lets any pod reach the add-on's controller.",
		Apply: func(ctx context.Context, l *lab.Lab) {
			lab.Create(ctx, l, l.Client.NetworkingV1().NetworkPolicies("widgets"), &networkingv1.NetworkPolicy{
				ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("allow-all")},
				Spec:       networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{}}},
			})
		},
		Refutes: []string{"acme/controller-is-private"},
	})
}
