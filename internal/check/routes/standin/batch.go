package standin

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// batch creates objects several at a time, since a plan may have hundreds. They go when their namespaces do.
type batch struct {
	lab   *lab.Lab
	yard  *routes.Yard
	group errgroup.Group
}

func newBatch(l *lab.Lab, yard *routes.Yard) *batch {
	b := &batch{lab: l, yard: yard}
	b.group.SetLimit(16)
	return b
}

func create[T metav1.Object](ctx context.Context, b *batch, resource lab.Resource[T], object T) {
	b.lab.Label(object)
	b.group.Go(func() error {
		_, err := resource.Create(ctx, object, metav1.CreateOptions{})
		return err
	})
}

func (b *batch) service(ctx context.Context, namespace, name string, ports ...routes.Port) {
	service, endpoints := b.yard.ServiceSpec(ctx, name, ports...)
	service.Spec.ClusterIP = corev1.ClusterIPNone // Traefik goes straight to the endpoints
	create(ctx, b, b.lab.Client.CoreV1().Services(namespace), service)
	create(ctx, b, b.lab.Client.DiscoveryV1().EndpointSlices(namespace), endpoints)
}

func (b *batch) wait() { lab.Check(b.group.Wait(), "creating the routes' objects") }
