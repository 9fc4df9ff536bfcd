package multicluster

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/cluster"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "peer-admits-only-its-own",
	Description: "A cluster-wide policy in the peer admits only that cluster's own pods. Services are still imported, " +
		"and their names resolve. A mesh that carries nothing must not count as keeping a Service private.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		// To Cilium, a selector that names no cluster means the local one.
		l.Peer.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: cilium.io/v2, kind: CiliumClusterwideNetworkPolicy,
			metadata: {name: %s}, spec: {endpointSelector: {matchLabels: {%q: %q}},
			ingress: [{fromEndpoints: [{matchLabels: {%[2]q: %[3]q}}]}]}}`, lab.Unique("haruspex"), lab.RunLabel, l.RunID()))
	},
	Refutes:  []string{serviceIsImported.ID},
	Obscures: []string{unexportedIsUnreachable.ID},
	Network:  cluster.Cilium,
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "peer-exports-everything",
	Description: "A controller in the peer exports every Service.",
	Apply:       exportEverything,
	Refutes:     []string{unexportedIsUnreachable.ID},
})

func exportEverything(ctx context.Context, l *lab.Lab) {
	peer := memberOf(l.Peer)
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx)) // it outlasts Apply
	lab.Undo(func(context.Context) { stop() })
	ours := metav1.ListOptions{LabelSelector: lab.RunLabel + "=" + l.RunID()}
	services, err := peer.Client.CoreV1().Services(metav1.NamespaceAll).Watch(ctx, ours)
	lab.Check(err, "watching the peer's Services")
	go func() {
		for event := range services.ResultChan() {
			if service, ok := event.Object.(*corev1.Service); ok && event.Type == watch.Added {
				_ = peer.createExport(ctx, service.Namespace, service.Name) // if it fails, the sabotage is missed
			}
		}
	}()
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "endpoints-never-go",
	Description: "An admission policy freezes an EndpointSlice once it has a ready endpoint, " +
		"so a pod that has gone still gets requests.",
	Apply:    freezeEndpoints,
	Refutes:  []string{failsOver.ID},
	Disturbs: "^(autoscale|chaos|gateway)/",
})

func freezeEndpoints(ctx context.Context, l *lab.Lab) {
	admission, named := l.Client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: lab.Unique("haruspex-frozen")}
	updates := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Update},
		Rule: admissionv1.Rule{
			APIGroups: []string{discoveryv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"endpointslices"},
		},
	}
	lab.Create(ctx, l, admission.ValidatingAdmissionPolicies(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: named,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Ignore), // the expression fails on a slice with no endpoints
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{lab.RunLabel: l.RunID()}},
				ResourceRules:     []admissionv1.NamedRuleWithOperations{{RuleWithOperations: updates}},
			},
			Validations: []admissionv1.Validation{{Expression: "!oldObject.endpoints.exists(e, e.conditions.ready)"}},
		},
	})
	lab.Create(ctx, l, admission.ValidatingAdmissionPolicyBindings(), &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: named,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: named.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	})
	slices := l.Client.DiscoveryV1().EndpointSlices(l.Namespace)
	unused := lab.Create(ctx, l, slices, &discoveryv1.EndpointSlice{ // it has no Service, so nothing is sent to it
		ObjectMeta: named, AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: []discoveryv1.Endpoint{
			{Addresses: []string{"192.0.2.1"}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}},
		},
	})
	lab.Await(ctx, "the policy to be in force", func(ctx context.Context) (bool, error) {
		_, err := slices.Update(ctx, unused, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsInvalid(err) {
			return true, nil
		}
		return false, err
	})
}
