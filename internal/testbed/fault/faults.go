// Package fault injects the faults of package chaos and of `run --under`, sees them land, and undoes them.
package fault

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// Fault is one way to break things.
type Fault struct {
	Name, Description string
	// Needs are the add-ons and nodes that it takes. Available checks the rest.
	Needs []need.Need
	// Requires says in words what else it takes.
	Requires string

	// kind names its functions in fixtures/faults/fault.sh, if it has any.
	kind      string
	component *component
	// outage is set for a fault under which hardly a claim could go on.
	outage bool
	// instant is set for one that is over as soon as it has landed.
	instant bool
}

// IsShort reports whether --under must time the fault to a claim's lab.Trial.
func (f *Fault) IsShort() bool { return f.outage || f.instant }

// component is a process that the cluster has: a systemd unit's, or a pod's.
type component struct {
	name, title, unit string
	find              func(context.Context, *lab.Lab) *corev1.Pod
	needs             []need.Need
}

var components = []*component{
	{name: "apiserver", title: "the API server", find: labelled("component=kube-apiserver")},
	{name: "etcd", title: "etcd", find: labelled("component=etcd")},
	{name: "kubelet", title: "the node's kubelet", unit: "kubelet"},
	{name: "containerd", title: "the node's containerd", unit: "containerd"},
	{
		name:  "policy-agent",
		title: "the node's network policy agent",
		find:  policyAgent,
		needs: []need.Need{need.NetworkPolicies},
	},
	{
		name:  "sandbox-controller",
		title: "the agent-sandbox controller",
		find:  labelled("app=agent-sandbox-controller"),
		needs: []need.Need{need.AgentSandbox},
	},
	{name: "keda-operator", title: "KEDA's operator", find: labelled("app=keda-operator"), needs: []need.Need{need.KEDA}},
	{name: "gpu-driver", title: "the node's GPU plugin", needs: gpu.AnyProvider.Needs(), find: gpu.AnyProvider.Plugin},
}

// The faults that are not on a component.
const (
	PodKill               = "pod-kill"
	ContainerKill         = "container-kill"
	NodeRestart           = "node-restart"
	PartitionNodes        = "partition-nodes"
	PartitionControlPlane = "partition-control-plane"
	PacketLoss            = "packet-loss"
	BandwidthLimit        = "bandwidth-limit"
	Delay                 = "delay"
	CPUPressure           = "cpu-pressure"
	MemoryPressure        = "memory-pressure"
)

// All returns every fault, in the order of their names.
func All() []*Fault {
	twoNodes := []need.Need{need.SecondNode}
	all := []*Fault{
		{Name: PodKill, Description: "A pod of the claim's is deleted with no grace period.", instant: true},
		{Name: ContainerKill, Description: "A container of the claim's gets SIGKILL.", kind: "kill", instant: true},
		{
			Name:        NodeRestart,
			Description: "The node loses power, and boots again.",
			Needs:       twoNodes,
			Requires:    "a worker",
			instant:     true,
		},
		{
			Name:        PartitionNodes,
			Description: "The node and its pods are cut off from the other nodes and theirs, but not from the API server.",
			Needs:       twoNodes,
			kind:        "partition_nodes",
		},
		{
			Name:        PartitionControlPlane,
			Description: "The node is cut off from the control plane's.",
			Needs:       twoNodes,
			Requires:    "a worker",
			kind:        "partition",
			outage:      true,
		},
		{
			Name:        PacketLoss,
			Description: "Every tenth packet between the node and the others is dropped.",
			Needs:       twoNodes,
			kind:        "loss",
		},
		{
			Name:        BandwidthLimit,
			Description: "The node sends at most 8 Mbit/s.",
			Needs:       twoNodes,
			Requires:    "tbf in the kernel",
			kind:        "bandwidth",
		},
		{
			Name:        Delay,
			Description: "What the node sends is 100 ms late.",
			Needs:       twoNodes,
			Requires:    "netem in the kernel",
			kind:        "delay",
		},
		{Name: CPUPressure, Description: "A pod on the node keeps a core busy.", kind: "cpu"},
		{Name: MemoryPressure, Description: "A pod on the node holds 448 MiB of its 512.", kind: "memory"},
	}
	for _, c := range components {
		all = append(all,
			&Fault{
				Name:        c.name + "-kill",
				Description: "SIGKILL for " + c.title + ".",
				kind:        "kill",
				instant:     true,
				component:   c,
				Needs:       c.needs,
			},
			&Fault{
				Name:        c.name + "-restart",
				Description: "SIGTERM for " + c.title + ", and SIGKILL after 5 s.",
				kind:        "restart",
				instant:     true,
				component:   c,
				Needs:       c.needs,
			},
			&Fault{
				Name:        c.name + "-freeze",
				Description: "SIGSTOP for " + c.title + ".",
				kind:        "freeze",
				outage:      true,
				component:   c,
				Needs:       c.needs,
			})
	}
	slices.SortFunc(all, func(a, b *Fault) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Find returns nil for an unknown name.
func Find(name string) *Fault {
	for _, f := range All() {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// Available is the need that an injector has the fault for the claim's node, and that the user allows faults.
func (f *Fault) Available() need.Need {
	return need.Need{
		Name:    "fault-" + f.Name,
		Consent: need.Disruptive,
		Rights:  meshRights(f.Name),
		Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
			var by injector = newNative(ctx, cluster.Client)
			if session.From(ctx).Existing != nil {
				by = mesh{cluster.Client}
			}
			lack, err := by.lacks(ctx, f, cluster.Node.Name)
			if lack == "" {
				return nil, err
			}
			return &need.Missing{Finding: lack, Supply: "see `haruspex list faults`"}, err
		},
	}
}

func policyAgent(ctx context.Context, l *lab.Lab) *corev1.Pod {
	if session.From(ctx).Kind.PodNetwork == cluster.Cilium {
		return labelled(cluster.CiliumAgents)(ctx, l)
	}
	return labelled("app=kube-network-policies")(ctx, l)
}

// labelled finds a component's pod, on the lab's node if it has one there.
func labelled(selector string) func(context.Context, *lab.Lab) *corev1.Pod {
	return func(ctx context.Context, l *lab.Lab) *corev1.Pod {
		listOptions := metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase=Running"}
		pods, err := l.Client.CoreV1().Pods("").List(ctx, listOptions)
		lab.Check(err, "finding the pod to strike")
		if len(pods.Items) == 0 {
			lab.Abandon("no running pod has %s", selector)
		}
		onOwnNode := func(p corev1.Pod) bool { return p.Spec.NodeName == l.Node.Name }
		return &pods.Items[max(0, slices.IndexFunc(pods.Items, onOwnNode))]
	}
}
