package userns

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/check"
)

// fakeCluster answers discovery and lists. It is a check.Clusters.
type fakeCluster struct {
	t         *testing.T
	documents []string
	// failures has a status for a path, or for the last element of one.
	failures map[string]int
}

// customResources are by group. Each has the version v1.
var customResources = map[string]metav1.APIResource{
	"agents.x-k8s.io":       {Name: "sandboxes", Kind: "Sandbox"},
	"example.com":           {Name: "stacks", Kind: "Stack"},
	"monitoring.coreos.com": {Name: "prometheuses", Kind: "Prometheus"},
	"cert-manager.io":       {Name: "certificates", Kind: "Certificate"},
}

func (f fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource := path.Base(r.URL.Path)
	if r.Method != http.MethodGet || slices.Contains([]string{"secrets", "configmaps", "certificates"}, resource) {
		f.t.Errorf("the audit sent %s %s", r.Method, r.URL.Path)
	}
	w.Header().Set("Content-Type", "application/json")
	if code := max(f.failures[r.URL.Path], f.failures[resource]); code != 0 {
		w.WriteHeader(code)
		return
	}
	_ = json.NewEncoder(w).Encode(f.answer(r.URL.Path))
}

func (f fakeCluster) answer(url string) any {
	var groups metav1.APIGroupList
	for group, resource := range customResources {
		version := metav1.GroupVersionForDiscovery{GroupVersion: group + "/v1", Version: "v1"}
		groups.Groups = append(groups.Groups,
			metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version})
		if url == "/apis/"+version.GroupVersion {
			resource.Namespaced, resource.Verbs = true, []string{"create", "list"}
			return metav1.APIResourceList{GroupVersion: version.GroupVersion, APIResources: []metav1.APIResource{resource}}
		}
	}
	if url == "/apis" {
		return groups
	}
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for _, document := range f.documents {
		var item unstructured.Unstructured
		NewWithT(f.t).Expect(yaml.Unmarshal([]byte(document), &item)).To(Succeed())
		kind, resource := strings.ToLower(item.GetKind()), path.Base(url)
		isInScope := !strings.Contains(url, "/namespaces/") || strings.Contains(url, "/"+item.GetNamespace()+"/")
		if isInScope && (resource == kind+"s" || resource == kind+"es") {
			list.Items = append(list.Items, item)
		}
	}
	if url == "/api/v1/pods" { // a typed client asks for it too
		list.SetKind("PodList")
	}
	return list
}

func (f fakeCluster) Target() (*check.Cluster, error) {
	server := httptest.NewServer(f)
	f.t.Cleanup(server.Close)
	return check.NewCluster(&rest.Config{Host: server.URL, QPS: -1})
}

func (f fakeCluster) Source() (*check.Cluster, error) { return f.Target() }

func (f fakeCluster) audit(c Check) (*experiment, error) {
	c.AllNamespaces, c.IDsPerPod = len(c.FromNamespaces) == 0, defaultIDs
	return c.loadFromCluster(f.t.Context(), f)
}

func (f fakeCluster) audited(c Check) []assessment {
	f.t.Helper()
	e, err := f.audit(c)
	NewWithT(f.t).Expect(err).To(Succeed())
	return append(e.assessed(), e.unread...)
}

const sandbox = "agents.x-k8s.io/v1 Sandbox"

