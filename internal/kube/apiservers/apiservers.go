// Package apiservers puts a question to each of the API servers behind one address. Every server learns of a new
// policy, webhook or role from a watch of its own, so one that has it says nothing of the others.
package apiservers

import (
	"context"
	"net/http"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	// No answer names its server, so the load balancer is sampled.
	// If it picks at random among five, this many requests miss a given one about once in a million times.
	samples = 60
	atOnce  = 6
)

// Servers are those that a client's requests can reach.
type Servers struct {
	usual kubernetes.Interface
	// redialling is nil if there is known to be only one server.
	redialling kubernetes.Interface
}

// One is a cluster with a single API server.
func One(client kubernetes.Interface) Servers { return Servers{usual: client} }

// Behind is a cluster with any number of them. config is that of client.
func Behind(client kubernetes.Interface, config *rest.Config) (Servers, error) {
	config = rest.CopyConfig(config)
	config.RateLimiter = client.CoreV1().RESTClient().GetRateLimiter()
	config.NextProtos = []string{"http/1.1"} // HTTP/2 would share one connection, and so one server
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return hangingUp{next} })
	redialling, err := kubernetes.NewForConfig(config)
	return Servers{client, redialling}, err
}

type hangingUp struct{ next http.RoundTripper }

func (h hangingUp) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Close = true
	return h.next.RoundTrip(r)
}

// Ask returns the first error that question has with any server. It calls question from several goroutines.
func (s Servers) Ask(ctx context.Context, question func(context.Context, kubernetes.Interface) error) error {
	if err := question(ctx, s.usual); err != nil || s.redialling == nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for range samples {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return question(ctx, s.redialling)
		})
	}
	return group.Wait()
}
