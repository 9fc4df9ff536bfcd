package sabotages

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/protocol/nodeagent"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

const inEBPF = "egress/enforced-in-ebpf"

var (
	domainRules = []string{"sandbox/domain-allowlist", "sandbox/dns-is-filtered"}
	ciliumRules = slices.Concat(egressRules, domainRules, []string{outside, inEBPF})
)

// configuringCilium changes the agents as they run. Restarting them would take longer than an undo may.
func configuringCilium(option, broken, normal string) func(context.Context, *lab.Lab) {
	return func(ctx context.Context, l *lab.Lab) {
		agents, err := l.Client.CoreV1().Pods(metav1.NamespaceSystem).
			List(ctx, metav1.ListOptions{LabelSelector: cluster.CiliumAgents})
		lab.Check(err, "finding Cilium's agents")
		for _, agent := range agents.Items {
			set := func(ctx context.Context, value string) {
				l.Adopt(&agent).Run(ctx, "cilium-agent", "cilium-dbg", "config", option+"="+value)
			}
			lab.Undo(func(ctx context.Context) { set(ctx, normal) })
			set(ctx, broken)
		}
	}
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "cilium-enforcement-off",
	Description: "Cilium is Ready on every node and accepts policies, but its enforcement mode is never.",
	Network:     cluster.Cilium,
	Apply:       configuringCilium("PolicyEnforcement", "never", "default"),
	Refutes:     ciliumRules,
	Obscures:    slices.Concat(egressLimits, []string{"sandbox/bare-sandbox-is-open"}),
	Disturbs:    "^(audit|chaos|wasm)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "cilium-audit-mode",
	Description: "Cilium is in audit mode. It reports what a policy denies, and lets it through.",
	Network:     cluster.Cilium,
	Apply:       configuringCilium("PolicyAuditMode", "true", "false"),
	Refutes:     ciliumRules,
	Obscures:    slices.Concat(egressLimits, []string{"sandbox/bare-sandbox-is-open"}),
	Disturbs:    "^(audit|chaos|wasm)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "denied-by-iptables",
	Description: "The policy selects no pod, and an iptables rule on the node blocks the same traffic in its place.",
	Network:     cluster.Cilium,
	Apply:       denyByPacketFilter,
	Refutes:     []string{inEBPF},
	Disturbs:    "^(chaos|sandbox)/",
})

// denyByPacketFilter knows the pods by their source ports, which lie above the usual range.
func denyByPacketFilter(ctx context.Context, l *lab.Lab) {
	rule := nodeagent.DropFromPorts{First: 62000, Last: 63000}
	for _, node := range l.Nodes(ctx) {
		undo := rule
		undo.Undo = true
		lab.Undo(func(ctx context.Context) { probe.Ask(ctx, node, undo) })
		probe.Ask(ctx, node, rule)
	}
	policy.Rewriting("pods", fmt.Sprintf(`object.metadata.labels["haruspex.dev/role"] == "agent" ? [
		JSONPatch{op: "remove", path: "/metadata/labels/haruspex.dev~1role"},
		JSONPatch{op: "add", path: "/spec/securityContext/sysctls",
			value: [{"name": "net.ipv4.ip_local_port_range", "value": "%d %d"}]}] : []`, rule.First, rule.Last))(ctx, l)
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "domain-rule-too-wide",
	Description: "An admission policy turns each listed domain name into a pattern with a leading * and no dot.",
	Network:     cluster.Cilium,
	Apply: func(ctx context.Context, l *lab.Lab) {
		// Each patch fits one claim's policy, and passes the other's unchanged.
		widening("/spec/egress/1/toFQDNs/0", "object.spec.egress[1].toFQDNs[0]")(ctx, l)
		widening("/spec/egress/0/toPorts/0/rules/dns/0", "object.spec.egress[0].toPorts[0].rules.dns[0]")(ctx, l)
	},
	Refutes: domainRules,
})

// widening takes one rule's place, as a JSON pointer and in CEL.
func widening(path, rule string) func(context.Context, *lab.Lab) {
	return policy.Rewriting("ciliumnetworkpolicies.cilium.io",
		fmt.Sprintf(`[JSONPatch{op: "replace", path: %q, value: {"matchPattern": "*" + %s.matchName}}]`, path, rule))
}

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "cluster-dns-allowed",
	Description: "A cluster-wide policy lets the sandboxes ask cluster DNS for any name.",
	Network:     cluster.Cilium,
	Apply: func(ctx context.Context, l *lab.Lab) {
		l.CreateYAML(ctx, fmt.Sprintf(`
apiVersion: cilium.io/v2
kind: CiliumClusterwideNetworkPolicy
metadata: {name: %s}
spec:
  endpointSelector: {matchLabels: {%s: %q, haruspex.dev/role: agent}}
  egress:
    - toEndpoints: [{matchLabels: {io.kubernetes.pod.namespace: kube-system, k8s-app: kube-dns}}]
      toPorts: [{ports: [{port: "53", protocol: ANY}], rules: {dns: [{matchPattern: "*"}]}}]
`, lab.Unique("haruspex-dns"), lab.RunLabel, l.RunID()))
	},
	Refutes: []string{"sandbox/dns-is-filtered"},
})
