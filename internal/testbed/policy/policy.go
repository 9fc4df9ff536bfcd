// Package policy installs mutating admission policies and webhooks that touch only the run's own namespaces.
package policy

import (
	"cmp"
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/internal/timescale"
)

const settleWithin = time.Minute

// Policy is a MutatingAdmissionPolicy.
type Policy = admissionv1.MutatingAdmissionPolicy

// Patching returns a policy that applies a JSON patch, given as CEL, to each new object of a resource,
// such as "pods" or "resourceclaims.resource.k8s.io".
func Patching(resource, expression string) *Policy {
	return mutation.Policy(resource, mutation.Patch(expression))
}

// InNamespace selects one namespace.
func InNamespace(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: name}}
}

// InRun selects every namespace of the run. It is for sabotages: a claim must leave other claims alone.
func InRun() *metav1.LabelSelector { return &metav1.LabelSelector{} }

// withinRun narrows a selector to the run's namespaces.
func withinRun(l *lab.Lab, namespaces *metav1.LabelSelector) *metav1.LabelSelector {
	namespaces = namespaces.DeepCopy()
	namespaces.MatchExpressions = append(namespaces.MatchExpressions,
		metav1.LabelSelectorRequirement{Key: lab.RunLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{l.RunID()}})
	return namespaces
}

// Create makes a copy of p under a unique name, which it returns. Without Bind, the policy does nothing.
func Create(ctx context.Context, l *lab.Lab, p *Policy) (name string) {
	p = p.DeepCopy()
	p.Name = lab.Unique("haruspex-" + cmp.Or(p.Name, "policy"))
	return lab.Create(ctx, l, l.Client.AdmissionregistrationV1().MutatingAdmissionPolicies(), p).Name
}

// Bind applies a policy to the selected namespaces, with a parameter if there is one. It takes effect after Settle.
func Bind(
	ctx context.Context, l *lab.Lab, name string, namespaces *metav1.LabelSelector, parameter *admissionv1.ParamRef,
) {
	lab.Create(ctx, l, l.Client.AdmissionregistrationV1().MutatingAdmissionPolicyBindings(),
		&admissionv1.MutatingAdmissionPolicyBinding{
			ObjectMeta: metav1.ObjectMeta{Name: lab.Unique(name)},
			Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{
				PolicyName:     name,
				ParamRef:       parameter,
				MatchResources: &admissionv1.MatchResources{NamespaceSelector: withinRun(l, namespaces)},
			},
		})
}

// Settle returns once every API server applies every policy and binding made so
// far. After it, a policy that does nothing has really done nothing.
func Settle(ctx context.Context, l *lab.Lab) {
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(settleWithin))
	defer cancel()
	err := mutation.Settle(ctx, l.Client, l.APIServers(), l.RunID(), l.Namespace)
	lab.Check(err, "waiting for the API server to load the policies")
}

// Install is Create, Bind and Settle.
func Install(ctx context.Context, l *lab.Lab, p *Policy, namespaces *metav1.LabelSelector) {
	Bind(ctx, l, Create(ctx, l, p), namespaces, nil)
	Settle(ctx, l)
}

// Rewriting is a sabotage's Apply that silently patches every new object of a resource in the run.
// An object that the patch does not fit passes unchanged, so that other claims go on.
func Rewriting(resource, expression string) func(context.Context, *lab.Lab) {
	return func(ctx context.Context, l *lab.Lab) {
		p := Patching(resource, expression)
		p.Spec.FailurePolicy = new(admissionv1.Ignore)
		Install(ctx, l, p, InRun())
	}
}
