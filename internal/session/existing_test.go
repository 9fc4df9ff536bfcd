package session

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/kube/placement"
)

const runID = "0a1b2c3d"

// guarded returns a way to send requests under the terms, and the requests that got through.
func guarded(t *testing.T, terms Existing) (s Session, send func(line, body string) error, arrived *[]string) {
	t.Helper()
	arrived = new([]string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*arrived = append(*arrived, string(body))
		fmt.Fprint(w, "{}")
	}))
	t.Cleanup(server.Close)
	g, dir := NewWithT(t), t.TempDir()
	terms.Kubeconfig = filepath.Join(dir, "config")
	g.Expect(os.WriteFile(terms.Kubeconfig, fmt.Appendf(nil,
		`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], `+
			`clusters: [{name: c, cluster: {server: "%s/k8s/clusters/one"}}]}`, server.URL), 0o600)).To(Succeed())
	s = Session{RunID: runID, Existing: &terms, Dir: dir}
	config, err := s.Config()
	g.Expect(err).To(Succeed())
	client, err := rest.HTTPClientFor(config)
	g.Expect(err).To(Succeed())
	return s, func(line, body string) error {
		method, path, _ := strings.Cut(strings.ReplaceAll(line, "OWN", "hx-a-"+runID+"-ffffffff"), " ")
		request, err := http.NewRequestWithContext(t.Context(), method, config.Host+path, strings.NewReader(body))
		g.Expect(err).To(Succeed())
		response, err := client.Do(request)
		if err == nil {
			response.Body.Close()
		}
		return err
	}, arrived
}

