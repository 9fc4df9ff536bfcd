package addons

import (
	"context"
	"slices"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/reports"
)

// queue is the number that kube-network-policies' manifest gives its agent.
const queue = "98"

// divertPackets sends packets to the policy agent where the kernel refuses the agent's own rules.
// There the agent logs the refusal, stays Ready and enforces nothing.
func (i Installer) divertPackets(ctx context.Context) ([]reports.Adjustment, error) {
	const script = `until grep -q "^ *$1 " /proc/net/netfilter/nfnetlink_queue; do sleep 0.2; done
		if echo "table inet haruspex { chain probe { queue num $1; }; }" | nft --check --file - 2>/dev/null; then exit; fi
		echo refused`
	printed, err := i.Cluster.RunOnNodes(ctx, script, queue)
	if err != nil || !slices.Contains(printed, "refused") {
		return nil, err
	}
	const rule = "FORWARD --match conntrack --ctstate NEW --jump NFQUEUE --queue-num " + queue
	_, err = i.Cluster.RunAtEveryBoot(ctx, "queue", "iptables --wait --table mangle --check "+rule+" 2>/dev/null || iptables --wait --table mangle --append "+rule)
	return []reports.Adjustment{{
		Name:   need.QueueStandIn,
		Reason: "The kernel has no nftables queue, so it refuses the rules of kube-network-policies.",
		Change: "An iptables rule in each node sends every new forwarded connection to that agent, in place of its own rules.",
	}}, err
}
