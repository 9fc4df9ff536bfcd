package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// files are the objects of -f, --input, --expect, --expect-contains and --expect-denied.
type files struct{ policies, inputs, expected, contained, denied []manifest.Object }

// experiment is the user's files, validated as far as is possible without a cluster.
type experiment struct {
	flags    Check
	policies []*policy
	// omissions decide what a cluster admits, and are not installed.
	omissions []omission
	// unread was passed over, and seems to hold a policy or a workload.
	unread []manifest.PassedOver
	// prerequisites must exist for the policies and the inputs: parameters, namespaces, CustomResourceDefinitions.
	prerequisites []manifest.Object
	// inputs must be admitted, and denials denied.
	inputs  []*input
	denials []*denial
	// With hasExpected, an input that has no counterpart in --expect must come out unchanged.
	hasExpected, hasContained bool
	// old is the cluster of --against-kubeconfig, or nil.
	old *server
	// filter is the only way for the objects, or a server's messages about them, to reach the output and the evidence.
	filter *disclose.Filter
	notes  []string
}

type omission struct {
	manifest.Object
	reason string
}

const definitionKind = "CustomResourceDefinition"

var definitions = schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}

// prerequisiteKinds are what admission looks up.
var prerequisiteKinds = []string{
	definitionKind, "Namespace", "ServiceAccount", "LimitRange", "PriorityClass", "RuntimeClass",
}

// otherEngines are the API groups of policies that the API server does not enforce by itself.
var otherEngines = []string{
	admissionv1.GroupName, "admissionregistration.x-k8s.io", "constraints.gatekeeper.sh",
	"mutations.gatekeeper.sh", "policies.kubewarden.io", "policies.kyverno.io", "policy.jspolicy.com",
	"policy.sigstore.dev", "security.openshift.io", "templates.gatekeeper.sh",
}

func newExperiment(flags Check, given files) (*experiment, error) {
	e := &experiment{flags: flags, hasExpected: len(given.expected) > 0, hasContained: len(given.contained) > 0}
	installable, err := e.withoutRepeats(given.policies)
	if err != nil {
		return nil, err
	}
	if err := e.addPolicies(installable); err != nil {
		return nil, err
	}
	if err := e.addDenials(given.denied); err != nil {
		return nil, err
	}
	if err := e.addInputs(given.inputs, installable); err != nil {
		return nil, err
	}
	if err := e.addExpected(given.expected); err != nil {
		return nil, err
	}
	if err := e.addContained(given.contained); err != nil {
		return nil, err
	}
	e.noteUnused(installable, slices.Concat(given.inputs, given.denied))
	all := slices.Concat(given.policies, given.inputs, given.expected, given.contained, given.denied)
	e.filter = disclose.NewFilter(all)
	return e, nil
}

// identity tells apart the objects that a cluster can hold at the same time.
type identity struct {
	schema.GroupKind
	namespace, name, generateName string
}

func (e *experiment) identityOf(object manifest.Object) identity {
	return identity{
		object.GroupVersionKind().GroupKind(), cmp.Or(object.GetNamespace(), e.flags.Namespace),
		object.GetName(), object.GetGenerateName(),
	}
}

func sameContent(a, b manifest.Object) bool { return reflect.DeepEqual(a.Object, b.Object) }

// withoutRepeats refuses two different definitions of an object that would be installed.
func (e *experiment) withoutRepeats(objects []manifest.Object) ([]manifest.Object, error) {
	parameterKinds := map[schema.GroupVersionKind]bool{}
	var needsRBAC bool
	for _, object := range objects {
		if isPolicy(object) || isBinding(object) {
			object.SetNamespace("") // kustomize may have given it one
		}
		if isPolicy(object) {
			p, err := newPolicy(object)
			if err != nil {
				return nil, err
			}
			parameterKinds[p.parameterKind()] = true
			needsRBAC = needsRBAC || p.readsAuthorizer()
		}
	}
	var distinct []manifest.Object
	seen := map[identity]manifest.Object{}
	for _, object := range objects {
		installed := isPolicy(object) || isBinding(object) || parameterKinds[object.GroupVersionKind()] ||
			slices.Contains(prerequisiteKinds, object.GetKind()) || needsRBAC && isRBAC(object)
		earlier, repeated := seen[e.identityOf(object)]
		if !repeated {
			seen[e.identityOf(object)], distinct = object, append(distinct, object)
		} else if installed && !sameContent(earlier, object) {
			return nil, object.Errorf("is also in %s, with other content", earlier.Source)
		}
	}
	return distinct, nil
}

