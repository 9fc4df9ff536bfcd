package policy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	decoded := &unstructured.Unstructured{}
	NewWithT(t).Expect(yaml.Unmarshal([]byte(text), decoded)).To(Succeed())
	return decoded
}

func TestNormalisingKeepsWhatAPolicyCouldHaveSet(t *testing.T) {
	for _, test := range []struct{ admitted, want string }{
		{
			`{kind: Service, spec: {clusterIP: 10.96.0.0, ports: [{nodePort: 32769}, {nodePort: 30080}]}}`,
			`{kind: Service, spec: {ports: [{}, {nodePort: 30080}]}}`,
		},
		{`{kind: Service, spec: {clusterIP: 10.96.0.7}}`, `{kind: Service, spec: {clusterIP: 10.96.0.7}}`},
		{
			`{kind: Pod, spec: {volumes: [{name: own}, {name: kube-api-access-b7x2q}]}}`,
			`{kind: Pod, spec: {volumes: [{name: kube-api-access-xxxxx}, {name: own}]}}`,
		},
		{
			`{kind: Pod, spec: {tolerations: [{key: node.kubernetes.io/not-ready, tolerationSeconds: 300}, ` +
				`{key: node.kubernetes.io/unreachable, tolerationSeconds: 9}]}}`,
			`{kind: Pod, spec: {tolerations: [{key: node.kubernetes.io/unreachable, tolerationSeconds: 9}]}}`,
		},
	} {
		NewWithT(t).Expect(normalise(object(t, test.admitted), object(t, test.admitted), "")).
			To(Equal(object(t, test.want)))
	}
}

// oldCluster answers discovery for pods, gives every POST this status, and counts what else arrives.
func oldCluster(t *testing.T, status int, message string, writes *atomic.Int32) *server {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet {
			fmt.Fprint(w, map[string]string{
				"/api": `{"versions": ["v1"]}`, "/apis": `{}`,
				"/api/v1": `{"groupVersion": "v1", "resources": [{"name": "pods", "kind": "Pod", "namespaced": true}]}`,
			}[r.URL.Path])
			return
		}
		if r.URL.Query().Get("dryRun") == "" {
			writes.Add(1)
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": %q}`,
			status, message)
	}))
	t.Cleanup(api.Close)
	kubeconfig := filepath.Join(t.TempDir(), "config")
	NewWithT(t).Expect(os.WriteFile(kubeconfig, fmt.Appendf(nil,
		`{contexts: [{name: old, context: {cluster: old}}], clusters: [{name: old, cluster: {server: %q}}]}`, api.URL),
		0o600)).To(Succeed())
	old, err := connectOld(t.Context(), kubeconfig, "old")
	NewWithT(t).Expect(err).To(Succeed())
	return old
}

func TestTheOldClusterGetsOnlyDryRunsAndItsOwn403IsNoRefusal(t *testing.T) {
	g := NewWithT(t)
	var writes atomic.Int32
	pod := object(t, `{apiVersion: v1, kind: Pod, metadata: {name: web}}`)

	denying := oldCluster(t, http.StatusForbidden, `admission webhook "x" denied the request`, &writes)
	refused, err := denying.dryRun(t.Context(), creation(pod, ""))
	g.Expect(err).To(Succeed())
	g.Expect(refused.refusal).To(MatchError(ContainSubstring("denied the request")))

	closed := oldCluster(t, http.StatusForbidden, `pods is forbidden: User "me" cannot create resource`, &writes)
	g.Expect(closed.dryRun(t.Context(), creation(pod, ""))).Error().To(MatchError(ContainSubstring("cannot create")))

	pods := closed.Typed.CoreV1().Pods("default")
	_, err = pods.Create(t.Context(), &corev1.Pod{}, metav1.CreateOptions{})
	g.Expect(err).To(MatchError(ContainSubstring("dry runs only")))
	g.Expect(pods.Delete(t.Context(), "web", metav1.DeleteOptions{})).To(MatchError(ContainSubstring("dry runs only")))
	g.Expect(writes.Load()).To(BeZero())
}
