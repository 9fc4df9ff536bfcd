package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/timescale"
)

const pollEvery = 250 * time.Millisecond

func poll(ctx context.Context, done func() (bool, error)) error {
	ticker := time.NewTicker(timescale.Stretch(pollEvery))
	defer ticker.Stop()
	for {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
	}
}

func (c *Cluster) onEachNode(ctx context.Context, do func(ctx context.Context, node string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range c.Nodes {
		group.Go(func() error { return do(ctx, node) })
	}
	return group.Wait()
}

func (c *Cluster) waitUntilReady(ctx context.Context) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	var obstacle error
	if err := poll(ctx, func() (bool, error) {
		if found := unready(ctx, client); ctx.Err() == nil {
			obstacle = found
			return found == nil, nil
		}
		return false, nil
	}); err != nil {
		return fmt.Errorf("%w: %w", err, obstacle)
	}
	return nil
}

// unready returns the first thing that keeps the cluster from being used.
func unready(ctx context.Context, client kubernetes.Interface) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if slices.ContainsFunc(node.Spec.Taints,
			func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady }) {
			return fmt.Errorf("the node %s is not ready", node.Name)
		}
	}
	dns, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err == nil && dns.Status.ReadyReplicas == 0 {
		return fmt.Errorf("none of CoreDNS's %d pods is ready", dns.Status.Replicas)
	}
	return err
}
