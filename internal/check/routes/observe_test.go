package routes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/exit"
)

// fakeRun has a mock API server that serves only Ingresses. Its other methods panic.
type fakeRun struct {
	check.Run
	url      string
	lockErr  error
	requests atomic.Int32
}

func newFakeRun(t *testing.T) *fakeRun {
	t.Helper()
	answers := map[string]string{
		"GET /api": `{"versions": []}`,
		"GET /apis": `{"groups": [{"name": "networking.k8s.io",
			"versions": [{"groupVersion": "networking.k8s.io/v1", "version": "v1"}]}]}`,
		"GET /apis/networking.k8s.io/v1": `{"groupVersion": "networking.k8s.io/v1",
			"resources": [{"name": "ingresses", "kind": "Ingress", "namespaced": true}]}`,
		"POST /apis/networking.k8s.io/v1/namespaces/default/ingresses": `{"apiVersion": "v1", "kind": "Ingress"}`,
	}
	run := &fakeRun{}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		run.requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answers[r.Method+" "+r.URL.Path])
	}))
	t.Cleanup(api.Close)
	run.url = api.URL
	return run
}

func (*fakeRun) AddOnError(need.Need) error { return nil }

func (r *fakeRun) Lock(context.Context) (func(), error) { return func() {}, r.lockErr }

func (r *fakeRun) Cluster() (*check.Cluster, error) {
	return check.NewCluster(&rest.Config{Host: r.url})
}

func TestNothingIsSentWithoutTheClustersLock(t *testing.T) {
	g, run := NewWithT(t), newFakeRun(t)
	e, err := load(t, replacing("", ""))
	g.Expect(err).To(Succeed())

	run.lockErr = errors.New("no lock")
	g.Expect(e.Observe(t.Context(), run)).To(MatchError(run.lockErr))
	g.Expect(run.requests.Load()).To(BeZero())
}

func TestAVersionThatIsNotServedIsInvalidInput(t *testing.T) {
	g, run := NewWithT(t), newFakeRun(t)
	e, err := load(t, replacing("", ""))
	g.Expect(err).To(Succeed())

	g.Expect(e.Observe(t.Context(), run)).To(And(
		MatchError(ContainSubstring("the Gateway API v1.5 has no gateway.networking.k8s.io/v1")),
		HaveField("Status", exit.Usage),
	))
	g.Expect(run.requests.Load()).NotTo(BeZero())
}
