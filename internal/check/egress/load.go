package egress

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
	"github.com/haruspex/haruspex/reports"
)

// experiment is the user's files, validated as far as is possible without a cluster.
type experiment struct {
	plan         plan
	workloadKind string
}

// plan is what the worker needs of the user's files.
type plan struct {
	Workload reports.Object `json:"workload"`
	// Home is the workload's namespace.
	Home   namespace  `json:"namespace"`
	Labels labels.Set `json:"labels"`
	// Namespaces are the others whose labels are known.
	Namespaces []namespace `json:"otherNamespaces,omitempty"`
	// Policies are those of Home that restrict egress, whether or not they select the workload.
	Policies []userPolicy `json:"policies,omitempty"`
	// Template is set if the workload is a SandboxTemplate. It has no pod.
	Template *agentsandbox.TemplateSpec `json:"template,omitempty"`
	Notes    []string                   `json:"notes,omitempty"`
	Unjudged []unjudged                 `json:"unjudged,omitempty"`
}

// subject is the part of a plan that goes into the evidence: names, and no label or rule.
type subject struct {
	// Object is the workload.
	reports.Object
	Namespace string     `json:"namespace"`
	Policies  []string   `json:"policies,omitempty"`
	Notes     []string   `json:"notes,omitempty"`
	Unjudged  []unjudged `json:"unjudged,omitempty"`
}

func (p plan) subject() *subject {
	s := &subject{Object: p.Workload, Namespace: p.Home.Title, Notes: p.Notes, Unjudged: p.Unjudged}
	for _, policy := range p.Policies {
		s.Policies = append(s.Policies, policy.Title)
	}
	return s
}

type userPolicy struct {
	Title string                         `json:"title"`
	Spec  networkingv1.NetworkPolicySpec `json:"spec"`
}

func newExperiment(workload manifest.Object, objects []manifest.Object, defaultNamespace string) (*experiment, error) {
	e := &experiment{workloadKind: workload.GetKind()}
	e.plan.Workload = check.ObjectOf(workload)
	e.plan.Home = namedNamespace(cmp.Or(workload.GetNamespace(), defaultNamespace), nil)
	if err := e.plan.setWorkload(workload); err != nil {
		return nil, workload.Errorf("%w", err)
	}
	read := map[string]manifest.Object{}
	for _, object := range objects {
		objectNamespace := cmp.Or(object.GetNamespace(), defaultNamespace)
		identity := path.Join(object.GetKind(), objectNamespace, object.GetName())
		earlier, repeated := read[identity]
		if repeated && reflect.DeepEqual(earlier.Object, object.Object) {
			continue // the file of --as may be among those of -f
		}
		if repeated && (object.GetKind() == "NetworkPolicy" || object.GetKind() == "Namespace") {
			return nil, object.Errorf("it is also at %s, and differs", earlier.Source)
		}
		read[identity] = object
		if err := e.add(object, objectNamespace); err != nil {
			return nil, object.Errorf("%w", err)
		}
	}
	// A matrix that is too large is invalid input, so find that out now.
	if _, err := e.plan.designMatrix(e.plan.rules()); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *experiment) add(object manifest.Object, objectNamespace string) error {
	switch kind := object.GroupVersionKind(); {
	case kind == corev1.SchemeGroupVersion.WithKind("Namespace") && object.GetName() == e.plan.Home.Title:
		e.plan.Home = namedNamespace(object.GetName(), object.GetLabels())
	case kind == corev1.SchemeGroupVersion.WithKind("Namespace"):
		e.plan.Namespaces = append(e.plan.Namespaces, namedNamespace(object.GetName(), object.GetLabels()))
	case kind == networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"):
		return e.addPolicy(object, objectNamespace)
	case strings.HasSuffix(strings.ToLower(kind.Kind), "networkpolicy"):
		return fmt.Errorf("only NetworkPolicy of %s can be tested, and the matrix would be wrong without this policy",
			networkingv1.SchemeGroupVersion)
	}
	return nil
}

func (e *experiment) addPolicy(object manifest.Object, objectNamespace string) error {
	var typed networkingv1.NetworkPolicy
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return err
	}
	spec := typed.Spec
	if err := validate(spec); err != nil {
		return err
	}
	note := func(text string) { e.plan.Notes = append(e.plan.Notes, object.Title()+" "+text) }
	switch {
	case objectNamespace != e.plan.Home.Title:
		note("is not in the workload's namespace, " + e.plan.Home.Title)
		return nil
	case len(spec.PolicyTypes) == 0 && len(spec.Egress) == 0,
		len(spec.PolicyTypes) > 0 && !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress):
		note("does not restrict egress: Egress is not among its policyTypes")
		return nil
	case !selects(&spec.PodSelector, e.plan.Labels):
		note("does not select the workload")
	}
	if err := checkPredictable(spec.PodSelector, e.workloadKind); err != nil {
		return err
	}
	// The test servers accept all ingress, so that the matrix shows only the workload's side.
	spec.Ingress, spec.PolicyTypes = nil, []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}
	e.plan.Policies = append(e.plan.Policies, userPolicy{object.Title(), spec})
	return nil
}
