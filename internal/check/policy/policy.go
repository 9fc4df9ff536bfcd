package policy

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

const (
	mutatingKind   = "MutatingAdmissionPolicy"
	validatingKind = "ValidatingAdmissionPolicy"
	// bindingSuffix makes the kind of a binding from that of its policy.
	bindingSuffix = "Binding"
	alphaVersion  = "v1alpha1"
)

// policy is a mutating or a validating policy.
type policy struct {
	manifest.Object
	spec     policySpec
	bindings []binding
	// source has the expressions that decide what it does, for finding out what it reads.
	source string

	// id is its name on the server, and servedAs its version there.
	id, servedAs string
	// leftOut says why it cannot be tested on this server.
	leftOut string
	// unmutated are the titles of the prerequisites that lack a change that it would make.
	unmutated []string
}

// policySpec has the fields of both kinds, which are the same in every version.
type policySpec struct {
	ParamKind        *admissionv1.ParamKind         `json:"paramKind,omitempty"`
	MatchConstraints *admissionv1.MatchResources    `json:"matchConstraints,omitempty"`
	MatchConditions  []admissionv1.MatchCondition   `json:"matchConditions,omitempty"`
	Variables        []admissionv1.Variable         `json:"variables,omitempty"`
	FailurePolicy    *admissionv1.FailurePolicyType `json:"failurePolicy,omitempty"`

	Validations      []admissionv1.Validation      `json:"validations,omitempty"`
	AuditAnnotations []admissionv1.AuditAnnotation `json:"auditAnnotations,omitempty"`

	Mutations          []admissionv1.Mutation             `json:"mutations,omitempty"`
	ReinvocationPolicy admissionv1.ReinvocationPolicyType `json:"reinvocationPolicy,omitempty"`
}

type binding struct {
	manifest.Object
	spec bindingSpec
	// lacksParameter is set if it admits requests when it finds no parameter, and there is none.
	lacksParameter bool
}

// bindingSpec serves both kinds: that of a mutating policy has no validationActions.
type bindingSpec = admissionv1.ValidatingAdmissionPolicyBindingSpec

func isPolicy(object manifest.Object) bool { return hasAdmissionKind(object, "") }

func isBinding(object manifest.Object) bool { return hasAdmissionKind(object, bindingSuffix) }

func hasAdmissionKind(object manifest.Object, suffix string) bool {
	kind := object.GroupVersionKind()
	return kind.Group == admissionv1.GroupName && (kind.Kind == mutatingKind+suffix || kind.Kind == validatingKind+suffix)
}

func newPolicy(object manifest.Object) (*policy, error) {
	p := &policy{Object: object}
	err := decodeSpec(object, &p.spec)
	p.source = sourceOf(slices.Concat(p.conditions(), p.variables(), p.mutations(), p.validations()))
	return p, err
}

func newBinding(object manifest.Object) (binding, error) {
	b := binding{Object: object}
	if err := decodeSpec(object, &b.spec); err != nil || object.GroupVersionKind().Version != alphaVersion {
		return b, err
	}
	// Later versions require these two, which the alpha version let one leave out.
	if ref := b.spec.ParamRef; ref != nil && ref.ParameterNotFoundAction == nil {
		ref.ParameterNotFoundAction = new(admissionv1.DenyAction)
	}
	if b.GetKind() == validatingKind+bindingSuffix && b.spec.ValidationActions == nil {
		b.spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	}
	return b, nil
}

// decodeSpec checks the version and the name too, since the server gets others.
func decodeSpec[T any](object manifest.Object, spec *T) error {
	if !slices.Contains([]string{"v1", "v1beta1", alphaVersion}, object.GroupVersionKind().Version) {
		return object.Errorf("apiVersion: no release of Kubernetes has %s", object.GetAPIVersion())
	}
	if problems := validation.IsDNS1123Subdomain(object.GetName()); len(problems) > 0 {
		return object.Errorf("metadata.name: %s", problems[0])
	}
	fields, _ := object.Object["spec"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, spec, true); err != nil {
		return object.Errorf("spec: %w", err)
	}
	return nil
}

func (p *policy) mutates() bool { return p.GetKind() == mutatingKind }

// acts reports whether the server will run it.
func (p *policy) acts() bool { return len(p.bindings) > 0 && p.leftOut == "" }

func (p *policy) ignoresErrors() bool {
	return p.spec.FailurePolicy != nil && *p.spec.FailurePolicy == admissionv1.Ignore
}

// canHideErrors reports whether a request is still admitted when the policy fails on it.
func (p *policy) canHideErrors() bool {
	onlyReports := func(b binding) bool { return !b.denies() }
	return p.ignoresErrors() || !p.mutates() && slices.ContainsFunc(p.bindings, onlyReports)
}

func (b binding) denies() bool { return slices.Contains(b.spec.ValidationActions, admissionv1.Deny) }

func (b binding) warns() bool { return slices.Contains(b.spec.ValidationActions, admissionv1.Warn) }

// parameterKind is empty for a policy that takes no parameter.
func (p *policy) parameterKind() schema.GroupVersionKind {
	if p.spec.ParamKind == nil {
		return schema.GroupVersionKind{}
	}
	return schema.FromAPIVersionAndKind(p.spec.ParamKind.APIVersion, p.spec.ParamKind.Kind)
}

// reference is the policy's name and place.
func (p *policy) reference() reports.Object {
	return reports.Object{Name: p.GetName(), File: p.File, Line: p.Line}
}
