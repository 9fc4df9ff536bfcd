package admission

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/reports"
)

const (
	typedVolume = `Object.spec.volumes{name: "added", emptyDir: Object.spec.volumes.emptyDir{}}`
	typedList   = `[JSONPatch{op: "add", path: "/spec/volumes", value: [` + typedVolume + `]}]`
	itemByItem  = `[JSONPatch{op: "add", path: "/spec/volumes", value: []},
		JSONPatch{op: "add", path: "/spec/volumes/-", value: ` + typedVolume + `}]`

	// loggedWithin is how long the server's log may lag behind its answer.
	loggedWithin = 10 * time.Second
)

// handling is what an API server did with a pod that a policy patches.
type handling struct {
	// Status is 0 if the request got no whole answer.
	Status  int  `json:"status"`
	Patched bool `json:"patched"`
	// Panicked is whether the server's log has a panic for this very request.
	Panicked bool `json:"panicked"`
}

// handlings has one for each failurePolicy.
type handlings struct {
	Fail   handling `json:"fail"`
	Ignore handling `json:"ignore"`
}

// Both is for matchers.
func (h handlings) Both() []handling { return []handling{h.Fail, h.Ignore} }

// patch binds a policy that patches the pod of the same name.
func (s stage) patch(ctx context.Context, name, expression string, onFailure admissionv1.FailurePolicyType) {
	api, p := s.client.AdmissionregistrationV1(), policy.Patching("pods", expression)
	p.Name, p.Spec.FailurePolicy, p.Spec.MatchConditions = name, &onFailure, onlyPod(name)
	_, err := api.MutatingAdmissionPolicies().Create(ctx, p, metav1.CreateOptions{})
	lab.Check(err, "creating a policy")
	_, err = api.MutatingAdmissionPolicyBindings().Create(ctx, &admissionv1.MutatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: name},
	}, metav1.CreateOptions{})
	lab.Check(err, "creating a binding")
}

// handle sends a pod. The field manager puts its name in the URL, which is what the server logs of a panic.
func (s stage) handle(ctx context.Context, server *lab.Pod, name string) (seen handling) {
	var result corev1.Pod
	if s.request(name).Param("fieldManager", name).Do(ctx).StatusCode(&seen.Status).Into(&result) == nil {
		seen.Patched = slices.ContainsFunc(result.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "added" })
		return seen
	}
	logged := regexp.MustCompile(`apiserver panic'd.*fieldManager=` + name + `\b`)
	seen.Panicked = lab.Within(ctx, loggedWithin, "reading the server's log", func(ctx context.Context) (bool, error) {
		return logged.Match(server.Log(ctx, string(throwaway.APIServer))), nil
	})
	return seen
}

func observeTypedList(ctx context.Context, l *lab.Lab) claim.Arms[handlings] {
	plane := throwaway.Start(ctx, l, throwaway.Options{})
	s := stage{plane.Client(ctx)}
	s.patch(ctx, "list-fail", typedList, admissionv1.Fail)
	s.patch(ctx, "list-ignore", typedList, admissionv1.Ignore)
	s.patch(ctx, "items-fail", itemByItem, admissionv1.Fail)
	s.patch(ctx, "items-ignore", itemByItem, admissionv1.Ignore)
	// The server loads policies in the order in which they were made.
	lab.Await(ctx, "the last policy to act", func(ctx context.Context) (bool, error) {
		return s.handle(ctx, plane.Pod, "items-ignore").Patched, nil
	})
	both := func(form string) handlings {
		return handlings{Fail: s.handle(ctx, plane.Pod, form+"-fail"), Ignore: s.handle(ctx, plane.Pod, form+"-ignore")}
	}
	return claim.Arms[handlings]{Trial: both("list"), Control: both("items")}
}

// panicsEitherWay says no only if the server answered both requests, since that reads as "hazard absent".
func panicsEitherWay(h handlings) (bool, error) {
	if h.Fail.Panicked != h.Ignore.Panicked {
		return false, errors.New("the server logged a panic for only one of the two pods")
	}
	for _, seen := range h.Both() {
		if !seen.Panicked && (seen.Status == 0 || seen.Status >= 500) {
			return false, fmt.Errorf("a request failed with the status %d, and the server logged no panic", seen.Status)
		}
	}
	return h.Fail.Panicked, nil
}

var typedListPanics = claim.Describe(claim.Claim[handlings]{
	ID: "admission/typed-list-panics",
	Statement: "A policy whose JSON patch has a list of typed objects is accepted, and the API server then panics on " +
		"a pod that it matches, even with failurePolicy: Ignore.",
	Method: claim.Method{
		Trial: "On a throwaway API server, two policies add a list with one Object.spec.volumes in it. " +
			"One has failurePolicy: Fail, and the other Ignore. " +
			"The request for each pod must fail, and the server must log a panic for that request.",
		Control: "Policies that add an empty list and then the same object patch their pods, on that server and afterwards.",
	},
	Remedy: "In one JSONPatch expression, add an empty list and then append each item. " +
		"Send a dry run of a matching object before you bind a policy widely.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    []need.Need{need.MutatingPolicies, throwaway.Images},
	Alone:    true, // a starting API server would disturb other claims on a small host
	Observe:  observeTypedList,
	Control:  HaveField("Both()", Every(HaveField("Patched", true))),
	Holds:    Decide("a panic under each failurePolicy", panicsEitherWay),
})
