package policy

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Only the server decides what a policy matches. Its rules are read here to learn which requests are worth sending,
// and which the check cannot send. So versions, names, selectors and exclusions are left aside.

// operation is what a rule can name.
type operation struct {
	verb admissionv1.OperationType
	// resource is such as "pods" or "pods/status".
	group, resource string
}

// unsent are the operations that need a running pod or a node, or that an object in a file cannot stand for.
var unsent = []operation{
	{admissionv1.Connect, "", "pods/attach"},
	{admissionv1.Connect, "", "pods/exec"},
	{admissionv1.Connect, "", "pods/portforward"},
	{admissionv1.Connect, "", "pods/proxy"},
	{admissionv1.Connect, "", "nodes/proxy"},
	{admissionv1.Connect, "", "services/proxy"},
	{admissionv1.Create, "", "pods/binding"},
	{admissionv1.Create, "", "pods/eviction"},
	{admissionv1.Create, "", "serviceaccounts/token"},
	{admissionv1.Update, "", "namespaces/finalize"},
	{admissionv1.Update, "certificates.k8s.io", "certificatesigningrequests/approval"},
}

// podResources are those through which a controller gets its pods.
var podResources = []schema.GroupResource{
	{Resource: "pods"}, {Resource: "pods/ephemeralcontainers"}, {Resource: "pods/resize"}, {Resource: "pods/status"},
	{Resource: "replicationcontrollers"},
	{Group: "apps", Resource: "daemonsets"}, {Group: "apps", Resource: "deployments"},
	{Group: "apps", Resource: "replicasets"}, {Group: "apps", Resource: "statefulsets"},
	{Group: "batch", Resource: "cronjobs"}, {Group: "batch", Resource: "jobs"},
}

func (p *policy) rules() []admissionv1.NamedRuleWithOperations {
	if p.spec.MatchConstraints == nil {
		return nil
	}
	return p.spec.MatchConstraints.ResourceRules
}

// scopes are the policy's matchConstraints and its bindings' matchResources.
func (p *policy) scopes() []*admissionv1.MatchResources {
	scopes := []*admissionv1.MatchResources{p.spec.MatchConstraints}
	for _, b := range p.bindings {
		scopes = append(scopes, b.spec.MatchResources)
	}
	return slices.DeleteFunc(scopes, func(scope *admissionv1.MatchResources) bool { return scope == nil })
}

// mayMatch is false only if the policy cannot match the operation.
func (p *policy) mayMatch(o operation) bool {
	return p.acts() && slices.ContainsFunc(p.rules(), o.fits) && slices.ContainsFunc(p.bindings, func(b binding) bool {
		scope := b.spec.MatchResources
		return scope == nil || len(scope.ResourceRules) == 0 || slices.ContainsFunc(scope.ResourceRules, o.fits)
	})
}

func (p *policy) mayMatchResource(resource schema.GroupResource) bool {
	verbs := []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete}
	return slices.ContainsFunc(verbs, func(verb admissionv1.OperationType) bool {
		return p.mayMatch(operation{verb, resource.Group, resource.Resource})
	})
}

func (p *policy) mayMatchPods() bool { return slices.ContainsFunc(podResources, p.mayMatchResource) }

func (p *policy) namesGroup(group string) bool {
	return p.acts() && slices.ContainsFunc(p.rules(), func(rule admissionv1.NamedRuleWithOperations) bool {
		return slices.Contains(rule.APIGroups, group)
	})
}

// matchesStoredObjects reports whether it has a rule for UPDATE or DELETE.
func (p *policy) matchesStoredObjects() bool {
	return p.acts() && slices.ContainsFunc(p.rules(), func(rule admissionv1.NamedRuleWithOperations) bool {
		return allows(rule.Operations, admissionv1.Update) || allows(rule.Operations, admissionv1.Delete)
	})
}

// unsentResources are the subresources that it may match, and that the check has no request for.
func (p *policy) unsentResources() (resources []string) {
	for _, o := range unsent {
		if p.mayMatch(o) {
			resources = append(resources, o.resource)
		}
	}
	return resources
}

func (o operation) fits(rule admissionv1.NamedRuleWithOperations) bool {
	resource, subresource, _ := strings.Cut(o.resource, "/")
	inGroup := allows(rule.APIGroups, o.group) || resource == "events" // two groups serve the same events
	return inGroup && allows(rule.Operations, o.verb) && slices.ContainsFunc(rule.Resources, func(named string) bool {
		name, sub, _ := strings.Cut(named, "/")
		return (name == "*" || name == resource) && (sub == "*" || sub == subresource)
	})
}

func allows[T ~string](listed []T, value T) bool {
	return slices.Contains(listed, value) || slices.Contains(listed, "*")
}

// having returns the policies that pass a test.
func having(policies []*policy, test func(*policy) bool) []*policy {
	return slices.DeleteFunc(slices.Clone(policies), func(p *policy) bool { return !test(p) })
}

func namesOf(policies []*policy) (names []string) {
	for _, p := range policies {
		names = append(names, p.GetName())
	}
	return names
}
