// Package checkegress shows what a workload can reach under a user's own NetworkPolicies or SandboxTemplate.
// Nothing of the user's runs: a probe has the workload's labels, and canaries stand in for its destinations.
package checkegress

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// Options are the flags of `haruspex check egress`.
type Options struct {
	Files         []string
	As, Namespace string
}

// Check is the user's files, read and found sound as far as that can be told with no cluster.
type Check struct {
	plan plan
	kind string
}

// Notes name what was read and has no effect.
func (c *Check) Notes() []string { return c.plan.Notes }

// plan is what the worker needs of the user's files.
type plan struct {
	Workload string     `json:"workload"`
	Home     namespace  `json:"namespace"`
	Labels   labels.Set `json:"labels"`
	// Namespaces are the others whose labels are known.
	Namespaces []namespace `json:"otherNamespaces,omitempty"`
	// Policies are those of Home that restrict egress, whether or not they select the workload.
	Policies []userPolicy `json:"policies,omitempty"`
	// Template is set if the workload is a SandboxTemplate. It has no pod.
	Template *agentsandbox.TemplateSpec `json:"template,omitempty"`
	Notes    []string                   `json:"notes,omitempty"`
}

// subject is what the evidence has of a plan: names, and no label or rule.
type subject struct {
	Workload  string   `json:"workload"`
	Namespace string   `json:"namespace"`
	Policies  []string `json:"policies,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

func (p plan) subject() *subject {
	s := &subject{Workload: p.Workload, Namespace: p.Home.Title, Notes: p.Notes}
	for _, policy := range p.Policies {
		s.Policies = append(s.Policies, policy.Title)
	}
	return s
}

type userPolicy struct {
	Title string                         `json:"title"`
	Spec  networkingv1.NetworkPolicySpec `json:"spec"`
}

// Load reads the files. Every error is a fault of the input.
func Load(options Options, stdin io.Reader) (*Check, error) {
	if len(options.Files) == 0 {
		return nil, errors.New("-f is required")
	}
	if problems := validation.IsDNS1123Label(options.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("--namespace is %q, which is not the name of a namespace", options.Namespace)
	}
	reader := &manifest.Reader{Stdin: stdin}
	objects, err := reader.Read(options.Files)
	if err != nil {
		return nil, err
	}
	workload, objects, err := findWorkload(reader, objects, options.As)
	if err != nil {
		return nil, err
	}
	c := &Check{
		kind: workload.GetKind(),
		plan: plan{Workload: workload.Title(), Home: namedNamespace(cmp.Or(workload.GetNamespace(), options.Namespace), nil)},
	}
	if err := c.plan.adopt(workload); err != nil {
		return nil, workload.Errorf("%w", err)
	}
	read := map[string]manifest.Object{}
	for _, object := range objects {
		home := cmp.Or(object.GetNamespace(), options.Namespace)
		identity := path.Join(object.GetKind(), home, object.GetName())
		earlier, repeated := read[identity]
		if repeated && reflect.DeepEqual(earlier.Object, object.Object) {
			continue // the file of --as may be among those of -f
		}
		if repeated && (object.GetKind() == "NetworkPolicy" || object.GetKind() == "Namespace") {
			return nil, object.Errorf("it is also at %s, and differs", earlier.Source)
		}
		read[identity] = object
		if err := c.add(object, home); err != nil {
			return nil, object.Errorf("%w", err)
		}
	}
	if _, err := c.plan.design(c.plan.rules()); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Check) add(object manifest.Object, home string) error {
	switch kind := object.GroupVersionKind(); {
	case kind == corev1.SchemeGroupVersion.WithKind("Namespace") && object.GetName() == c.plan.Home.Title:
		c.plan.Home = namedNamespace(object.GetName(), object.GetLabels())
	case kind == corev1.SchemeGroupVersion.WithKind("Namespace"):
		c.plan.Namespaces = append(c.plan.Namespaces, namedNamespace(object.GetName(), object.GetLabels()))
	case kind == networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"):
		return c.addPolicy(object, home)
	case strings.HasSuffix(kind.Kind, "NetworkPolicy"):
		return fmt.Errorf("only NetworkPolicy of %s can be tried, and a matrix without this one would mislead",
			networkingv1.SchemeGroupVersion)
	}
	return nil
}

func (c *Check) addPolicy(object manifest.Object, home string) error {
	var typed networkingv1.NetworkPolicy
	if err := kruntime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return err
	}
	spec := typed.Spec
	if err := validate(spec); err != nil {
		return err
	}
	note := func(text string) { c.plan.Notes = append(c.plan.Notes, object.Title()+" "+text) }
	switch {
	case home != c.plan.Home.Title:
		note("is not in the workload's namespace, " + c.plan.Home.Title)
		return nil
	case len(spec.PolicyTypes) == 0 && len(spec.Egress) == 0,
		len(spec.PolicyTypes) > 0 && !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress):
		note("does not restrict egress: Egress is not among its policyTypes")
		return nil
	case !selects(&spec.PodSelector, c.plan.Labels):
		note("does not select the workload")
	}
	if err := checkForeseeable(spec.PodSelector, c.kind); err != nil {
		return err
	}
	// The stand-ins take all ingress, so that the matrix is about the workload's side alone.
	spec.Ingress, spec.PolicyTypes = nil, []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}
	c.plan.Policies = append(c.plan.Policies, userPolicy{object.Title(), spec})
	return nil
}
