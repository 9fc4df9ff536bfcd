package existing_test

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
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/reports"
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

func providerFor(t *testing.T, known answers) *existing.Provider {
	t.Helper()
	t.Setenv("HARUSPEX_CACHE_DIR", t.TempDir())
	provider, err := existing.NewProvider(target.Options{Existing: target.ExistingOptions{Kubeconfig: serve(t, known)}})
	NewWithT(t).Expect(err).To(Succeed())
	return provider
}

func TestFirstContactDescribesTheClusterAndWritesNothing(t *testing.T) {
	g := NewWithT(t)
	cluster, err := providerFor(t, healthy()).Get(t.Context(), "", nil, nil)
	g.Expect(err).To(Succeed())
	described, environment := cluster.Describe([]string{"b"})
	g.Expect(described).To(And(HaveField("Cluster", "prod"), HaveField("Identity", "auditor"),
		HaveField("KubeSystemUID", "u1"), HaveField("Foreign.Nodes", 2)))
	g.Expect(environment.Kubernetes).To(Equal("v1.36.3"))
	g.Expect(environment.Nodes).To(ConsistOf(HaveField("Name", "b")), "only probed nodes are reported")
	g.Expect(cluster.RerunFlags()).To(ContainElements("--context", "prod"), "the current context may change")
}

func TestAUserWithFewRightsReachesTheClusterAndIsToldWhatIsMissing(t *testing.T) {
	g, known := NewWithT(t), healthy()
	known[listNodes], known[getSystem], known[accessReview] = http.StatusForbidden, http.StatusForbidden, "{}"
	cluster, err := providerFor(t, known).Get(t.Context(), "", nil, nil)
	g.Expect(err).To(Succeed())
	g.Expect(cluster.EligibleNodes()).Error().To(MatchError("this user may not list the nodes"))
	_, err = cluster.Prepare(t.Context(), nil, cluster.NewSession(1))
	g.Expect(err).To(MatchError(ContainSubstring("haruspex rbac")))
}

func TestAnOutageIsNotTakenForALackOfRights(t *testing.T) {
	for _, request := range []string{listNodes, getSystem, accessReview} {
		known := healthy()
		known[request] = http.StatusInternalServerError
		_, err := providerFor(t, known).Get(t.Context(), "", nil, nil)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("the cluster prod cannot be used")), request)
	}
}

func TestTheUsersClusterGetsNoAddOnAndIsAskedForOurSubstitute(t *testing.T) {
	g := NewWithT(t)
	prepare := func(notice any, needs ...need.Need) session.Supplies {
		known := healthy()
		known[getNotice] = notice
		cluster, err := providerFor(t, known).ConnectReadOnly(t.Context())
		g.Expect(err).To(Succeed())
		s, err := cluster.Prepare(t.Context(), needs, session.Session{})
		g.Expect(err).To(Succeed())
		_, environment := cluster.Describe(nil)
		g.Expect(environment.Adjustments).To(HaveLen(len(s.Supplies.Adjustments)))
		return s.Supplies
	}
	g.Expect(prepare(nil, need.KEDA)).To(BeZero())
	g.Expect(prepare(http.StatusNotFound, need.NetworkPolicies)).To(BeZero())
	g.Expect(prepare("{}", need.NetworkPolicies).Adjustments).To(ConsistOf(need.QueueStandIn))
	failures := prepare(http.StatusInternalServerError, need.NetworkPolicies).Failures
	g.Expect(failures).To(HaveKey(need.NetworkPolicies.AddOn))
}

func TestNoConsentIsAskedForAClaimThatDoesNotApply(t *testing.T) {
	g := NewWithT(t)
	skipWith := func(served any) *reports.Skip {
		known := healthy()
		known["GET /apis/cilium.io/v2"] = served
		cluster, err := providerFor(t, known).Get(t.Context(), "", nil, nil)
		g.Expect(err).To(Succeed())
		skip, _, err := cluster.Obstacle(t.Context(), []need.Need{need.NodeAccess, need.Cilium})
		g.Expect(err).To(Succeed())
		return skip
	}
	g.Expect(skipWith(http.StatusNotFound)).To(HaveField("Kind", reports.NotApplicable))
	g.Expect(skipWith(`{"resources": [{"name": "ciliumidentities"}]}`)).To(HaveField("Kind", reports.NotChecked))
}

func TestAnErrorLosesTheTokenAndKeepsItsExitStatus(t *testing.T) {
	g, provider := NewWithT(t), providerFor(t, nil)
	hidden := target.HideSecrets(provider, exit.With(exit.Usage, errors.New("rejected "+token)))
	g.Expect(hidden).To(MatchError(And(HavePrefix("rejected "), Not(ContainSubstring(token)))))
	g.Expect(hidden).To(HaveField("Status", exit.Usage))
	g.Expect(target.HideSecrets(provider, nil)).To(Succeed())
}
