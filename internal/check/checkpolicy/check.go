// Package checkpolicy tries a user's own MutatingAdmissionPolicies on a real API server, with dry runs only.
package checkpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
)

// Options are the flags of `haruspex check policy`.
type Options struct {
	Files, Inputs, Expect             []string
	AgainstKubeconfig, AgainstContext string
}

// Check is the user's files, read and found sound as far as that can be told with no cluster.
type Check struct {
	policies []userPolicy
	// setting is what must exist for the policies and the inputs: parameters, namespaces, definitions.
	setting []manifest.Object
	inputs  []input
	// expecting is set with --expect. An input with no counterpart there must come out unchanged.
	expecting bool
	old       *server
	// filter is the only way from the objects, or from what a server says of them, to the output and the evidence.
	filter *disclose.Filter
	// Notes name what was read and will not be installed.
	Notes []string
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
	policyKind, bindingKind = "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"
	definitionKind          = "CustomResourceDefinition"
)

// settingKinds are what admission looks up. Nothing else in -f is created, so no workload is ever run.
var settingKinds = []string{
	definitionKind, "Namespace", "ServiceAccount", "LimitRange", "PriorityClass", "RuntimeClass",
}

// Load reads the files. Every error is a fault of the input.
func Load(options Options, stdin io.Reader) (*Check, error) {
	switch {
	case len(options.Files) == 0 || len(options.Inputs) == 0:
		return nil, errors.New("-f and --input are both required")
	case options.AgainstContext != "" && options.AgainstKubeconfig == "":
		return nil, errors.New("--against-context needs --against-kubeconfig")
	}
	reader := &manifest.Reader{Stdin: stdin}
	var read [3][]manifest.Object
	for i, paths := range [][]string{options.Files, options.Inputs, options.Expect} {
		var err error
		if read[i], err = reader.Read(paths); err != nil {
			return nil, err
		}
	}
	filter := disclose.NewFilter(slices.Concat(read[:]...), driftAnnotation, plantedError)
	c := &Check{expecting: len(options.Expect) > 0, filter: filter}
	if err := c.sortFiles(read[0]); err != nil {
		return nil, err
	}
	if err := c.pair(read[1], read[2]); err != nil {
		return nil, err
	}
	if options.AgainstKubeconfig == "" {
		return c, nil
	}
	var err error
	if c.old, err = connectOld(options.AgainstKubeconfig, options.AgainstContext); err != nil {
		return nil, fmt.Errorf("--against-kubeconfig: %w", err)
	}
	return c, nil
}

func convert[T any](object manifest.Object, typed *T) error {
	if want := admissionv1.SchemeGroupVersion.String(); object.GetAPIVersion() != want {
		return object.Errorf("apiVersion: is %s, and the cluster serves %s", object.GetAPIVersion(), want)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
}

// sortFiles divides what -f holds into policies, their bindings and their setting.
func (c *Check) sortFiles(objects []manifest.Object) error {
	seen := map[string]string{}
	for _, object := range objects {
		if earlier, twice := seen[object.Title()]; twice {
			return object.Errorf("is also in %s", earlier)
		}
		if seen[object.Title()] = object.Source; object.GetKind() == policyKind {
			p := userPolicy{Object: object}
			if err := convert(object, &p.typed); err != nil {
				return err
			}
			c.policies = append(c.policies, p)
		}
	}
	if len(c.policies) == 0 {
		return errors.New("-f holds no " + policyKind)
	}
	for _, object := range objects {
		switch {
		case object.GetKind() == policyKind:
		case object.GetKind() == bindingKind:
			if err := c.addBinding(object); err != nil {
				return err
			}
		case slices.Contains(settingKinds, object.GetKind()) || c.isParameter(object):
			c.setting = append(c.setting, object)
		default:
			c.Notes = append(c.Notes, object.Errorf("is not installed: it is no policy, binding or parameter").Error())
		}
	}
	return nil
}

func (c *Check) addBinding(object manifest.Object) error {
	binding := userBinding{Object: object}
	if err := convert(object, &binding.typed); err != nil {
		return err
	}
	i := slices.IndexFunc(c.policies, func(p userPolicy) bool { return p.GetName() == binding.typed.Spec.PolicyName })
	if i < 0 {
		c.Notes = append(c.Notes,
			object.Errorf("does nothing: -f has no policy named %q", binding.typed.Spec.PolicyName).Error())
		return nil
	}
	c.policies[i].bindings = append(c.policies[i].bindings, binding)
	return nil
}

func (c *Check) isParameter(object manifest.Object) bool {
	return slices.ContainsFunc(c.policies, func(p userPolicy) bool {
		kind := p.typed.Spec.ParamKind
		return kind != nil && kind.APIVersion == object.GetAPIVersion() && kind.Kind == object.GetKind()
	})
}

// pair gives each expected object to the first input of its kind, namespace and name that has none.
func (c *Check) pair(inputs, expected []manifest.Object) error {
	identity := func(o manifest.Object) [4]string {
		return [4]string{
			o.GroupVersionKind().GroupKind().String(),
			cmp.Or(o.GetNamespace(), metav1.NamespaceDefault),
			o.GetName(),
			o.GetGenerateName(),
		}
	}
	for _, object := range inputs {
		if object.GetKind() != definitionKind {
			c.inputs = append(c.inputs, input{Object: object})
			continue
		}
		// Other inputs may need it to exist, and then it cannot be tried under any name.
		c.Notes = append(c.Notes, object.Errorf("is installed, and not sent as an input").Error())
		if !slices.ContainsFunc(c.setting, func(o manifest.Object) bool { return identity(o) == identity(object) }) {
			c.setting = append(c.setting, object)
		}
	}
	if len(c.inputs) == 0 {
		return errors.New("--input holds nothing but definitions")
	}
	for _, object := range expected {
		if object.GetKind() == definitionKind {
			continue
		}
		i := slices.IndexFunc(c.inputs, func(in input) bool {
			return in.expected == nil && identity(in.Object) == identity(object)
		})
		if i < 0 {
			return object.Errorf("is expected, but no input has that kind, namespace and name")
		}
		c.inputs[i].expected = &object
	}
	return nil
}
