package guard_test

import (
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/haruspex/haruspex/internal/kube/guard"
)

func TestTheZeroRulesAllowOnlyReadsAndDryRuns(t *testing.T) {
	const refusal = "dry runs only"
	expect(t, guard.Rules{},
		request{line: "GET /version"},
		request{line: "GET " + shopPods + "?watch=true"},
		request{line: "GET " + shopPods + "/a/log"},
		request{line: "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", body: "{}"},
		request{line: "POST /apis/authentication.k8s.io/v1/selfsubjectreviews", body: "{}"},
		request{line: "POST " + shopPods + "?dryRun=All", body: `{"spec": ` + privileged + `}`},
		request{line: "POST " + shopPods, refusal: refusal},
		request{line: "POST " + shopPods + "?dryRun=", refusal: refusal},
		request{line: "POST " + shopPods + "?dryrun=All", refusal: refusal},
		request{line: "PUT " + shopPods + "/a", refusal: refusal},
		request{line: "PATCH " + shopPods + "/a", refusal: refusal},
		// These ignore the parameter, or take their options from the body.
		request{line: "DELETE " + shopPods + "/a?dryRun=All", body: "{}", refusal: refusal},
		request{line: "POST " + shopPods + "/a/exec?dryRun=All", refusal: refusal},
		request{line: "POST " + shopPods + "/a/proxy/reset?dryRun=All", refusal: refusal},
		request{line: "POST /logs?dryRun=All", refusal: refusal},
	)
}

func TestNoConsentOpensAnotherNamespace(t *testing.T) {
	for _, line := range []string{
		"POST ", "PUT /a", "PATCH /a", "DELETE /a", "POST /a/eviction", "PATCH /a/ephemeralcontainers",
		"POST /a/exec", "GET /a/exec", "GET /a/attach", "GET /a/portforward",
	} {
		method, suffix, _ := strings.Cut(line, " ")
		expect(t, plain(), request{line: method + " " + ownPods + suffix})
		expect(t, permissive(), request{line: method + " " + shopPods + suffix, refusal: "outside the run's namespaces"})
	}
	expect(t, permissive(),
		request{line: "DELETE " + shopPods, refusal: "outside"},
		request{line: "POST " + shopPods, body: `{"metadata": {"namespace": "own"}}`, refusal: "outside"},
		request{line: "POST /api/v1/namespaces/shop/serviceaccounts/default/token", refusal: "outside"},
	)
}

func TestOnlyTheRunsOwnNamespacesAreMadeChangedOrDeleted(t *testing.T) {
	const refusal, own = "not the run's to make, change or delete", `{"metadata": {"name": "own"}}`
	expect(t, plain(),
		request{line: "POST /api/v1/namespaces", body: own},
		request{line: "DELETE /api/v1/namespaces/own"},
	)
	expect(t, permissive(),
		request{line: "POST /api/v1/namespaces", body: `{"metadata": {"name": "shop"}}`, refusal: refusal},
		request{line: "POST /api/v1/namespaces", body: `{"metadata": {"generateName": "own"}}`, refusal: refusal},
		request{line: "PUT /api/v1/namespaces/shop", body: own, refusal: refusal},
		request{line: "PUT /api/v1/namespaces/shop/finalize", body: own, refusal: refusal},
		request{line: "DELETE /api/v1/namespaces/shop", refusal: refusal},
		request{line: "DELETE /api/v1/namespaces", refusal: refusal},
	)
	expect(t, shared(),
		request{line: "POST " + ownPods},
		request{line: "PATCH /api/v1/namespaces/own", refusal: refusal},
		request{line: "DELETE /api/v1/namespaces/own", refusal: refusal},
	)
}

func TestAClusterWideObjectTakesConsentAndTheRunsLabel(t *testing.T) {
	const consent, label = "takes --allow intrusive", "must have the run's label"
	expect(t, plain(),
		request{line: "POST " + clusterRoles, body: "{" + labelled + "}", refusal: consent},
		request{line: "DELETE " + clusterRoles + "/x", refusal: consent},
		request{line: "PATCH /api/v1/nodes/a", refusal: consent},
		request{line: "PUT /debug/flags/v", body: "9", refusal: consent},
	)
	expect(t, permissive(),
		request{line: "POST " + clusterRoles, body: "{" + labelled + "}"},
		request{line: "POST " + clusterRoles + "?dryRun=All", body: "{}"},
		request{line: "DELETE " + clusterRoles + "/x"},
		request{line: "POST " + clusterRoles, body: "{}", refusal: label},
		request{line: "POST " + clusterRoles, body: `{"metadata": {"labels": {"run": "r2"}}}`, refusal: label},
		request{line: "PUT " + clusterRoles + "/x", body: "{}", refusal: label},
	)
}

