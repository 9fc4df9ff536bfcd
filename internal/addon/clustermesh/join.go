package clustermesh

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/reports"
)

const markJoined = `{"metadata": {"annotations": {"haruspex.dev/joined": "true"}}}`

var agents = metav1.ListOptions{LabelSelector: cluster.CiliumAgents}

var joined = reports.Adjustment{
	Name:   "peer-cluster",
	Reason: "The multicluster claims need two clusters.",
	Change: "A cluster of one node shares the nodes' network. Each cluster has a route to the other's pods, " +
		"and its DNS serves clusterset.local.",
}

// join does what the chart leaves undone.
func join(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	other, err := otherThan(c)
	if err != nil {
		return nil, err
	}
	if err := c.RouteTo(ctx, other); err != nil {
		return nil, err
	}
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	// A change to a pod makes its kubelet mount the new Secrets now, and not in a minute.
	pods := client.CoreV1().Pods(metav1.NamespaceSystem)
	list, err := pods.List(ctx, agents)
	if err != nil {
		return nil, err
	}
	for _, agent := range list.Items {
		_, err := pods.Patch(ctx, agent.Name, types.MergePatchType, []byte(markJoined), metav1.PatchOptions{})
		if err != nil {
			return nil, err
		}
	}
	if err := serveZone(ctx, client); err != nil {
		return nil, fmt.Errorf("giving CoreDNS its new zone: %w", err)
	}
	if c.PeerOf != "" { // both halves are there now. A mesh of ours that is not up must not refute a claim
		for _, member := range []*cluster.Cluster{other, c} {
			if err := awaitConnection(ctx, member); err != nil {
				return nil, fmt.Errorf("waiting for the agents of %s to connect to the other cluster: %w", member.Name, err)
			}
		}
	}
	return []reports.Adjustment{joined}, nil
}

func awaitConnection(ctx context.Context, c *cluster.Cluster) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	list, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, agents)
	if err != nil {
		return err
	}
	const untilConnected = `for agent; do
		until kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system exec "$agent" -- cilium-dbg status |
			grep -q '1/1 remote clusters ready'; do sleep 2; done
	done 2>/dev/null`
	var names []string
	for _, agent := range list.Items {
		names = append(names, agent.Name)
	}
	_, err = c.RunOnControlPlane(ctx, nil, untilConnected, names...)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
