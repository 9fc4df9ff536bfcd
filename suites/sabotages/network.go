package sabotages

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/protocol/nodeagent"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var (
	egressRules = []string{
		"egress/default-deny", "egress/allowlist", "egress/no-startup-gap", "sandbox/egress-blocked",
		"sandbox/ingress-blocked", "sandbox/egress-blocked-when-isolated",
	}
	egressLimits = []string{"egress/dns-is-a-channel", "egress/open-connections-survive", "egress/own-node-is-reachable"}
	sandboxRules = []string{
		"sandbox/perimeter-is-closed", "sandbox/default-policy-blocks-pods", "sandbox/pool-gives-fresh-pods",
		"sandbox/api-server-is-blocked",
	}
)

const (
	outside     = "egress/outside-blocked"
	policyAgent = "kube-network-policies"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "policy-agent-idle",
	Description: "The network policy agent is Ready on every node, but filters no packets.",
	Network:     cluster.DefaultNetwork,
	Apply:       idlePolicyAgent,
	Refutes:     slices.Concat(egressRules, []string{outside}, sandboxRules),
	// With no policy in force, an open way is no gap in one.
	Obscures: slices.Concat(egressLimits, []string{"sandbox/bare-sandbox-is-open", "sandbox/own-node-is-reachable"}),
	Disturbs: "^(audit|chaos|wasm)/",
})

func idlePolicyAgent(ctx context.Context, l *lab.Lab) {
	if l.Adjusted(need.QueueStandIn) {
		for _, node := range l.Nodes(ctx) {
			lab.Undo(func(ctx context.Context) { probe.Ask(ctx, node, nodeagent.SkipQueue{Undo: true}) })
			probe.Ask(ctx, node, nodeagent.SkipQueue{})
		}
	}
	changeDaemonSet(ctx, l, metav1.NamespaceSystem, policyAgent, func(spec *corev1.PodSpec) {
		divertOnlyKnownPods(spec)
		agent := &spec.Containers[0]
		agent.Args = append(agent.Args, "--hostname-override=nowhere") // so it knows no pod
	})
}

// divertOnlyKnownPods is the agent's default: its rules list the addresses that its node's pods have in their status.
func divertOnlyKnownPods(spec *corev1.PodSpec) {
	agent := &spec.Containers[0]
	agent.Args = append(agent.Args, "--baseline-admin-network-policy=false")
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "policy-agent-late",
	Description: "The network policy agent learns a pod's IP address only from the API server, after the pod has started.",
	Network:     cluster.DefaultNetwork,
	Apply: func(ctx context.Context, l *lab.Lab) {
		changeDaemonSet(ctx, l, metav1.NamespaceSystem, policyAgent, func(spec *corev1.PodSpec) {
			divertOnlyKnownPods(spec)
			// The container runtime's socket tells it earlier, and v0.8.0 ignores its own --disable-nri.
			for i, volume := range spec.Volumes {
				if volume.Name == "nri-plugin" {
					spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
				}
			}
		})
	},
	Refutes:  []string{"egress/no-startup-gap", "sandbox/egress-blocked"},
	Disturbs: "^(audit/|chaos/|wasm/|sandbox/egress-blocked-when-isolated)",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "servers-down",
	Description: "An admission policy stops the destination pods from listening. " +
		"A server that is down must not count as blocked.",
	Apply: policy.Rewriting("pods", fmt.Sprintf(`object.spec.containers[0].args[0] == %q ?
		[JSONPatch{op: "replace", path: "/spec/containers/0/args/0", value: %q}] : []`, canary.Mode, probe.Idle)),
	Obscures: slices.Concat(egressRules, egressLimits),
	Disturbs: "^(audit|chaos|multicluster|wasm)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "dns-broken",
	Description: "Cluster DNS is scaled to zero. A failed lookup must not count as a blocked connection.",
	Apply:       scalingToZero(metav1.NamespaceSystem, "coredns"),
	Obscures:    slices.Concat(egressRules, egressLimits, []string{outside}),
	Disturbs:    "^(audit|autoscale|chaos|gateway|multicluster|wasm)/",
})
