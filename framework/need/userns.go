package need

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
)

// UserNamespaceKernel is the first Linux with idmapped mounts on tmpfs, which every pod's token volume is.
const UserNamespaceKernel = "6.3"

// UserNamespaces is a node that can run pods with hostUsers: false.
var UserNamespaces = Need{
	Name:    "user-namespaces",
	PerNode: true,
	Root:    true, // an assigned id would be above the pod's range
	Rights:  []Right{ToReadNodes},
	Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
		status := cluster.Node.Status
		if missing, err := olderKernel(cluster.Node, UserNamespaceKernel); missing != nil || err != nil {
			return missing, err
		}
		if !slices.ContainsFunc(status.RuntimeHandlers, defaultHandlerHasUserNamespaces) {
			return &Missing{
				Finding: fmt.Sprintf("the default runtime of the node %s (%s) reports no support for user namespaces",
					cluster.Node.Name, status.NodeInfo.ContainerRuntimeVersion),
				Supply: "use containerd 2.0 and runc 1.2, or newer",
			}, nil
		}
		if !cluster.Existing { // no cluster is created on a rootless engine
			return nil, nil
		}
		ordinary := cluster.Start(ctx)
		if probe.Ask(ctx, ordinary, workload.UserNamespacesOff{}) { // its runtime reports support all the same
			return &Missing{
				Finding: "the node " + cluster.Node.Name + " has the kernel setting user.max_user_namespaces=0",
				Supply: "raise that setting. On Bottlerocket, where 0 is the default, put " +
					`"user.max_user_namespaces" = "16384" under [settings.kernel.sysctl] in the node's user data`,
			}, nil
		}
		return tooFewIDs(cluster.Node.Name, probe.Ask(ctx, ordinary, probe.Identify{}).UIDMap), nil
	},
}

// tooFewIDs reads an ordinary pod's map, which is its node's.
// The kubelet keeps the first 65536 ids, and gives a pod as many again.
func tooFewIDs(node string, ranges []probe.IDRange) *Missing {
	var ids uint64
	for _, r := range ranges {
		ids += uint64(r.Length)
	}
	if ids >= 2*65536 {
		return nil
	}
	return &Missing{
		Finding: fmt.Sprintf(
			"an ordinary pod on %s has only %d user ids: the node is rootless, or admission gives every pod a user namespace",
			node, ids),
		Supply: "use a node whose engine runs as root, and where a pod may have the node's users",
	}
}

func defaultHandlerHasUserNamespaces(handler corev1.NodeRuntimeHandler) bool {
	features := handler.Features
	return handler.Name == "" && features != nil && features.UserNamespaces != nil && *features.UserNamespaces
}
