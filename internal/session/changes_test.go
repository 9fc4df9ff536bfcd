package session

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
)

const nodePath, webPath = "/api/v1/nodes/a", "/apis/apps/v1/namespaces/shop/deployments/web"

var web = disrupt.Workload{Kind: disrupt.Deployment, Namespace: "shop", Name: "web"}

// striking returns a guarded session on a mock API server, and that server's objects by their paths.
func striking(t *testing.T) (Session, map[string]string) {
	t.Helper()
	objects := map[string]string{
		nodePath: `{"apiVersion":"v1","kind":"Node","metadata":{"annotations":{}},"spec":{}}`,
		webPath:  `{"spec":{"replicas":3,"template":{"metadata":{"annotations":{}}}},"status":{"updatedReplicas":1}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimSuffix(r.URL.Path, "/scale")
		if patch, _ := io.ReadAll(r.Body); r.Method == http.MethodPatch {
			patched, _ := strategicpatch.StrategicMergePatch([]byte(objects[path]), patch, appsv1.Deployment{})
			objects[path] = string(patched)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, objects[path])
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "config")
	NewWithT(t).Expect(os.WriteFile(kubeconfig, fmt.Appendf(nil, `{current-context: c,
  contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, server.URL), 0o600)).
		To(Succeed())
	return Session{RunID: "r1", Dir: t.TempDir(), Existing: &Existing{
		Kubeconfig: kubeconfig, Namespace: "shop", Disruptive: true, Workloads: []disrupt.Workload{web},
	}}, objects
}

// abandon makes changes, as a run that is killed right afterwards does.
func abandon(t *testing.T, s Session, changes ...disrupt.Change) {
	t.Helper()
	client, err := s.Client()
	NewWithT(t).Expect(err).To(Succeed())
	for _, change := range changes {
		NewWithT(t).Expect(s.Change(t.Context(), client, change)).Error().To(Succeed())
	}
}

var everyChange = []disrupt.Change{
	{Cordon: &disrupt.Cordon{Node: "a", RunID: "r1"}},
	{Scale: &disrupt.Scale{Workload: web, From: 3, To: 2}},
	{Restart: &disrupt.Restart{Workload: web, To: "now"}},
}

func TestASweepUndoesWhatAKilledRunChanged(t *testing.T) {
	g := NewWithT(t)
	s, objects := striking(t)
	node, deployment := objects[nodePath], objects[webPath]
	abandon(t, s, everyChange...)
	g.Expect(s.Objects(t.Context())).To(HaveLen(3))
	g.Expect(s.SweepAndWait(t.Context())).To(Succeed())
	g.Expect(objects[nodePath]).To(MatchJSON(node))
	g.Expect(objects[webPath]).To(MatchJSON(deployment))
	g.Expect(os.ReadDir(s.Dir)).To(BeEmpty())
}

func TestASweepLeavesWhatOthersHaveDone(t *testing.T) {
	g := NewWithT(t)
	s, objects := striking(t)
	cordoned := strings.Replace(objects[nodePath], `"spec":{}`, `"spec":{"unschedulable":true}`, 1)
	objects[nodePath] = cordoned
	abandon(t, s, everyChange...)
	rescaleAndRollOut := strings.NewReplacer(`"replicas":2`, `"replicas":9`, `"updatedReplicas":1`, `"updatedReplicas":9`)
	rescaled := rescaleAndRollOut.Replace(objects[webPath])
	objects[webPath] = rescaled
	g.Expect(s.Objects(t.Context())).To(BeEmpty())
	g.Expect(s.Sweep(t.Context())).To(Succeed())
	g.Expect(objects).To(Equal(map[string]string{nodePath: cordoned, webPath: rescaled}))
}

// A later release must read what this one wrote.
func TestTheStoredFormOfAChange(t *testing.T) {
	const workload = `"workload": {"kind": "Deployment", "namespace": "shop", "name": "web"}`
	NewWithT(t).Expect(json.Marshal(everyChange)).To(MatchJSON(`[{"cordon": {"node": "a", "run": "r1"}},
		{"scale": {` + workload + `, "from": 3, "to": 2}}, {"restart": {` + workload + `, "to": "now"}}]`))
}
