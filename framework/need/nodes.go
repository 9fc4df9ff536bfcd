package need

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/session"
)

// SecondNode is another node that is ready. On a cluster that Haruspex created, a control plane will do.
var SecondNode = Need{Name: "second-node", Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
	if s := session.From(ctx); s.Existing != nil && s.Nodes.Peer == "" {
		return &Missing{
			Finding: "only one node takes the run's pods",
			Supply:  "widen --node-selector, or add a --toleration",
		}, nil
	} else if s.Existing != nil {
		return nil, nil
	}
	nodes, err := cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	isSpare := func(node corev1.Node) bool { return node.Name != cluster.Node.Name && placement.IsReady(&node) }
	if err != nil || slices.ContainsFunc(nodes.Items, isSpare) {
		return nil, err
	}
	return &Missing{Finding: "only one node is ready", Supply: "use a cluster with two nodes"}, nil
}}

// Kernel is a node with at least this version of Linux, such as 6.6. name says what for.
func Kernel(name, oldest string) Need {
	return Need{
		Name:    name,
		PerNode: true,
		Rights:  []Right{ToReadNodes},
		Check:   func(_ context.Context, cluster Cluster) (*Missing, error) { return olderKernel(cluster.Node, oldest) },
	}
}

func olderKernel(node *corev1.Node, wanted string) (*Missing, error) {
	kernel, err := version.ParseGeneric(node.Status.NodeInfo.KernelVersion)
	if err != nil || kernel.AtLeast(version.MustParseGeneric(wanted)) {
		return nil, err
	}
	return &Missing{
		Finding: fmt.Sprintf("the node %s runs Linux %s", node.Name, node.Status.NodeInfo.KernelVersion),
		Supply:  "use Linux " + wanted + " or newer",
	}, nil
}
