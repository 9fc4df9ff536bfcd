package provision_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/target/provision"
)

const (
	token        = "s3cret-token-of-the-user"
	accessReview = "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
	listNodes    = "GET /api/v1/nodes"
	getSystem    = "GET /api/v1/namespaces/kube-system"
	getNotice    = "GET /api/v1/namespaces/kube-public/configmaps/haruspex-" + need.QueueStandIn
)

// answers are a mock API server's, by method and path. Each is a body, or the status of a failure.
type answers map[string]any

func healthy() answers {
	return answers{
		"POST /apis/authentication.k8s.io/v1/selfsubjectreviews": `{"status": {"userInfo": {"username": "auditor"}}}`,

		"GET /version":      `{"gitVersion": "v1.36.3"}`,
		accessReview:        `{"status": {"allowed": true}}`,
		getSystem:           `{"metadata": {"uid": "u1"}}`,
		listNodes:           `{"metadata": {"continue": "?more"}, "items": [{"metadata": {"name": "a"}}]}`,
		listNodes + "?more": `{"items": [{"metadata": {"name": "b"}}]}`,
	}
}

// serve returns the kubeconfig of a mock API server. A request that has no answer fails the test.
func serve(t *testing.T, known answers) string {
	t.Helper()
	// client-go reads a token only for a server that has TLS.
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch answer := known[r.Method+" "+r.URL.Path+r.URL.Query().Get("continue")].(type) {
		case string:
			fmt.Fprint(w, answer)
		case int:
			w.WriteHeader(answer)
		default:
			t.Errorf("unexpected request: %s %s", r.Method, r.URL)
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	const config = `{apiVersion: v1, kind: Config, current-context: prod, users: [{name: u, user: {token: %s}}],
  contexts: [{name: prod, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]}`
	path := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(path, fmt.Appendf(nil, config, token, server.URL), 0o600)).To(Succeed())
	return path
}

func planFor(t *testing.T, known answers) *provision.Plan {
	t.Helper()
	isolate(t)
	plan, err := provision.NewPlan(provision.Options{Foreign: foreign.Options{Kubeconfig: serve(t, known)}})
	NewWithT(t).Expect(err).To(Succeed())
	return plan
}

func TestFirstContactDescribesTheClusterAndWritesNothing(t *testing.T) {
	g := NewWithT(t)
	site, err := planFor(t, healthy()).Reach(t.Context())
	g.Expect(err).To(Succeed())
	g.Expect(site.Target).To(And(HaveField("Cluster", "prod"), HaveField("Identity", "auditor"),
		HaveField("KubeSystemUID", "u1"), HaveField("Foreign.Nodes", 2)))
	g.Expect(site.Environment().Kubernetes).To(Equal("v1.36.3"))
	g.Expect(site.Nodes([]string{"b"})).To(ConsistOf(HaveField("Name", "b")), "only probed nodes are reported")
}

func TestAUserWithFewRightsReachesTheClusterAndIsToldWhatIsMissing(t *testing.T) {
	g, known := NewWithT(t), healthy()
	known[listNodes], known[getSystem], known[accessReview] = http.StatusForbidden, http.StatusForbidden, "{}"
	plan := planFor(t, known)
	site, err := plan.Reach(t.Context())
	g.Expect(err).To(Succeed())
	g.Expect(site.EligibleNodes()).Error().To(MatchError("this user may not list the nodes"))
	err = site.Prepare(t.Context(), nil, &session.Session{Foreign: plan.Foreign})
	g.Expect(err).To(MatchError(ContainSubstring("haruspex rbac")))
}

func TestAnOutageIsNotTakenForALackOfRights(t *testing.T) {
	for _, request := range []string{listNodes, getSystem, accessReview} {
		known := healthy()
		known[request] = http.StatusInternalServerError
		_, err := planFor(t, known).Reach(t.Context())
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("the cluster prod cannot be used")), request)
	}
}

func TestTheUsersClusterGetsNoAddOnAndIsAskedForItsStandIn(t *testing.T) {
	g := NewWithT(t)
	supply := func(notice any, needs ...need.Need) (run session.Session) {
		known := healthy()
		known[getNotice] = notice
		site, err := planFor(t, known).Reach(t.Context())
		g.Expect(err).To(Succeed())
		g.Expect(site.Supply(t.Context(), needs, &run)()).To(Succeed())
		g.Expect(site.Environment().Adjustments).To(HaveLen(len(run.Adjustments)))
		return run
	}
	g.Expect(supply(nil, need.KEDA)).To(BeZero())
	g.Expect(supply(http.StatusNotFound, need.NetworkPolicies)).To(BeZero())
	g.Expect(supply("{}", need.NetworkPolicies).Adjustments).To(ConsistOf(need.QueueStandIn))
	failures := supply(http.StatusInternalServerError, need.NetworkPolicies).Failures
	g.Expect(failures).To(HaveKey(need.NetworkPolicies.AddOn))
}

func TestAnErrorLosesTheTokenAndKeepsItsExitStatus(t *testing.T) {
	g, plan := NewWithT(t), planFor(t, nil)
	hidden := plan.HideSecrets(exit.With(exit.Usage, errors.New("rejected "+token)))
	g.Expect(hidden).To(MatchError(And(HavePrefix("rejected "), Not(ContainSubstring(token)))))
	g.Expect(hidden).To(HaveField("Status", exit.Usage))
	g.Expect(plan.HideSecrets(nil)).To(Succeed())
}