// addPolicies sorts the objects of -f into policies, bindings, prerequisites and omissions.
func (e *experiment) addPolicies(objects []manifest.Object) error {
	for _, object := range objects {
		if isPolicy(object) {
			p, err := newPolicy(object)
			if err != nil {
				return err
			}
			e.policies = append(e.policies, p)
		}
	}
	for _, object := range objects {
		switch {
		case isPolicy(object): // added above
		case isBinding(object):
			if err := e.addBinding(object); err != nil {
				return err
			}
		case e.isPrerequisite(object):
			e.prerequisites = append(e.prerequisites, object)
		case decidesAdmission(object):
			e.omissions = append(e.omissions, omission{object, "only Kubernetes' own admission policies are installed"})
		}
	}
	if len(e.policies) > 0 {
		return nil
	}
	problem := "-f holds no " + validatingKind + " or " + mutatingKind
	if len(e.omissions) > 0 {
		return e.omissions[0].Errorf("cannot be tested, and %s", problem)
	}
	return errors.New(problem)
}

func decidesAdmission(object manifest.Object) bool {
	kind := object.GroupVersionKind().GroupKind()
	others := []string{"ClusterPolicy.kyverno.io", "Policy.kyverno.io", "PodSecurityPolicy.policy", "ResourceQuota"}
	return slices.Contains(otherEngines, kind.Group) || slices.Contains(others, kind.String())
}

func (e *experiment) addBinding(object manifest.Object) error {
	b, err := newBinding(object)
	if err != nil {
		return err
	}
	kind := strings.TrimSuffix(object.GetKind(), bindingSuffix)
	for _, p := range e.policies {
		if p.GetKind() == kind && p.GetName() == b.spec.PolicyName {
			p.bindings = append(p.bindings, b)
			return nil
		}
	}
	e.omissions = append(e.omissions, omission{object, fmt.Sprintf("-f has no %s named %q", kind, b.spec.PolicyName)})
	return nil
}

func (e *experiment) isPrerequisite(object manifest.Object) bool {
	return slices.Contains(prerequisiteKinds, object.GetKind()) || e.isParameter(object) ||
		isRBAC(object) && e.anyPolicy((*policy).readsAuthorizer)
}

func (e *experiment) isParameter(object manifest.Object) bool {
	kind := object.GroupVersionKind().GroupKind()
	return slices.ContainsFunc(e.policies, func(p *policy) bool { return p.parameterKind().GroupKind() == kind })
}

// noteUnused names the objects of -f that play no part.
func (e *experiment) noteUnused(objects, sent []manifest.Object) {
	isSent := map[identity]bool{}
	for _, object := range sent {
		isSent[e.identityOf(object)] = true
	}
	var titles []string
	for _, object := range objects {
		if !decidesAdmission(object) && !e.isPrerequisite(object) && !isSent[e.identityOf(object)] {
			titles = append(titles, object.Title())
		}
	}
	if len(titles) > 0 {
		e.notes = append(e.notes, "not installed from -f, as no policy, binding or parameter: "+check.SomeOf(titles))
	}
}

func (e *experiment) excusesPolicy(name string) bool {
	return slices.ContainsFunc(e.flags.ExcusedPolicies, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the pattern has been validated
		return matches
	})
}

func (e *experiment) anyPolicy(test func(*policy) bool) bool {
	return slices.ContainsFunc(e.policies, test)
}

func ofKind(objects []manifest.Object, kind string) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool { return o.GetKind() != kind })
}
