// Package networkpolicies is the add-on that enforces NetworkPolicy.
package networkpolicies

import (
	"context"
	"embed"
	"slices"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

//go:embed *.pin *.yaml
var files embed.FS

// AddOn is the kube-network-policies agent.
var AddOn = addon.AddOn{
	Name:   "kube-network-policies",
	Files:  files,
	Module: "sigs.k8s.io/kube-network-policies",
	Programs: []images.Program{{
		Repository: "registry.k8s.io/networking/kube-network-policies",
		Built:      "cmd",
		Inside:     "bin/netpol",
		AsCommand:  true,
	}},
	// patches.yaml says why the agent runs with baseline admin policies on.
	Upstream: []images.Manifests{
		{Module: "sigs.k8s.io/network-policy-api", Patterns: []string{"config/crd/standard/*_baselineadmin*.yaml"}},
		{Patterns: []string{"install-anp.yaml"}},
	},
	AfterInstall: divertPackets,
	Unobtrusive:  true,
}

// queue is the number that patches.yaml gives the agent.
const queue = "98"

// holdTable owns the agent's table, so that the kernel refuses the agent's rules before it has hooked their chain.
// Taking such a hook back drops every packet in the queue, and the agent tries many times a second.
const holdTable = `systemctl --quiet is-active haruspex-table || systemd-run --quiet --no-block --collect \
	--unit haruspex-table sh -c \
	'{ echo "add table inet kube-network-policies { flags owner; }"; exec sleep infinity; } | nft --interactive'`

// divertPackets sends packets to the agent where the kernel refuses the agent's own rules.
// There the agent logs the refusal, stays Ready and enforces nothing.
func divertPackets(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	const script = `until grep -q "^ *$1 " /proc/net/netfilter/nfnetlink_queue; do sleep 0.2; done
		if echo "table inet haruspex { chain probe { queue num $1; }; }" | nft --check --file - 2>/dev/null; then exit; fi
		echo refused`
	printed, err := c.RunOnNodes(ctx, script, queue)
	if err != nil || !slices.Contains(printed, "refused") {
		return nil, err
	}
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	if err := announceSubstitute(ctx, client); err != nil {
		return nil, err
	}
	const rule = "FORWARD --match conntrack --ctstate NEW --jump NFQUEUE --queue-num " + queue
	const addOnce = "iptables --wait --table mangle --check " + rule + " 2>/dev/null || " +
		"iptables --wait --table mangle --append " + rule
	_, err = c.RunAtEveryBoot(ctx, "queue", addOnce+"\n"+holdTable)
	return []reports.Adjustment{substitute}, err
}
