package policy

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/internal/timescale"
)

// checkLabel separates what a check created from what belongs to a run on the same cluster.
const checkLabel = "haruspex.dev/check"

func (h *harness) labels() map[string]string {
	return map[string]string{session.RunLabel: h.runID, checkLabel: ""}
}

// installControls also removes any policy that an earlier check left behind.
func (h *harness) installControls(ctx context.Context) error {
	if err := h.removePolicies(ctx); err != nil {
		return err
	}
	if err := h.installPolicy(ctx, driftingControl(), drifting); err != nil {
		return err
	}
	if err := h.installPolicy(ctx, refusingControl(), refusing); err != nil {
		return err
	}
	return h.awaitPolicies(ctx)
}

// installPolicies first removes the controls, since every installed policy slows every request.
func (h *harness) installPolicies(ctx context.Context) error {
	if err := h.removePolicies(ctx); err != nil {
		return err
	}
	parameters, err := h.prepareParameters(ctx)
	if err != nil {
		return err
	}
	// The unchanged policies go first, so that a validation error has the field paths of the user's file.
	for i, p := range h.policies {
		if err := h.installPolicy(ctx, p, asWritten, alone(i)); err != nil {
			return err
		}
	}
	for _, p := range h.tracedPolicies() {
		if err := h.installPolicy(ctx, p, traced); err != nil {
			return err
		}
	}
	for _, p := range h.strictPolicies() {
		if err := h.installPolicy(ctx, p, strict); err != nil {
			return err
		}
	}
	return h.awaitPolicies(ctx, parameters...)
}

func (h *harness) awaitPolicies(ctx context.Context, parameters ...*admissionv1.ParamKind) error {
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(readyWithin))
	defer cancel()
	if err := mutation.Settle(ctx, h.Typed, h.runID, metav1.NamespaceDefault, parameters...); err != nil {
		return fmt.Errorf("waiting for the API server to load the policies: %w", err)
	}
	return nil
}

func (h *harness) removePolicies(ctx context.Context) error {
	api := h.Typed.AdmissionregistrationV1()
	ofChecks := metav1.ListOptions{LabelSelector: checkLabel}
	return errors.Join(
		api.MutatingAdmissionPolicyBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, ofChecks),
		api.MutatingAdmissionPolicies().DeleteCollection(ctx, metav1.DeleteOptions{}, ofChecks))
}

// installPolicy creates a copy of a policy and its bindings that matches only the requests of these variants.
func (h *harness) installPolicy(ctx context.Context, p userPolicy, variants ...variant) error {
	api := h.Typed.AdmissionregistrationV1()
	var managers []string
	for _, v := range variants {
		managers = append(managers, strconv.Quote(h.manager(v)))
	}
	metadata := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name + "-" + h.manager(variants[0]), Labels: h.labels()}
	}
	explain := func(object manifest.Object, err error) error {
		isUsers := object.Unstructured != nil // a control comes from no file
		if isUsers && h.isRefusal(err) {
			return check.Invalid(object.Errorf("%s", h.filter.Message(h.restoreNames(err.Error()))))
		}
		return err
	}
	policy := &admissionv1.MutatingAdmissionPolicy{ObjectMeta: metadata(p.typed.Name), Spec: *p.typed.Spec.DeepCopy()}
	policy.Spec.MatchConditions = append(policy.Spec.MatchConditions, admissionv1.MatchCondition{
		Name:       "haruspex.dev/variant",
		Expression: `request.?options.?fieldManager.orValue("") in [` + strings.Join(managers, ", ") + "]",
	})
	if _, err := api.MutatingAdmissionPolicies().Create(ctx, policy, metav1.CreateOptions{}); err != nil {
		return explain(p.Object, err)
	}
	for _, b := range p.bindings {
		binding := &admissionv1.MutatingAdmissionPolicyBinding{ObjectMeta: metadata(b.typed.Name), Spec: b.typed.Spec}
		binding.Spec.PolicyName = policy.Name
		if _, err := api.MutatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
			return explain(b.Object, err)
		}
	}
	return nil
}

// prepareParameters returns the policies' kinds of parameter, once the cluster serves them.
func (h *harness) prepareParameters(ctx context.Context) ([]*admissionv1.ParamKind, error) {
	var kinds []*admissionv1.ParamKind
	for _, p := range h.policies {
		kind := p.typed.Spec.ParamKind
		if kind == nil {
			continue
		}
		kinds = append(kinds, kind)
		example := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: p.Source}
		example.SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		if err := h.awaitKind(ctx, example); err != nil {
			return nil, check.Invalid(p.Errorf("spec.paramKind: %w; give its %s with -f", err, definitionKind))
		}
		if scheme.Scheme.Recognizes(example.GroupVersionKind()) {
			if err := h.keepWatched(ctx, kind); err != nil {
				return nil, err
			}
		}
	}
	return kinds, nil
}

// keepWatched leaves behind a policy that matches nothing and has this built-in kind of parameter.
//
// When the last such policy is deleted, the API server stops watching the kind and never starts again.
// The next check on a kept cluster would then read stale parameters.
func (h *harness) keepWatched(ctx context.Context, kind *admissionv1.ParamKind) error {
	api := h.Typed.AdmissionregistrationV1()
	policy, binding := mutation.Marker(cache.NewKey("haruspex-keeps-watching", kind.APIVersion, kind.Kind).String(), kind)
	_, err := api.MutatingAdmissionPolicies().Create(ctx, policy, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	_, err = api.MutatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}
