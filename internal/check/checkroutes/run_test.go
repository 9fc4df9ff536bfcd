package checkroutes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
	"github.com/haruspex/haruspex/internal/target/provision"
)

func TestNothingIsSentWithoutTheClustersLock(t *testing.T) {
	g := NewWithT(t)
	c, err := load(t, replacing("", ""))
	g.Expect(err).To(Succeed())
	var requests atomic.Int32
	api := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer api.Close()

	// A zero Cluster keeps its files in the working directory.
	t.Chdir(t.TempDir())
	site := &provision.Site{Cluster: &cluster.Cluster{}}
	kubeconfig := fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, api.URL)
	g.Expect(os.WriteFile(site.Cluster.Kubeconfig(), kubeconfig, 0o600)).To(Succeed())
	g.Expect(os.Symlink("absent/lock", "lock")).To(Succeed())

	g.Expect(c.Experiment(nil)(t.Context(), nil, site, session.Session{})).To(MatchError(os.ErrNotExist))
	g.Expect(requests.Load()).To(BeZero())

	g.Expect(c.dryRun(t.Context(), site)).NotTo(Succeed(), "the server's answer is empty")
	g.Expect(requests.Load()).NotTo(BeZero(), "a dry run would have been counted")
}