func TestTheGuardHoldsWhateverAClaimDoes(t *testing.T) {
	const (
		labelled   = `{"metadata": {"name": "x", "labels": {"haruspex.dev/run": "` + runID + `"}}`
		privileged = `{"containers": [{"name": "a", "securityContext": {"privileged": true}}]}`
		bindings   = "POST /apis/admissionregistration.k8s.io/v1/mutatingadmissionpolicybindings"
		webhooks   = "POST /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
		scoped     = `{"namespaceSelector": {"matchExpressions": [{"key": "haruspex.dev/run", "operator": "In", ` +
			`"values": ["` + runID + `"]}]}}`
	)
	plain := Existing{}
	intrusive := Existing{Intrusive: true}
	shared := Existing{Namespace: "team"}
	readOnly := Existing{ReadOnly: true}
	for _, c := range []struct {
		terms               Existing
		line, body, refusal string
	}{
		{plain, "GET /api/v1/namespaces/kube-system/pods", "", ""},
		{plain, "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "{}", ""},
		{plain, "POST /api/v1/namespaces/OWN/pods", `{"spec": {"containers": [{"name": "a"}]}}`, ""},
		{plain, "POST /api/v1/namespaces", `{"metadata": {"name": "haruspex-` + runID + `"}}`, ""},
		{plain, "DELETE /api/v1/namespaces/OWN", "", ""},
		{plain, "GET /api/v1/namespaces/OWN/pods/a/exec", "", ""},
		{plain, "GET /api/v1/namespaces/shop/pods/a/exec", "", "outside"},
		{plain, "POST /api/v1/namespaces/OWN/pods", `{"spec": ` + privileged + `}`, "privileged"},
		{plain, "POST /api/v1/namespaces/OWN/pods?dryRun=All", `{"spec": {"hostPID": true, "containers": []}}`,
			"host namespaces"},
		{plain, "POST /apis/x.io/v1/namespaces/OWN/things", `{"spec": {"a": [{"b": ` + privileged + `}]}}`, "privileged"},
		{plain, "PATCH /apis/apps/v1/namespaces/OWN/deployments/a",
			"spec: {template: {spec: {containers: [], volumes: [{name: v, hostPath: {path: /}}]}}}", "hostPath"},
		{plain, "POST /apis/rbac.authorization.k8s.io/v1/clusterroles", labelled + "}", "--allow intrusive"},
		{plain, "PATCH /api/v1/nodes/a", "{}", "--allow intrusive"},
		{plain, "DELETE /api/v1/namespaces/hx-a-99999999-ffffffff", "", "not the run's"},
		{intrusive, "POST /api/v1/namespaces/OWN/pods", `{"spec": ` + privileged + `}`, ""},
		{intrusive, "POST /apis/rbac.authorization.k8s.io/v1/clusterroles", labelled + "}", ""},
		{intrusive, "POST /apis/rbac.authorization.k8s.io/v1/clusterroles", "{}", "run's label"},
		{intrusive, "DELETE /api/v1/namespaces/shop/pods/a", "", "outside"},
		{intrusive, "DELETE /api/v1/namespaces/shop", "", "not the run's"},
		{intrusive, "DELETE /api/v1/namespaces", "", "not the run's"},
		{intrusive, bindings, labelled + `, "spec": {"matchResources": ` + scoped + `}}`, ""},
		{intrusive, bindings, labelled + "}", "would match"},
		{intrusive, webhooks, labelled + `, "webhooks": [` + scoped + `, {"namespaceSelector": {}}]}`, "would match"},
		{intrusive, "POST /apis/chaos-mesh.org/v1alpha1/namespaces/OWN/podchaos", "{}", "--allow disruptive"},
		{Existing{Disruptive: true}, "POST /apis/chaos-mesh.org/v1alpha1/namespaces/OWN/podchaos", "{}", ""},
		{shared, "POST /api/v1/namespaces/team/pods", "{}", ""},
		{shared, "POST /api/v1/namespaces/OWN/pods", "{}", "outside"},
		{shared, "DELETE /api/v1/namespaces/team", "", "not the run's"},
		{readOnly, "POST /api/v1/namespaces/shop/pods?dryRun=All", "{}", ""},
		{readOnly, "POST /api/v1/namespaces/OWN/pods", "{}", "dry runs only"},
		{readOnly, "POST /api/v1/namespaces/shop/pods/a/exec?dryRun=All", "", "dry runs only"},
	} {
		_, send, arrived := guarded(t, c.terms)
		g, err := NewWithT(t), send(c.line, c.body)
		if c.refusal == "" {
			g.Expect(*arrived).To(Equal([]string{c.body}), "%s: %v", c.line, err)
			continue
		}
		g.Expect(err).To(MatchError(ContainSubstring(c.refusal)), c.line)
		g.Expect(*arrived).To(BeEmpty(), c.line)
	}
}

func TestOnlyWhatWasMadeIsSweptOrReported(t *testing.T) {
	g := NewWithT(t)
	s, send, _ := guarded(t, Existing{Namespace: "team"})
	g.Expect(send("POST /apis/batch/v1/namespaces/team/jobs", `{"metadata": {"name": "job-1"}}`)).To(Succeed())
	g.Expect(send("POST /api/v1/namespaces/team/secrets?dryRun=All", "{}")).To(Succeed())
	g.Expect(s.places(nil)).To(ConsistOf(made{
		Resource:  schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"},
		Namespace: "team",
	}))
	g.Expect([]string{"job-1", "job-1-abcde"}).To(HaveEach(Satisfy(s.Made())))
	g.Expect([]string{"job-10", "web"}).NotTo(ContainElement(Satisfy(s.Made())))
}

func TestAPodOnTheUsersClusterToleratesOnlyWhatTheUserNames(t *testing.T) {
	g := NewWithT(t)
	where, err := placement.Parse("", []string{"gpu"})
	g.Expect(err).To(Succeed())
	strict := &Existing{Admission: Admission{RefusesRoot: "yes", WantsLimits: "yes"}}
	s := Session{Nodes: Nodes{Placement: where}, Existing: strict}
	spec := s.ProbePod("team", pod.OnNode("a"), pod.Delayed(time.Second)).Spec
	g.Expect(spec.Tolerations).To(Equal(where.Tolerations))
	g.Expect(append(spec.InitContainers, spec.Containers...)).To(HaveEach(And(
		HaveField("SecurityContext.RunAsNonRoot", HaveValue(BeTrue())),
		HaveField("Resources.Limits", HaveLen(2)),
	)))
}
