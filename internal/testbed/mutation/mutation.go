// Package mutation builds MutatingAdmissionPolicies, and finds out when the API server has loaded them.
package mutation

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/apiservers"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

const settlePoll = 50 * time.Millisecond

// policyDenial is how the API server words a 403 that comes from a policy and not from authorization.
var policyDenial = regexp.MustCompile(`^policy ['"][^'"]+['"]( with binding ['"][^'"]+['"])? denied request`)

// DeniedByPolicy reports whether err is a policy's refusal of an object.
func DeniedByPolicy(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && refusal.ErrStatus.Code == http.StatusForbidden && policyDenial.MatchString(refusal.ErrStatus.Message)
}

// Causes returns each of the reasons for which the API server refused an object. Its message has only the first.
func Causes(err error) []string {
	var causes []string
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil {
		for _, cause := range refusal.ErrStatus.Details.Causes {
			causes = append(causes, cause.Message)
		}
	}
	return causes
}

// OnCreate matches the creation of a resource, such as "pods" or "scaledobjects.keda.sh", or of anything for "*".
func OnCreate(resource string) admissionv1.RuleWithOperations {
	name, group, _ := strings.Cut(resource, ".")
	rule := admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{name}}
	if resource == "*" {
		rule.APIGroups = rule.Resources
	}
	return admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{admissionv1.Create}, Rule: rule}
}

// Patch is a mutation that applies the JSON patch which a CEL expression gives.
func Patch(expression string) admissionv1.Mutation {
	return admissionv1.Mutation{
		PatchType: admissionv1.PatchTypeJSONPatch,
		JSONPatch: &admissionv1.JSONPatch{Expression: expression},
	}
}

// Annotate is a mutation that sets an annotation to the value of a CEL expression.
func Annotate(key, value string) admissionv1.Mutation {
	return Patch(fmt.Sprintf(`has(object.metadata.annotations)
		? [JSONPatch{op: "add", path: "/metadata/annotations/" + jsonpatch.escapeKey(%[1]q), value: %[2]s}]
		: [JSONPatch{op: "add", path: "/metadata/annotations", value: {%[1]q: %[2]s}}]`, key, value))
}

// Failing is a mutation whose expression fails with this word in its error.
func Failing(word string) admissionv1.Mutation {
	return Patch(fmt.Sprintf(`[JSONPatch{op: "remove", path: string(object[%q])}]`, word))
}

// Policy returns a policy that mutates each new object of a resource, as OnCreate takes it.
func Policy(resource string, mutations ...admissionv1.Mutation) *admissionv1.MutatingAdmissionPolicy {
	return &admissionv1.MutatingAdmissionPolicy{Spec: admissionv1.MutatingAdmissionPolicySpec{
		ReinvocationPolicy: admissionv1.NeverReinvocationPolicy,
		MatchConstraints: &admissionv1.MatchResources{
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: OnCreate(resource)}},
		},
		Mutations: mutations,
	}}
}

// markerLoaded is in the denial of a marker that has run, and not in that of one whose parameters cannot be read yet.
const markerLoaded = "marker-loaded"

// Marker returns a bound policy that denies ConfigMaps which have its name as a label, and touches nothing else.
// A denial is seen even when another policy denies the object too, which a mutation would not be.
func Marker(
	name string, parameters *admissionv1.ParamKind,
) (*admissionv1.MutatingAdmissionPolicy, *admissionv1.MutatingAdmissionPolicyBinding) {
	marker := Policy("configmaps", Failing(markerLoaded))
	marker.Name, marker.Spec.ParamKind = name, parameters
	marker.Spec.MatchConstraints.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{name: ""}}
	return marker, &admissionv1.MutatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: name},
	}
}

// Settle returns once every API server applies every policy and binding made so
// far, and can read parameters of the given kinds. It needs a deadline in ctx.
//
// A server recompiles policies about once a second, from watches that deliver
// in order. So when a marker policy made now is seen to act, the earlier ones are
// in force too, and a policy that then does nothing has really done nothing.
func Settle(
	ctx context.Context, client kubernetes.Interface, servers apiservers.Servers, runID, namespace string,
	parameters ...*admissionv1.ParamKind,
) error {
	if len(parameters) == 0 {
		parameters = []*admissionv1.ParamKind{nil}
	}
	api := client.AdmissionregistrationV1()
	canary := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "marker-", Labels: map[string]string{}}}
	for _, kind := range parameters {
		name := "haruspex-marker-" + session.NewID()
		marker, binding := Marker(name, kind)
		binding.Spec.MatchResources = &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		}
		marker.Labels = map[string]string{session.RunLabel: runID}
		binding.Labels, canary.Labels[name] = marker.Labels, ""
		defer func() { // if this fails, the run's sweep removes them
			_ = api.MutatingAdmissionPolicyBindings().Delete(ctx, name, metav1.DeleteOptions{})
			_ = api.MutatingAdmissionPolicies().Delete(ctx, name, metav1.DeleteOptions{})
		}()
		if _, err := api.MutatingAdmissionPolicies().Create(ctx, marker, metav1.CreateOptions{}); err != nil {
			return err
		}
		if _, err := api.MutatingAdmissionPolicyBindings().Create(ctx, binding, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	loaded := func(ctx context.Context, server kubernetes.Interface) error {
		return deniedByMarkers(ctx, server, namespace, canary)
	}
	var answer error
	err := wait.PollUntilContextCancel(ctx, timescale.Stretch(settlePoll), true, func(ctx context.Context) (bool, error) {
		if answer = servers.Ask(ctx, loaded); errors.Is(answer, errNotLoaded) {
			return false, nil
		}
		return answer == nil, answer
	})
	if wait.Interrupted(err) {
		return errors.Join(err, answer)
	}
	return err
}

var errNotLoaded = errors.New("an API server has not loaded them")

// deniedByMarkers returns nil if each marker that the canary names in a label denies it.
func deniedByMarkers(
	ctx context.Context, server kubernetes.Interface, namespace string, canary *corev1.ConfigMap,
) error {
	_, answer := server.CoreV1().ConfigMaps(namespace).Create(ctx, canary.DeepCopy(),
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if answer != nil && !DeniedByPolicy(answer) {
		return answer
	}
	for name := range canary.Labels {
		fromMarker := func(cause string) bool {
			return strings.Contains(cause, name) && strings.Contains(cause, markerLoaded)
		}
		if !slices.ContainsFunc(Causes(answer), fromMarker) {
			return errors.Join(errNotLoaded, answer)
		}
	}
	return nil
}