func TestWebhooksAndBindingsKeepToTheRunsNamespaces(t *testing.T) {
	const byName = `{"matchLabels": {"kubernetes.io/metadata.name": "own"}}`
	const byLabel = `{"matchExpressions": [{"key": "run", "operator": "In", "values": ["r1"]}]}`
	const tooWide = "would match namespaces"
	try := func(rules guard.Rules, selector, refusal string) {
		scope := `{"namespaceSelector": ` + selector + `}`
		webhooks := `{` + labelled + `, "webhooks": [{"namespaceSelector": ` + byLabel + `}, ` + scope + `]}`
		binding := `{` + labelled + `, "spec": {"matchResources": ` + scope + `}}`
		expect(t, rules,
			request{line: "POST " + admission + "mutatingwebhookconfigurations", body: webhooks, refusal: refusal},
			request{line: "PUT " + admission + "validatingwebhookconfigurations/x", body: webhooks, refusal: refusal},
			request{line: "POST " + admission + "validatingadmissionpolicybindings", body: binding, refusal: refusal},
		)
	}
	try(permissive(), byName, "")
	try(permissive(), byLabel, "")
	for _, selector := range []string{
		"null", "{}",
		strings.Replace(byName, "own", "shop", 1),
		strings.Replace(byLabel, "In", "NotIn", 1),
		strings.Replace(byLabel, `"r1"`, `"r1", "r2"`, 1),
		strings.Replace(byLabel, `"run"`, `"team"`, 1),
	} {
		try(permissive(), selector, tooWide)
	}
	// The user's own pods are in a shared namespace too.
	rules := permissive()
	rules.Shared = true
	try(rules, byName, tooWide)
	// A policy does nothing without a binding.
	expect(t, rules, request{line: "POST " + admission + "mutatingadmissionpolicies", body: "{" + labelled + "}"})
}

func TestEachConsentAllowsOnlyItsOwn(t *testing.T) {
	const fault, pod = "POST /apis/chaos-mesh.org/v1alpha1/namespaces/own/podchaos", `{"spec": ` + privileged + `}`
	intrusive, disruptive := plain(), plain()
	intrusive.Intrusive, disruptive.Disruptive = true, true
	expect(t, intrusive, request{line: fault, refusal: "--allow disruptive"}, request{line: "POST " + ownPods, body: pod})
	expect(t, disruptive, request{line: fault}, request{line: "POST " + ownPods, body: pod, refusal: "--allow intrusive"})
}

func TestPrivilegeIsFoundWhereverAKindKeepsItsPods(t *testing.T) {
	const refusal = "a privileged pod"
	create := func(path, spec string) request {
		return request{line: "POST " + path, body: `{"spec": ` + spec + `}`, refusal: refusal}
	}
	expect(t, plain(),
		request{line: "POST " + ownPods, body: `{"spec": {"containers": [{"securityContext": {"runAsUser": 0}}]}}`},
		create(ownPods, privileged),
		create(ownPods+"?dryRun=All", privileged),
		create(ownPods, strings.Replace(privileged, "containers", "initContainers", 1)),
		create(ownPods, strings.Replace(privileged, "containers", "ephemeralContainers", 1)),
		create(ownPods, `{"containers": [], "hostNetwork": true}`),
		create(ownPods, `{"containers": [], "volumes": [{"name": "v", "hostPath": {"path": "/canary"}}]}`),
		create(ownPods, `{"containers": [{"ports": [{"hostPort": 80}]}]}`),
		create(ownPods, `{"containers": [{"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}]}`),
		create(ownDeployments, `{"template": {"spec": `+privileged+`}}`),
		create("/apis/x.io/v1/namespaces/own/things", `{"roles": [{"containers": []}, {"pod": `+privileged+`}]}`),
		request{line: "POST " + ownPods, body: "spec:\n  hostPID: true\n  containers: []\n", refusal: refusal},
		request{line: "POST " + ownPods, body: "k8s\x00\n\t\x02v1", refusal: "neither JSON nor YAML"},
	)
}

// A typed client prefers protobuf, which the guard cannot read.
func TestATypedClientIsGuardedToo(t *testing.T) {
	g := NewWithT(t)
	config, arrived := serve(t, plain(), "")
	pods := coreclient.NewForConfigOrDie(config).Pods("own")
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a"}}}}
	g.Expect(pods.Create(t.Context(), pod, metav1.CreateOptions{})).Error().To(Succeed())
	g.Expect(arrived).To(Receive())

	pod.Spec.HostPID = true
	_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	g.Expect(err).To(MatchError(ContainSubstring("host namespaces")))
	g.Expect(arrived).NotTo(Receive())
}

// noted returns what Creating is told of a request.
func noted(t *testing.T, rules guard.Rules, r request) (notes []string) {
	t.Helper()
	rules.Creating = func(resource schema.GroupVersionResource, namespace, name string) error {
		notes = append(notes, resource.GroupResource().String()+" "+namespace+"/"+name)
		return nil
	}
	expectUnder(t, rules, "", r)
	return notes
}

func TestWhatWouldOutliveTheRunsNamespacesIsNoted(t *testing.T) {
	g := NewWithT(t)
	post := func(path string) request { return request{line: "POST " + path, body: "{" + labelled + "}"} }
	g.Expect(noted(t, permissive(), post(clusterRoles))).To(ConsistOf("clusterroles.rbac.authorization.k8s.io /x"))
	g.Expect(noted(t, shared(), post(ownDeployments))).To(ConsistOf("deployments.apps own/x"))
	namespace := request{line: "POST /api/v1/namespaces", body: `{"metadata": {"name": "own"}}`}
	g.Expect(noted(t, plain(), namespace)).To(ConsistOf("namespaces /own"))

	g.Expect(noted(t, plain(), post(ownPods))).To(BeEmpty())
	g.Expect(noted(t, shared(), post(ownPods+"?dryRun=All"))).To(BeEmpty())
	g.Expect(noted(t, shared(), post(ownPods+"/x/exec"))).To(BeEmpty())
	g.Expect(noted(t, shared(), request{line: "POST " + shopPods, refusal: "outside"})).To(BeEmpty())
}

func TestWhatCannotBeNotedIsNotSent(t *testing.T) {
	rules := shared()
	rules.Creating = func(schema.GroupVersionResource, string, string) error { return errors.New("the disk is full") }
	expect(t, rules, request{line: "POST " + ownPods, body: "{}", refusal: "the disk is full"})
}
