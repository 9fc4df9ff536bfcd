package admission

import (
	"context"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/reports"
)

// staleAfter is how long a new parameter is waited for. A server that is watching has it in milliseconds.
const staleAfter = 10 * time.Second

// stage is a throwaway API server on which policies come and go.
type stage struct {
	client kubernetes.Interface
}

func onlyPod(name string) []admissionv1.MatchCondition {
	return []admissionv1.MatchCondition{{Name: "own-pod", Expression: fmt.Sprintf("request.name == %q", name)}}
}

// install makes a ConfigMap and a policy that copies a label from it into pods, all of one name.
func (s stage) install(ctx context.Context, name string) {
	api, meta := s.client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": name}}
	p := load("mark-from-parameter")
	p.Name, p.Spec.ParamKind.Kind = name, "ConfigMap"
	p.Spec.MatchConditions = onlyPod(name)
	_, err := s.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).
		Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
	lab.Check(err, "creating a parameter")
	_, err = api.MutatingAdmissionPolicies().Create(ctx, p, metav1.CreateOptions{})
	lab.Check(err, "creating a policy")
	_, err = api.MutatingAdmissionPolicyBindings().Create(ctx, &admissionv1.MutatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec: admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: name, ParamRef: &admissionv1.ParamRef{
			Name: name, Namespace: metav1.NamespaceDefault, ParameterNotFoundAction: new(admissionv1.DenyAction),
		}},
	}, metav1.CreateOptions{})
	lab.Check(err, "creating a binding")
}

// request is a dry run of the pod that one policy is for.
func (s stage) request(name string) *rest.Request {
	spec := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "never-run"}}},
	}
	return s.client.CoreV1().RESTClient().Post().Namespace(metav1.NamespaceDefault).Resource("pods").
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body(lab.JSON(spec))
}

// send returns what becomes of that pod.
func (s stage) send(ctx context.Context, name string) admitted {
	result := &corev1.Pod{}
	return summarise(result, lab.Submit(ctx, s.request(name), result))
}

// succeed has a second policy follow a first, which is deleted in between or stays.
func (s stage) succeed(ctx context.Context, deleteFirst bool) admitted {
	await := func(what, name string, done func(admitted) bool) {
		lab.Await(ctx, what, func(ctx context.Context) (bool, error) { return done(s.send(ctx, name)), nil })
	}
	untouched := func(seen admitted) bool { return seen.Answer.Accepted() && seen.Mark == "" }
	s.install(ctx, "first")
	await("the first policy to read its parameter", "first", func(seen admitted) bool { return seen.Mark == "first" })
	if deleteFirst {
		policies := s.client.AdmissionregistrationV1().MutatingAdmissionPolicies()
		lab.Check(policies.Delete(ctx, "first", metav1.DeleteOptions{}), "deleting the first policy")
		await("the first policy to go", "first", untouched)
	}
	s.install(ctx, "second")
	await("the second policy to act", "second", func(seen admitted) bool { return !untouched(seen) })
	var last admitted
	lab.Within(ctx, staleAfter, "waiting for the second parameter", func(ctx context.Context) (bool, error) {
		last = s.send(ctx, "second")
		return last.Answer.Accepted(), nil
	})
	return last
}

var recreatedPolicyMissesParameters = claim.Describe(claim.Claim[admitted]{
	ID:        "admission/recreated-policy-misses-parameters",
	Statement: "Once the last policy with ConfigMap parameters has been deleted, a new one does not find a new ConfigMap.",
	Method: claim.Method{
		Trial: "On a throwaway API server, a policy reads a ConfigMap and is then deleted. " +
			"A second ConfigMap and policy are created, and pods are submitted for 10 s.",
		Control: "If the first policy is not deleted, the second one reads its ConfigMap.",
	},
	Remedy: "Update such a policy in place, or keep one bound policy with that paramKind. " +
		"If the problem has already occurred, restart the API server.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    []need.Need{need.MutatingPolicies, throwaway.Images},
	Alone:    true, // two API servers starting is all that a small host can take
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[admitted] {
		trial, control := throwaway.Start(ctx, l, throwaway.Options{}), throwaway.Start(ctx, l, throwaway.Options{})
		return claim.Arms[admitted]{
			Trial:   stage{trial.Client(ctx)}.succeed(ctx, true),
			Control: stage{control.Client(ctx)}.succeed(ctx, false),
		}
	},
	Control: beMarked("second"),
	Holds:   beDeniedFor(noParameter),
})
