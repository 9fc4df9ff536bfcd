package addons

import (
	"context"
	"slices"

	"github.com/haruspex/haruspex/reports"
)

// queue is the number that fixtures/addons/kube-network-policies.yaml gives the agent.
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
	client, err := i.Cluster.Client()
	if err != nil {
		return nil, err
	}
	if err := announceStandIn(ctx, client); err != nil {
		return nil, err
	}
	const rule = "FORWARD --match conntrack --ctstate NEW --jump NFQUEUE --queue-num " + queue
	const addOnce = "iptables --wait --table mangle --check " + rule + " 2>/dev/null || " +
		"iptables --wait --table mangle --append " + rule
	_, err = i.Cluster.RunAtEveryBoot(ctx, "queue", addOnce)
	return []reports.Adjustment{queueStandIn}, err
}