func TestAnAuditOfAllNamespaces(t *testing.T) {
	g := NewWithT(t)
	e, err := fakeCluster{t: t, documents: []string{
		object(sandbox, "lab/agent", "", "{podTemplate: {spec: "+badSpec+"}}"),
		object("v1 Pod", "lab/agent-pod", "Sandbox agent", badSpec),
		object(sandbox, "lab/empty", "", "{}"),
		object("apps/v1 Deployment", "web", "", templateOf(goodSpec)),
		object("apps/v1 ReplicaSet", "web-1", "Deployment web", templateOf(goodSpec)),
		object("v1 Pod", "web-1-a", "ReplicaSet web-1", goodSpec),
		object("v1 Pod", "helper", "Deployment web", badSpec),
		object("v1 Pod", "executor", "Pod web-1-a", badSpec),
		object("example.com/v1 Stack", "idle", "", "{}"),
		object("example.com/v1 Stack", "watch/stack", "", "{}"),
		object("monitoring.coreos.com/v1 Prometheus", "watch/paused", "Stack stack", "{}"),
	}}.audit(Check{})
	g.Expect(err).To(Succeed())
	g.Expect(briefs(e.assessed())).To(Equal([]string{
		"Sandbox lab/agent: " + highID, "Sandbox lab/empty: not judged",
		"Deployment shop/web:", "Pod shop/helper: " + highID, "Pod shop/executor: " + highID,
		"Stack watch/stack: not judged Prometheus paused",
	}))
	var out page
	e.printAll(&out, e.assessed())
	g.Expect(out.String()).To(HaveSuffix(`
NAMESPACE  WORKLOADS  FITS  REVIEW  EXCUSED  INCOMPLETE  BLOCKED
lab        2          0     0       0        1           1
shop       3          1     0       0        0           2
watch      1          0     0       0        1           0
(total)    6          1     0       0        2           3

FINDING     CAUSE               NAMESPACE  WORKLOADS
breaks      id above the range  lab        1
breaks      id above the range  shop       2
not judged  no pod template     lab        1
not judged  no pod template     watch      1

`))
}

func TestWhatCannotBeListedIsNamedAndCanBeExcused(t *testing.T) {
	g := NewWithT(t)
	cluster := fakeCluster{t, []string{object("v1 Pod", "p", "Sandbox agent", goodSpec)}, map[string]int{
		"sandboxes": http.StatusForbidden, "cronjobs": http.StatusForbidden, "stacks": http.StatusInternalServerError,
		"/apis/monitoring.coreos.com/v1": http.StatusServiceUnavailable,
	}}
	all := cluster.audited(Check{})
	g.Expect(briefs(all)).To(Equal([]string{
		"Sandbox shop/agent:", "all namespaces: not judged; not judged", "API monitoring.coreos.com: not judged",
	}))
	g.Expect(all[1].Findings[0].Why).To(Equal("the API server answers 500 for stacks.example.com"))
	g.Expect(all[1].Findings[1].Excusable).To(Equal("--excuse-kind Sandbox.agents.x-k8s.io,CronJob.batch"))

	g.Expect(briefs(cluster.audited(Check{
		ExcusedKinds: []string{"Sandbox.agents.x-k8s.io", "stack"}, Excuses: []string{"api-group=monitoring.coreos.com"},
	}))).To(ContainElements("all namespaces: not judged; excused; excused", "API monitoring.coreos.com: excused"))

	cluster.failures = map[string]int{"cronjobs": http.StatusInternalServerError}
	g.Expect(cluster.audit(Check{})).Error().To(MatchError(ContainSubstring("listing cronjobs.batch")))
}

func TestAUserWithRightsInSomeNamespaces(t *testing.T) {
	g := NewWithT(t)
	cluster := fakeCluster{t, []string{
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: vault}}",
		object("v1 Pod", "p", "", `{containers: [{name: c, volumeMounts: [{name: v}]}],
  volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}`),
		object("v1 PersistentVolumeClaim", "data", "", "{volumeName: a}"),
	}, map[string]int{
		"/api/v1/pods": http.StatusForbidden, "/api/v1/namespaces/vault/pods": http.StatusForbidden,
		"persistentvolumes": http.StatusForbidden,
	}}
	all := cluster.audited(Check{})
	g.Expect(briefs(all)).To(Equal([]string{"Pod shop/p: unknown volume v", "Namespace vault: not judged"}))
	g.Expect(all[0].Findings[0].Why).To(ContainSubstring("may not list the PersistentVolume"))
	g.Expect(cluster.audit(Check{FromNamespaces: []string{"vault"}})).Error().
		To(MatchError(ContainSubstring("may not list pods")), "a 403 is not an empty namespace")

	cluster.failures["namespaces"] = http.StatusForbidden
	g.Expect(cluster.audit(Check{})).Error().To(MatchError(ContainSubstring("name yours with --from-namespace")))
}
