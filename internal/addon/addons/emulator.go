package addons

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// refuseRealGPUs keeps the emulator from taking over a resource name that a real plugin has.
func (i Installer) refuseRealGPUs(ctx context.Context) error {
	nodes, err := i.nodes(ctx)
	for _, node := range nodes {
		if offered(node, hami.GPU) > 0 && offered(node, emulator.CardResource) == 0 {
			return fmt.Errorf("the node %s offers %s already, and the emulator would displace its device plugin",
				node.Name, hami.GPU)
		}
	}
	return err
}

// awaitEmulatedGPUs waits for a kubelet to tell the API server of them, which it does every ten seconds.
func (i Installer) awaitEmulatedGPUs(ctx context.Context) ([]reports.Adjustment, error) {
	return nil, wait.PollUntilContextCancel(ctx, timescale.Stretch(pollEvery), true,
		func(ctx context.Context) (bool, error) {
			nodes, err := i.nodes(ctx)
			return slices.ContainsFunc(nodes, func(node corev1.Node) bool {
				return offered(node, emulator.CardResource) > 0 && offered(node, hami.GPU) > 0
			}), err
		})
}

func offered(node corev1.Node, name corev1.ResourceName) int64 {
	return node.Status.Allocatable.Name(name, resource.DecimalSI).Value()
}

func (i Installer) nodes(ctx context.Context) ([]corev1.Node, error) {
	client, err := i.Cluster.Client()
	if err != nil {
		return nil, err
	}
	list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	return list.Items, err
}

func (i Installer) awaitEmulatedDRA(ctx context.Context) ([]reports.Adjustment, error) {
	client, err := i.Cluster.Client()
	if err != nil {
		return nil, err
	}
	return nil, wait.PollUntilContextCancel(ctx, timescale.Stretch(pollEvery), true,
		func(ctx context.Context) (bool, error) {
			published, err := client.ResourceV1().ResourceSlices().List(ctx,
				metav1.ListOptions{FieldSelector: "spec.driver=" + emulator.GPUDriver})
			return err == nil && len(published.Items) > 0, err
		})
}
