// Package policy installs MutatingAdmissionPolicies that touch only the run's own namespaces.
package policy

import (
	"cmp"
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
)

// Policy is a MutatingAdmissionPolicy.
type Policy = admissionv1.MutatingAdmissionPolicy

// Patching returns a policy that applies JSON patches, given as CEL, to each new object of a core resource.
func Patching(resource string, expressions ...string) *Policy {
	p := &Policy{Spec: admissionv1.MutatingAdmissionPolicySpec{
		ReinvocationPolicy: admissionv1.NeverReinvocationPolicy,
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: OnCreate(resource),
		}}},
	}}
	for _, expression := range expressions {
		p.Spec.Mutations = append(p.Spec.Mutations, admissionv1.Mutation{
			PatchType: admissionv1.PatchTypeJSONPatch, JSONPatch: &admissionv1.JSONPatch{Expression: expression},
		})
	}
	return p
}

// OnCreate matches the creation of a core resource, such as "pods".
func OnCreate(resource string) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create},
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}
}

// InNamespace selects one namespace.
func InNamespace(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
}

// InRun selects every namespace of the run. It is for sabotages: a claim must leave other claims alone.
func InRun(l *lab.Lab) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{lab.RunLabel: l.RunID()}}
}

// Create makes a copy of p under a unique name, which it returns. Without Bind, the policy does nothing.
func Create(ctx context.Context, l *lab.Lab, p *Policy) (name string) {
	p = p.DeepCopy()
	p.Name = lab.Unique("haruspex-" + cmp.Or(p.Name, "policy"))
	return lab.Create(ctx, l, l.Client.AdmissionregistrationV1().MutatingAdmissionPolicies(), p).Name
}

// Bind applies a policy to the selected namespaces, with a parameter if there is one. It takes effect after Settle.
func Bind(ctx context.Context, l *lab.Lab, name string, namespaces *metav1.LabelSelector, parameter *admissionv1.ParamRef) {
	namespaces = namespaces.DeepCopy()
	namespaces.MatchExpressions = append(namespaces.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: lab.RunLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{l.RunID()}})
	lab.Create(ctx, l, l.Client.AdmissionregistrationV1().MutatingAdmissionPolicyBindings(), &admissionv1.MutatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: lab.Unique(name)},
		Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{
			PolicyName: name, ParamRef: parameter, MatchResources: &admissionv1.MatchResources{NamespaceSelector: namespaces},
		},
	})
}

// Install is Create, Bind and Settle.
func Install(ctx context.Context, l *lab.Lab, p *Policy, namespaces *metav1.LabelSelector) {
	Bind(ctx, l, Create(ctx, l, p), namespaces, nil)
	Settle(ctx, l)
}

// Settle returns once the API server applies every policy and binding made so far.
//
// The server recompiles them about once a second, from watches that deliver in
// order. So when a marker policy made now is seen to act, the earlier ones are in
// force too, and a policy that then does nothing has really done nothing.
func Settle(ctx context.Context, l *lab.Lab) {
	marker := lab.Unique("settled")
	p := Patching("configmaps", `[JSONPatch{op: "add", path: "/data", value: {"settled": "yes"}}]`)
	p.Name = "marker"
	p.Spec.MatchConditions = []admissionv1.MatchCondition{{Name: "marker", Expression: fmt.Sprintf("request.name == %q", marker)}}
	Bind(ctx, l, Create(ctx, l, p), InNamespace(l.Namespace), nil)
	lab.Await(ctx, "the API server to load the policies", func(ctx context.Context) (bool, error) {
		admitted, err := l.Client.CoreV1().ConfigMaps(l.Namespace).Create(ctx,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: marker}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && admitted.Data["settled"] == "yes", err
	})
}
