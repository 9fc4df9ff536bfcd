package policy

import (
	"cmp"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// experiment is the user's files, validated as far as is possible without a cluster.
type experiment struct {
	policies []userPolicy
	// prerequisites must exist for the policies and the inputs: parameters, namespaces, CustomResourceDefinitions.
	prerequisites []manifest.Object
	inputs        []input
	// hasExpected is set by --expect. An input with no counterpart there must come out unchanged.
	hasExpected bool
	// old is the cluster of --against-kubeconfig, or nil.
	old *server
	// filter is the only way for the objects, or a server's messages about them, to reach the output and the evidence.
	filter *disclose.Filter
}

type userPolicy struct {
	manifest.Object
	typed    admissionv1.MutatingAdmissionPolicy
	bindings []userBinding
}

type userBinding struct {
	manifest.Object
	typed admissionv1.MutatingAdmissionPolicyBinding
}

type input struct {
	manifest.Object
	expected *manifest.Object
}

const (
	policyKind     = "MutatingAdmissionPolicy"
	bindingKind    = "MutatingAdmissionPolicyBinding"
	definitionKind = "CustomResourceDefinition"
)

// prerequisiteKinds are what admission looks up. Nothing else in -f is created, so no workload is ever run.
var prerequisiteKinds = []string{
	definitionKind, "Namespace", "ServiceAccount", "LimitRange", "PriorityClass", "RuntimeClass",
}

func convert[T any](object manifest.Object, typed *T) error {
	if want := admissionv1.SchemeGroupVersion.String(); object.GetAPIVersion() != want {
		return object.Errorf("apiVersion: is %s, and the cluster serves %s", object.GetAPIVersion(), want)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
}

// addFiles sorts the objects of -f into policies, bindings and prerequisites.
func (e *experiment) addFiles(in *check.Input, objects []manifest.Object) error {
	sources := map[string]string{}
	for _, object := range objects {
		if earlier, repeated := sources[object.Title()]; repeated {
			return object.Errorf("is also in %s", earlier)
		}
		sources[object.Title()] = object.Source
	}
	for _, object := range ofKind(objects, policyKind) {
		p := userPolicy{Object: object}
		if err := convert(object, &p.typed); err != nil {
			return err
		}
		e.policies = append(e.policies, p)
	}
	if len(e.policies) == 0 {
		return errors.New("-f holds no " + policyKind)
	}
	for _, object := range objects {
		switch {
		case object.GetKind() == policyKind: // added above
		case object.GetKind() == bindingKind:
			if err := e.addBinding(in, object); err != nil {
				return err
			}
		case slices.Contains(prerequisiteKinds, object.GetKind()) || e.isParameter(object):
			e.prerequisites = append(e.prerequisites, object)
		default:
			in.Note(object.Errorf("is not installed: it is not a policy, a binding or a parameter").Error())
		}
	}
	return nil
}

func (e *experiment) addBinding(in *check.Input, object manifest.Object) error {
	binding := userBinding{Object: object}
	if err := convert(object, &binding.typed); err != nil {
		return err
	}
	name := binding.typed.Spec.PolicyName
	i := slices.IndexFunc(e.policies, func(p userPolicy) bool { return p.GetName() == name })
	if i < 0 {
		in.Note(object.Errorf("has no effect: -f has no policy named %q", name).Error())
		return nil
	}
	e.policies[i].bindings = append(e.policies[i].bindings, binding)
	return nil
}

func (e *experiment) isParameter(object manifest.Object) bool {
	return slices.ContainsFunc(e.policies, func(p userPolicy) bool {
		kind := p.typed.Spec.ParamKind
		return kind != nil && kind.APIVersion == object.GetAPIVersion() && kind.Kind == object.GetKind()
	})
}

func (e *experiment) addInputs(in *check.Input, objects []manifest.Object) error {
	for _, object := range objects {
		if object.GetKind() != definitionKind {
			e.inputs = append(e.inputs, input{Object: object})
			continue
		}
		// Other inputs may need it to exist, and then a dry run of it would conflict.
		in.Note(object.Errorf("is installed, and not sent as an input").Error())
		if !slices.ContainsFunc(e.prerequisites, func(o manifest.Object) bool { return sameIdentity(o, object) }) {
			e.prerequisites = append(e.prerequisites, object)
		}
	}
	if len(e.inputs) == 0 {
		return errors.New("--input holds only CustomResourceDefinitions")
	}
	return nil
}

// addExpected gives each expected object to the first input of its kind, namespace and name that has none.
func (e *experiment) addExpected(objects []manifest.Object) error {
	for _, object := range objects {
		if object.GetKind() == definitionKind {
			continue
		}
		i := slices.IndexFunc(e.inputs, func(in input) bool { return in.expected == nil && sameIdentity(in.Object, object) })
		if i < 0 {
			return object.Errorf("is expected, but no input has that kind, namespace and name")
		}
		e.inputs[i].expected = &object
	}
	return nil
}

func sameIdentity(a, b manifest.Object) bool {
	return a.GroupVersionKind().GroupKind() == b.GroupVersionKind().GroupKind() &&
		cmp.Or(a.GetNamespace(), metav1.NamespaceDefault) == cmp.Or(b.GetNamespace(), metav1.NamespaceDefault) &&
		a.GetName() == b.GetName() &&
		a.GetGenerateName() == b.GetGenerateName()
}

func ofKind(objects []manifest.Object, kind string) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool { return o.GetKind() != kind })
}
