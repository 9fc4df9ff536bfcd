package apiservers_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/kube/apiservers"
)

type serverKey struct{}

// Most load balancers pick a server for each connection, and not for each request.
func TestAServerThatTheUsualConnectionNeverReachesIsAsked(t *testing.T) {
	g := NewWithT(t)
	var connections atomic.Int32
	var caughtUp atomic.Bool
	balancer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Context().Value(serverKey{}) == int32(0) && !caughtUp.Load() {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	balancer.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, serverKey{}, connections.Add(1)%20) // more servers than requests at once
	}
	balancer.EnableHTTP2, balancer.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	balancer.StartTLS()
	defer balancer.Close()
	config := &rest.Config{Host: balancer.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	client := kubernetes.NewForConfigOrDie(config)
	question := func(ctx context.Context, client kubernetes.Interface) error {
		return client.CoreV1().RESTClient().Get().Do(ctx).Error()
	}

	g.Expect(apiservers.One(client).Ask(t.Context(), question)).To(Succeed())
	g.Expect(connections.Load()).To(BeEquivalentTo(1))

	servers, err := apiservers.Behind(client, config)
	g.Expect(err).To(Succeed())
	g.Expect(servers.Ask(t.Context(), question)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	caughtUp.Store(true)
	g.Expect(servers.Ask(t.Context(), question)).To(Succeed())
}
