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

// IsReady reports whether a node's kubelet says that it is.
func IsReady(node *corev1.Node) bool { return placement.IsReady(node) }

// SecondNode is another node that is ready. On a cluster that Haruspex created, a control plane will do.
var SecondNode = Need{Name: "second-node", Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
	if s := session.From(ctx); s.Foreign != nil && s.Peer == "" {
		return &Missing{
			Finding: "only one node takes the run's pods",
			Supply:  "widen --node-selector, or add a --toleration",
		}, nil
	} else if s.Foreign != nil {
		return nil, nil
	}
	nodes, err := cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	isSpare := func(node corev1.Node) bool { return node.Name != cluster.Node.Name && IsReady(&node) }
	if err != nil || slices.ContainsFunc(nodes.Items, isSpare) {
		return nil, err
	}
	return &Missing{Finding: "only one node is ready", Supply: "use a cluster with two nodes"}, nil
}}

// witnessKernel is the first Linux with TCX.
const witnessKernel = "6.6"

// Witness is a kernel on which package witness can run. It takes NodeAccess too.
var Witness = Need{
	Name:    "ebpf-witness",
	PerNode: true,
	Rights:  []Right{ToReadNodes},
	Check: func(_ context.Context, cluster Cluster) (*Missing, error) {
		return olderKernel(cluster.Node, witnessKernel)
	},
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
