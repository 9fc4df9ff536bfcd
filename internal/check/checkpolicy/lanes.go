package checkpolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/internal/timescale"
)

// A lane is a set of policies that see only the requests which name it as their field
// manager. So several are loaded at once, and none mutates the cluster's own traffic.
//
// A missing parameter denies a request before any condition is looked at. That
// crosses lanes, so whatever must be free of the user's policies is sent first.
type lane string

const (
	// plain has no policies. It shows what the server does by itself.
	plain lane = "plain"
	// asWritten has the user's policies.
	asWritten lane = "as-written"
	// traced has them with a first mutation that leaves each one's mark.
	traced lane = "traced"
	// strict has them with failurePolicy: Fail, which shows the errors that Ignore hides.
	strict lane = "strict"
	// drifting has a control that changes an object every time, and refusing one that fails.
	drifting lane = "drifting"
	refusing lane = "refusing"
)

const (
	driftAnnotation = "haruspex.dev/planted-drift"
	plantedError    = "planted-error"
	// unmatchedName is a control in the traced lane that no object matches.
	unmatchedName = "planted-unmatched"
)

func (b *bench) manager(l lane) string { return "haruspex-" + b.runID + "-" + string(l) }

// alone is the lane in which only one of the user's policies acts.
func alone(policy int) lane { return lane(fmt.Sprint("alone-", policy)) }

// trace is a policy's mark. It is a finalizer, because policies often replace all labels or annotations.
func trace(policy int) string { return fmt.Sprint("haruspex.dev/matched-", policy) }

// ownNames puts the user's names back into a message of the server's.
func (b *bench) ownNames(message string) string {
	return regexp.MustCompile(`-haruspex-`+b.runID+`-[a-z-]*[a-z]`).ReplaceAllString(message, "")
}

func (b *bench) ignoresErrors() bool {
	return slices.ContainsFunc(b.policies, func(p userPolicy) bool {
		return p.typed.Spec.FailurePolicy != nil && *p.typed.Spec.FailurePolicy == admissionv1.Ignore
	})
}

func planted(name string, change admissionv1.Mutation) userPolicy {
	p := userPolicy{typed: *mutation.Policy("*", change), bindings: []userBinding{{}}}
	p.typed.Name, p.bindings[0].typed.Name = name, name
	return p
}

// tracedPolicies are the user's policies and, last, the control that matches nothing.
func (b *bench) tracedPolicies() []userPolicy {
	unmatched := planted(unmatchedName, mutation.Failing(plantedError))
	unmatched.typed.Spec.MatchConditions = []admissionv1.MatchCondition{{Name: "never", Expression: "false"}}
	policies := append(slices.Clone(b.policies), unmatched)
	for i := range policies {
		spec := &policies[i].typed.Spec
		mark := mutation.Patch(fmt.Sprintf(
			`[JSONPatch{op: "add", path: "/metadata/finalizers", value: object.metadata.?finalizers.orValue([]) + [%q]}]`,
			trace(i),
		))
		spec.Mutations = append([]admissionv1.Mutation{mark}, spec.Mutations...)
	}
	return policies
}

// strictPolicies are the user's with failurePolicy: Fail, or none if they all have it.
func (b *bench) strictPolicies() []userPolicy {
	if !b.ignoresErrors() {
		return nil
	}
	policies := slices.Clone(b.policies)
	for i := range policies {
		p := &policies[i]
		p.typed.Spec.FailurePolicy, p.bindings = new(admissionv1.Fail), slices.Clone(p.bindings)
		for j := range p.bindings {
			if p.bindings[j].typed = *p.bindings[j].typed.DeepCopy(); p.bindings[j].typed.Spec.ParamRef != nil {
				// A denial would cross lanes.
				p.bindings[j].typed.Spec.ParamRef.ParameterNotFoundAction = new(admissionv1.AllowAction)
			}
		}
	}
	return policies
}

// installControls also sees to it that no earlier check's policy is still in force.
func (b *bench) installControls(ctx context.Context) error {
	drift := mutation.Annotate(driftAnnotation,
		fmt.Sprintf(`object.metadata.?annotations[?%q].orValue("") + "x"`, driftAnnotation))
	if err := b.removePolicies(ctx); err != nil {
		return err
	}
	if err := b.installPolicy(ctx, planted("planted-drift", drift), drifting); err != nil {
		return err
	}
	if err := b.installPolicy(ctx, planted("planted-refusal", mutation.Failing(plantedError)), refusing); err != nil {
		return err
	}
	return b.settle(ctx)
}

