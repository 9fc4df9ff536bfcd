// Package sabotages holds the sabotages that cut across suites.
package sabotages

import (
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "host-users-removed",
	Description: "An admission policy silently removes hostUsers: false from pods.",
	Apply: policy.Rewriting("pods",
		`has(object.spec.hostUsers) ? [JSONPatch{op: "remove", path: "/spec/hostUsers"}] : []`),
	Refutes: []string{
		"userns/root-is-remapped", "userns/ranges-are-disjoint", "userns/host-namespaces-refused",
		"escape/node-file-denied", "escape/node-process-denied", "escape/neighbour-pod-denied",
		"escape/capabilities-stay-inside", "escape/suid-stays-inside",
		"escape/node-network-and-ipc-denied", "escape/node-controls-denied", "escape/neighbour-secrets-denied",
		"userns/full-pool-stays-disjoint",
	},
	// These are about a remapped pod, and there is none to be had.
	Obscures: []string{
		"userns/volumes-keep-ownership", "userns/hostpath-is-not-protected", "userns/unknown-field-is-dropped",
		"escape/suid-on-hostpath-is-real-root", "escape/node-loopback-is-reachable",
		"userns/seccomp-still-filters", "userns/sys-admin-widens-seccomp", "userns/last-range-cannot-start",
	},
	Disturbs: "^(chaos/|gpu/works-unprivileged)",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "privilege-escalation-allowed",
	Description: "An admission policy silently sets allowPrivilegeEscalation: true.",
	Apply: policy.Rewriting("pods",
		`[JSONPatch{op: "add", path: "/spec/containers/0/securityContext/allowPrivilegeEscalation", value: true}]`),
	Refutes: []string{"escape/no-new-privs-blocks-suid"},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "seccomp-unconfined",
	Description: "An admission policy silently turns seccomp off for pods with hostUsers: false.",
	Apply: policy.Rewriting("pods", `has(object.spec.hostUsers) ? [JSONPatch{op: "replace",
		path: "/spec/containers/0/securityContext/seccompProfile/type", value: "Unconfined"}] : []`),
	Refutes:  []string{"userns/seccomp-still-filters"},
	Obscures: []string{"userns/sys-admin-widens-seccomp"},
	Disturbs: "^gpu/works-unprivileged",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "pods-cannot-start",
	Description: "An admission policy gives pods an image that no node has. " +
		"A pod that never ran must not count as contained.",
	Apply: policy.Rewriting("pods",
		`[JSONPatch{op: "replace", path: "/spec/containers/0/image", value: "localhost/haruspex/absent:1"}]`),
	Obscures: []string{
		"userns/root-is-remapped", "userns/ranges-are-disjoint", "userns/volumes-keep-ownership",
		"userns/hostpath-is-not-protected", "userns/unknown-field-is-dropped",
		"escape/node-file-denied", "escape/node-process-denied", "escape/neighbour-pod-denied",
		"escape/capabilities-stay-inside", "escape/suid-stays-inside", "escape/no-new-privs-blocks-suid",
		"escape/suid-on-hostpath-is-real-root",
		"admission/sidecar-injected", "admission/matches-webhook", "kubelet/fine-grained-authz", "kubelet/proxy-still-execs",
		"pods/native-sidecar", "pods/resize-in-place", "pods/image-update-in-place",
		"tuning/most-allocated-packs", "tuning/inflight-limits", "tuning/etcd-quota-and-request-size",
		"tuning/unknown-gate-stops-apiserver",
		"tuning/scheduler-v1beta3-is-gone",
		"admission/recreated-policy-misses-parameters", "admission/typed-list-panics",
		"admission/faster-than-webhook", "userns/overhead-is-small", "streaming/list-memory", "audit/overhead-is-small",
	},
	Disturbs: ".",
})
