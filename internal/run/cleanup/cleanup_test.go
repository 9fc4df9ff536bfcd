package cleanup_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/run/cleanup"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const runID = "0a1b2c3d"

// enter starts a ledger of the test's own, with one run that is alive.
func enter(t *testing.T, record ledger.Record) *ledger.Run {
	t.Helper()
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
	t.Setenv("HARUSPEX_RUN", "") // Open sets it, and this restores it
	t.Setenv("PATH", "")         // no container engine is within reach
	entry, err := ledger.Open(runID, record)
	NewWithT(t).Expect(err).To(Succeed())
	t.Cleanup(entry.Leave)
	return entry
}

func clean(t *testing.T, dryRun bool) (printed string, err error) {
	t.Helper()
	var out strings.Builder
	display := progress.New(&out)
	err = cleanup.Run(t.Context(), display, dryRun)
	display.Close()
	return out.String(), err
}

// cluster is a mock API server with room for one pod, in a namespace of the user's.
type cluster struct{ hasPod, forbids atomic.Bool }

func (c *cluster) handler(t *testing.T) http.HandlerFunc {
	t.Helper()
	const pods = "/api/v1/namespaces/team/pods"
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		request := strings.TrimSpace(r.Method + " " + r.URL.Path + " " + r.URL.Query().Get("labelSelector"))
		if c.forbids.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		switch request {
		case "POST " + pods, "DELETE " + pods + "/probe":
			c.hasPod.Store(r.Method == http.MethodPost)
			fmt.Fprint(w, "{}")
		case "GET " + pods + " " + session.RunLabel + "=" + runID:
			items := ""
			if c.hasPod.Load() {
				items = `{"metadata": {"name": "probe"}}`
			}
			fmt.Fprintf(w, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": [%s]}`, items)
		default:
			t.Errorf("a request that is not about the run's own pod: %s", request)
			w.WriteHeader(http.StatusForbidden)
		}
	}
}

// runWithPod returns a live run that has made a pod on the user's cluster.
func runWithPod(t *testing.T) (*ledger.Run, *cluster) {
	t.Helper()
	terms, c := serve(t)
	entry := enter(t, ledger.Record{Existing: terms, Sessions: []string{runID}})
	createPod(t, entry, terms)
	return entry, c
}

func serve(t *testing.T) (*session.Existing, *cluster) {
	t.Helper()
	c := &cluster{}
	server := httptest.NewServer(c.handler(t))
	t.Cleanup(server.Close)
	const config = `{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`
	terms := &session.Existing{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), Namespace: "team"}
	NewWithT(t).Expect(os.WriteFile(terms.Kubeconfig, fmt.Appendf(nil, config, server.URL), 0o600)).To(Succeed())
	return terms, c
}

func createPod(t *testing.T, entry *ledger.Run, terms *session.Existing) {
	t.Helper()
	g := NewWithT(t)
	client, err := session.Session{RunID: runID, Existing: terms, Dir: entry.Dir}.Client()
	g.Expect(err).To(Succeed())
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
	g.Expect(client.CoreV1().Pods("team").Create(t.Context(), pod, metav1.CreateOptions{})).Error().To(Succeed())
}

func TestThePeerIsCleanedUpEvenIfTheFirstClusterCannotBe(t *testing.T) {
	g := NewWithT(t)
	terms, first := serve(t)
	peerTerms, peer := serve(t)
	peerTerms.IsPeer = true
	entry := enter(t, ledger.Record{Existing: terms, Peer: peerTerms, Sessions: []string{runID}})
	createPod(t, entry, terms)
	createPod(t, entry, peerTerms)
	entry.Leave()
	first.forbids.Store(true)
	printed, err := clean(t, false)
	g.Expect(err).To(HaveOccurred())
	g.Expect(printed).To(MatchRegexp(`removed +pods/probe on the peer cluster`))
	g.Expect(peer.hasPod.Load()).To(BeFalse())
	g.Expect(entry.Dir).To(BeADirectory())
}

func TestAPeerOnWhichNothingWasMadeIsNotAsked(t *testing.T) {
	terms, _ := serve(t)
	peerTerms := &session.Existing{Kubeconfig: filepath.Join(t.TempDir(), "absent"), IsPeer: true}
	entry := enter(t, ledger.Record{Existing: terms, Peer: peerTerms, Sessions: []string{runID}})
	createPod(t, entry, terms)
	entry.Leave()
	NewWithT(t).Expect(clean(t, false)).To(MatchRegexp(`removed +pods/probe\n`))
}

func TestARunIsCleanedUpOnlyOnceItIsDeadAndNotByADryRun(t *testing.T) {
	g := NewWithT(t)
	entry, c := runWithPod(t)
	g.Expect(clean(t, false)).To(ContainSubstring("No dead run"))
	entry.Leave()
	g.Expect(clean(t, true)).To(MatchRegexp(`would remove +pods/probe`))
	g.Expect(c.hasPod.Load()).To(BeTrue())

	g.Expect(clean(t, false)).To(MatchRegexp(`removed +pods/probe`))
	g.Expect(c.hasPod.Load()).To(BeFalse())
	g.Expect(entry.Dir).NotTo(BeADirectory())
}

func TestARunThatCannotBeCleanedUpStaysForNextTime(t *testing.T) {
	g := NewWithT(t)
	entry, c := runWithPod(t)
	entry.Leave()
	c.forbids.Store(true)
	printed, err := clean(t, false)
	g.Expect(err).To(MatchError(ContainSubstring("the run " + runID)))
	g.Expect(printed).NotTo(ContainSubstring("removed"))

	c.forbids.Store(false)
	g.Expect(clean(t, false)).To(MatchRegexp(`removed +pods/probe`))
}

func TestAReportFolderGoesOnlyIfItIsEmpty(t *testing.T) {
	g := NewWithT(t)
	for _, file := range []string{run.JournalFile, "notes.txt"} {
		out := t.TempDir()
		g.Expect(os.WriteFile(filepath.Join(out, file), nil, 0o600)).To(Succeed())
		enter(t, ledger.Record{Out: out}).Leave()
		g.Expect(clean(t, false)).To(ContainSubstring(runID))
		g.Expect(filepath.Join(out, file)).To(BeARegularFile())
	}
	empty := t.TempDir()
	enter(t, ledger.Record{Out: empty}).Leave()
	g.Expect(clean(t, true)).To(ContainSubstring(runID))
	g.Expect(empty).To(BeADirectory())
	g.Expect(clean(t, false)).To(ContainSubstring(runID))
	g.Expect(empty).NotTo(BeADirectory())
}

func TestARunWhoseClusterHasGoneIsForgotten(t *testing.T) {
	g, entry := NewWithT(t), enter(t, ledger.Record{Cluster: "gone", Creates: true})
	entry.Leave()
	g.Expect(clean(t, false)).NotTo(ContainSubstring("removed"))
	g.Expect(entry.Dir).NotTo(BeADirectory())
}

func TestTheFilesOfADeadRunsAPIServerAreRemoved(t *testing.T) {
	g, entry := NewWithT(t), enter(t, ledger.Record{APIServer: true})
	data := filepath.Join(entry.Dir, "apiserver")
	g.Expect(os.Mkdir(data, 0o700)).To(Succeed())
	entry.Leave()
	g.Expect(clean(t, true)).To(MatchRegexp("would remove +the files of its API server"))
	g.Expect(data).To(BeADirectory())
	g.Expect(clean(t, false)).To(MatchRegexp("removed +the files of its API server"))
	g.Expect(entry.Dir).NotTo(BeADirectory())
}