// installPolicies first removes the controls, since every policy that is there slows every request.
func (b *bench) installPolicies(ctx context.Context) error {
	if err := b.removePolicies(ctx); err != nil {
		return err
	}
	parameters, err := b.keepParametersWatched(ctx)
	for i, p := range b.policies { // first, so that the paths in a refusal are the user's own
		if err == nil {
			err = b.installPolicy(ctx, p, asWritten, alone(i))
		}
	}
	for l, policies := range map[lane][]userPolicy{traced: b.tracedPolicies(), strict: b.strictPolicies()} {
		for _, p := range policies {
			if err == nil {
				err = b.installPolicy(ctx, p, l)
			}
		}
	}
	if err != nil {
		return err
	}
	return b.settle(ctx, parameters...)
}

func (b *bench) settle(ctx context.Context, parameters ...*admissionv1.ParamKind) error {
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(readyWithin))
	defer cancel()
	if err := mutation.Settle(ctx, b.typed, b.runID, metav1.NamespaceDefault, parameters...); err != nil {
		return fmt.Errorf("waiting for the API server to load the policies: %w", err)
	}
	return nil
}

func (b *bench) removePolicies(ctx context.Context) error {
	api, ofChecks := b.typed.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: checkLabel}
	return errors.Join(
		api.MutatingAdmissionPolicyBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, ofChecks),
		api.MutatingAdmissionPolicies().DeleteCollection(ctx, metav1.DeleteOptions{}, ofChecks))
}

func (b *bench) installPolicy(ctx context.Context, p userPolicy, lanes ...lane) error {
	api := b.typed.AdmissionregistrationV1()
	var managers []string
	for _, l := range lanes {
		managers = append(managers, strconv.Quote(b.manager(l)))
	}
	inLane := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Name:   name + "-" + b.manager(lanes[0]),
			Labels: map[string]string{session.RunLabel: b.runID, checkLabel: ""},
		}
	}
	refused := func(object manifest.Object, err error) error {
		if object.Unstructured != nil && b.isRefusal(err) {
			return badInput(object.Errorf("%s", b.filter.Message(b.ownNames(err.Error()))))
		}
		return err
	}
	policy := &admissionv1.MutatingAdmissionPolicy{ObjectMeta: inLane(p.typed.Name), Spec: *p.typed.Spec.DeepCopy()}
	policy.Spec.MatchConditions = append(policy.Spec.MatchConditions, admissionv1.MatchCondition{
		Name:       "haruspex.dev/lane",
		Expression: `request.?options.?fieldManager.orValue("") in [` + strings.Join(managers, ", ") + "]",
	})
	if _, err := api.MutatingAdmissionPolicies().Create(ctx, policy, metav1.CreateOptions{}); err != nil {
		return refused(p.Object, err)
	}
	for _, source := range p.bindings {
		binding := &admissionv1.MutatingAdmissionPolicyBinding{ObjectMeta: inLane(source.typed.Name), Spec: source.typed.Spec}
		binding.Spec.PolicyName = policy.Name
		if _, err := api.MutatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
			return refused(source.Object, err)
		}
	}
	return nil
}

// keepParametersWatched returns the kinds of parameter in use.
//
// When the last policy with a built-in kind of parameter goes, the API server stops
// watching that kind and never starts again, so the next check on a kept cluster would
// read stale parameters. A policy that matches nothing stays behind to prevent that.
func (b *bench) keepParametersWatched(ctx context.Context) ([]*admissionv1.ParamKind, error) {
	api := b.typed.AdmissionregistrationV1()
	var kinds []*admissionv1.ParamKind
	for _, p := range b.policies {
		kind := p.typed.Spec.ParamKind
		if kind == nil {
			continue
		}
		example := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: p.Source}
		example.SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		if err := b.awaitKind(ctx, example); err != nil {
			return nil, badInput(p.Errorf("spec.paramKind: %w; give its %s with -f", err, definitionKind))
		}
		if kinds = append(kinds, kind); !scheme.Scheme.Recognizes(example.GroupVersionKind()) {
			continue
		}
		keeper, binding := mutation.Marker(cache.NewKey("haruspex-keeps-watching", kind.APIVersion, kind.Kind).String(), kind)
		_, policyErr := api.MutatingAdmissionPolicies().Create(ctx, keeper, metav1.CreateOptions{})
		_, bindingErr := api.MutatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{})
		if err := cmp.Or(policyErr, bindingErr); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
	return kinds, nil
}
