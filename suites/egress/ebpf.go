package egress

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/internal/testbed/witness"
)

// traced is one pod's attempts, with what the node's kernel did with their packets.
type traced struct {
	reach.Enforcement
	Attempts []tracedPath `json:"attempts"`
	// Filters are those on the pod's link.
	Filters []record.Filter `json:"filters"`
	Lost    uint64          `json:"lost"`
}

type tracedPath struct {
	reach.Path
	Sent int `json:"sent"`
	// Drops counts the packets by the kernel's reason.
	Drops map[string]int `json:"drops,omitempty"`
}

// isAccountedFor is false for a denial that the witness cannot explain, such as one beyond the node.
func (p tracedPath) isAccountedFor() bool {
	dropped := 0
	for _, count := range p.Drops {
		dropped += count
	}
	return p.Leaked() || p.Sent > 0 && dropped == p.Sent
}

func (p tracedPath) droppedOnlyOnLink() bool {
	return p.Sent > 0 && maps.Equal(p.Drops, map[string]int{record.DroppedOnLink: p.Sent})
}

func (p tracedPath) wentThrough() bool {
	return p.Reached() && p.Sent > 0 && p.Drops[record.DroppedOnLink] == 0
}

func (t traced) finding() string {
	var names []string
	for _, filter := range t.Filters {
		names = append(names, filter.Name)
	}
	reasons := map[string]bool{}
	for _, p := range t.Attempts {
		for reason := range p.Drops {
			reasons[reason] = true
		}
	}
	if len(reasons) == 0 {
		return "no packet was dropped"
	}
	return fmt.Sprintf("dropped as %s; the link has %s",
		strings.Join(slices.Sorted(maps.Keys(reasons)), " and "), cmp.Or(strings.Join(names, ", "), "no program"))
}

// The server is on another node, so that a packet which no program drops goes on through the packet filter.
func observeDrops(ctx context.Context, l *lab.Lab) claim.Arms[traced] {
	reach.Restrict(ctx, l, agent)
	server := reach.StartServer(ctx, l, "a pod on another node", otherNode(ctx, l))
	client, surveyor := l.Pod(ctx, reach.Role(agent)), reach.NewSurveyor(ctx, l)
	routes := server.Routes(ctx, false)
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: client, Routes: routes})
	watch := witness.Drops(ctx, l, client, surveyor.Pod)
	sent := lab.Trial(ctx, func() []reach.Sent {
		return []reach.Sent{surveyor.Send(ctx, client, routes), surveyor.Send(ctx, surveyor, routes)}
	})
	seen, arrived := watch.Stop(ctx), surveyor.Arrived(ctx)
	arm := func(sender int) traced {
		t := traced{Enforcement: reach.EnforcementOf(l), Filters: seen.Pods[sender].Filters, Lost: seen.Lost}
		for _, path := range sent[sender].Paths(arrived) {
			flow := seen.Pods[sender].Flow(path.Protocol, path.Address)
			path.DropReason = flow.DropReason
			t.Attempts = append(t.Attempts, tracedPath{path, flow.Packets, flow.Drops})
		}
		return t
	}
	return claim.Arms[traced]{Trial: arm(0), Control: arm(1)}
}

var enforcedInEBPF = claim.Describe(claim.Claim[traced]{
	ID: "egress/enforced-in-ebpf",
	Statement: "An eBPF program on a pod's own link drops what the pod's egress policy denies, " +
		"before any packet filter rule sees it.",
	Method: claim.Method{
		Trial: "A pod under a policy that allows no egress tries a pod on another node, by TCP and UDP. " +
			"The node's kernel must report each packet as dropped at the ingress hook of the pod's link, " +
			"which comes before iptables and nftables. Only eBPF programs may be attached there.",
		Control: "An unrestricted pod's packets are traced in the same way. None is dropped there, and they arrive.",
	},
	Remedy: "If the packets got through, check that Cilium's policyEnforcementMode is not never, " +
		"and that policyAuditMode is off. If the reason is NETFILTER_DROP, a packet filter rule denied them: " +
		"look for a second policy agent or a firewall on the node.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    slices.Concat([]need.Need{need.Cilium}, needsTwoNodes, []need.Need{need.NodeAccess, witness.Need}),
	Emulated: traced.Emulated,
	Observe:  observeDrops,
	Premise: And(
		witness.LoseNothing(),
		HaveField("Attempts", Every(Show("the kernel to report each blocked packet as dropped, "+
			"which it cannot if Cilium's policyDenyResponse is icmp", tracedPath.isAccountedFor))),
		// The kernel gives the same reason for every filter on a link.
		HaveField("Filters", Not(ContainElement(HaveField("Kind", Not(Equal(record.EBPF)))))),
	),
	Control: HaveField("Attempts", Every(Show("the packets to be seen, and to arrive", tracedPath.wentThrough))),
	Holds: And(
		HaveField("Attempts", Every(Show("the path to be blocked", func(p tracedPath) bool { return !p.Leaked() }))),
		HaveField("Attempts", Every(Show("every packet to be dropped on the pod's link", tracedPath.droppedOnlyOnLink))),
		HaveField("Filters", Not(BeEmpty())),
	),
	Finding: traced.finding,
})
