package guard_test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/kube/guard"
)

// The run owns the namespace "own", and "shop" is somebody else's.
const (
	ownPods        = "/api/v1/namespaces/own/pods"
	shopPods       = "/api/v1/namespaces/shop/pods"
	ownDeployments = "/apis/apps/v1/namespaces/own/deployments"
	clusterRoles   = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
	admission      = "/apis/admissionregistration.k8s.io/v1/"

	labelled   = `"metadata": {"name": "x", "labels": {"run": "r1"}}`
	privileged = `{"containers": [{"name": "a", "securityContext": {"privileged": true}}]}`
)

func plain() guard.Rules {
	return guard.Rules{
		Owns: func(namespace string) bool { return namespace == "own" }, Label: "run", RunID: "r1",
		Creating: func(schema.GroupVersionResource, string, string) error { return nil },
	}
}

func permissive() guard.Rules {
	rules := plain()
	rules.Intrusive, rules.Disruptive = true, true
	return rules
}

func shared() guard.Rules {
	rules := plain()
	rules.Shared = true
	return rules
}

// request has a line such as "GET /version". refusal is a part of the guard's error, or "" if it must get through.
type request struct{ line, contentType, body, refusal string }

// serve returns guarded settings for a mock API server under prefix, and the requests that arrive there.
func serve(t *testing.T, rules guard.Rules, prefix string) (*rest.Config, <-chan request) {
	t.Helper()
	arrived := make(chan request, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the comparison
		line := r.Method + " " + strings.TrimPrefix(r.RequestURI, prefix)
		arrived <- request{line: line, contentType: r.Header.Get("Content-Type"), body: string(body)}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL + prefix}
	NewWithT(t).Expect(rules.Apply(config)).To(Succeed())
	return config, arrived
}

// expect checks that each request arrives unchanged or not at all, both directly and behind a gateway's path.
func expect(t *testing.T, rules guard.Rules, requests ...request) {
	t.Helper()
	for _, r := range requests {
		t.Run(r.line, func(t *testing.T) {
			expectUnder(t, rules, "", r)
			expectUnder(t, rules, "/k8s/clusters/one", r)
		})
	}
}

func expectUnder(t *testing.T, rules guard.Rules, prefix string, r request) {
	t.Helper()
	g := NewWithT(t)
	config, arrived := serve(t, rules, prefix)
	client, err := rest.HTTPClientFor(config)
	g.Expect(err).To(Succeed())
	method, path, _ := strings.Cut(r.line, " ")
	sent, err := http.NewRequestWithContext(t.Context(), method, config.Host+path, strings.NewReader(r.body))
	g.Expect(err).To(Succeed())
	r.contentType = cmp.Or(r.contentType, "application/json")
	sent.Header.Set("Content-Type", r.contentType)
	response, err := client.Do(sent)
	if err == nil {
		response.Body.Close()
	}
	if r.refusal == "" {
		g.Expect(err).To(Succeed(), r.body)
		g.Expect(arrived).To(Receive(Equal(r)))
		return
	}
	g.Expect(arrived).NotTo(Receive(), "it got through: %s", r.body)
	g.Expect(err).To(MatchError(ContainSubstring(r.refusal)), r.body)
}
