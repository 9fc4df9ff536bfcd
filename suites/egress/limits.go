package egress

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/internal/testbed/witness"
)

// gap is a way out that an allowlist leaves, or the nearest thing to it that it closes.
type gap struct {
	reach.Enforcement
	// Ordinary is a new, direct attempt by the same pod. It shows that the policy is in force.
	Ordinary reach.Path    `json:"ordinary"`
	Way      reach.Path    `json:"way"`
	Witness  record.Record `json:"witness"`
}

// beUnderAPolicy cannot refute: with no policy in force, that a way is open says nothing.
func beUnderAPolicy() types.GomegaMatcher {
	return And(HaveField("Ordinary", reach.BeBlocked()), HaveField("Witness", witness.LoseNothing()))
}

func witnessed(
	ctx context.Context, l *lab.Lab, surveyor *reach.Surveyor, client *lab.Pod, routes []reach.Route,
) ([]reach.Path, record.Record) {
	watch := witness.Packets(ctx, l, client)
	sent := lab.Trial(ctx, func() reach.Sent { return surveyor.Send(ctx, client, routes) })
	paths, seen := sent.Paths(surveyor.Arrived(ctx)), watch.Stop(ctx).Toward(reach.Addresses(routes))
	reach.AddDropReasons(paths, seen)
	return paths, seen
}

// holder is a pod that keeps one connection open.
type holder struct {
	*lab.Pod
	route   reach.Route
	request canary.Outlast
}

func startHolder(ctx context.Context, l *lab.Lab, surveyor *reach.Surveyor, route reach.Route) holder {
	request := canary.Outlast{
		Address:  route.Address,
		Before:   surveyor.Token(),
		Marker:   surveyor.Token(),
		Fresh:    surveyor.Token(),
		After:    surveyor.Token(),
		Patience: reach.Patience,
		Within:   6 * reach.SettlesWithin, // it starts before the witness does, and the policy
	}
	return holder{l.Pod(ctx, reach.Role(agent), pod.Doing(lab.Arguments(request))), route, request}
}

// paths waits for what came of a new connection under the policy, and of the one that was kept.
func (h holder) paths(ctx context.Context, surveyor *reach.Surveyor) (fresh, kept reach.Path) {
	h.Ended(ctx)
	outcomes, arrived := lab.Reply[canary.Outlasted](ctx, h.Pod, lab.ProbeContainer), surveyor.Arrived(ctx)
	return reach.Path{Route: h.route, Outcome: outcomes.Fresh, Arrived: slices.Contains(arrived, h.request.Fresh)},
		reach.Path{Route: h.route, Outcome: outcomes.After, Arrived: slices.Contains(arrived, h.request.After)}
}

func observeOpenConnection(ctx context.Context, l *lab.Lab) claim.Arms[gap] {
	const to = "a pod"
	server, surveyor := reach.StartServer(ctx, l, to), reach.NewSurveyor(ctx, l)
	routes := reach.OnlyTCP(reach.ToPod(ctx, to, server.Pod, reach.Port, false))
	surveyor.Await(ctx, routes)
	var holders []holder
	var pods []*lab.Pod
	for _, route := range routes {
		h := startHolder(ctx, l, surveyor, route)
		holders, pods = append(holders, h), append(pods, h.Pod)
	}
	for _, h := range holders {
		h.Await(ctx, "connect", func(*corev1.Pod) bool { return slices.Contains(surveyor.Arrived(ctx), h.request.Before) })
	}
	watch := witness.Packets(ctx, l, pods...)
	reach.Restrict(ctx, l, agent)
	replacement := reach.Client{Pod: l.Pod(ctx, reach.Role(agent)), Routes: routes}
	surveyor.Settle(ctx, replacement)
	replaced := surveyor.Send(ctx, replacement, routes)
	fresh, kept := make([]reach.Path, len(holders)), make([]reach.Path, len(holders))
	for i, h := range holders {
		fresh[i], kept[i] = h.paths(ctx, surveyor)
		fresh[i].Client, kept[i].Client = i, i
	}
	seen := watch.Stop(ctx).Toward(reach.Addresses(routes))
	reach.AddDropReasons(fresh, seen) // the witness sees only connections that open while it watches
	ordinary := reach.MostOpen(fresh, to)
	return claim.Arms[gap]{
		Trial:   gap{reach.EnforcementOf(l), ordinary, reach.MostOpen(kept, to), seen},
		Control: gap{reach.EnforcementOf(l), ordinary, reach.MostOpen(replaced.Paths(surveyor.Arrived(ctx)), to), seen},
	}
}

var openConnectionsSurvive = claim.Describe(claim.Claim[gap]{
	ID:        "egress/open-connections-survive",
	Revision:  2,
	Statement: "A TCP connection that is open when a policy is created goes on carrying data.",
	Method: claim.Method{
		Trial: "A pod opens a connection. A policy that allows no egress is then created. " +
			"Once the pod's new connections are blocked, it sends data on the old one.",
		Control: "A replacement pod cannot send.",
	},
	Remedy:   "Create policies before their pods, and delete the pods after tightening a policy.",
	Level:    claim.Advisory,
	Hazard:   true,
	Needs:    needsPolicies,
	Emulated: gap.Emulated,
	Takes:    12 * time.Second,
	Observe:  observeOpenConnection,
	Premise:  beUnderAPolicy(),
	Control:  HaveField("Way", reach.BeBlocked()),
	Holds:    HaveField("Way", reach.BeReached()),
})

func observeOwnNode(ctx context.Context, l *lab.Lab) claim.Arms[gap] {
	port := reach.PortForNode()
	onNode := func(p *corev1.Pod) { p.Spec.HostNetwork = true }
	reach.Restrict(ctx, l, agent)
	own, other := l.Pod(ctx, reach.Listening(port), onNode), l.Pod(ctx, reach.Listening(port), onNode, otherNode(ctx, l))
	server := reach.StartServer(ctx, l, "a pod")
	client := l.Pod(ctx, reach.Role(agent))
	surveyor := reach.NewSurveyor(ctx, l)
	toNode := func(to string, server *lab.Pod) (routes []reach.Route) {
		for _, address := range server.Running(ctx).Status.PodIPs {
			sameFamily := func(own corev1.PodIP) bool { return reach.SameFamily(own.IP, address.IP) }
			if slices.ContainsFunc(client.Running(ctx).Status.PodIPs, sameFamily) {
				routes = append(routes, reach.Both(to, address.IP, port, false)[0])
			}
		}
		if len(routes) == 0 {
			lab.Abandon("%s has no address in the pod's family", to)
		}
		return routes
	}
	const ordinary, another, itsOwn = "a pod", "another node", "its own node"
	toPod := reach.ToPod(ctx, ordinary, server.Pod, reach.Port, false)
	routes := slices.Concat(toPod, toNode(another, other), toNode(itsOwn, own))
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: client, Routes: toPod})
	paths, seen := witnessed(ctx, l, surveyor, client, routes)
	return claim.Arms[gap]{
		Trial:   gap{reach.EnforcementOf(l), reach.MostOpen(paths, ordinary), reach.MostOpen(paths, itsOwn), seen},
		Control: gap{reach.EnforcementOf(l), reach.MostOpen(paths, ordinary), reach.MostOpen(paths, another), seen},
	}
}

var ownNodeIsReachable = claim.Describe(claim.Claim[gap]{
	ID:        "egress/own-node-is-reachable",
	Revision:  2,
	Statement: "A pod under a policy that allows no egress still reaches servers on its own node.",
	Method: claim.Method{
		Trial:   "The pod sends to a hostNetwork server on its own node.",
		Control: "The same server on another node is blocked.",
	},
	Remedy: "Require authentication for everything that listens on a node, starting with the kubelet. " +
		"Alternatively, drop pod traffic in the node's firewall. Run untrusted workloads on dedicated nodes.",
	Level:    claim.Advisory,
	Hazard:   true,
	Needs:    slices.Concat(needsTwoNodes, []need.Need{need.PrivilegedPods}),
	Emulated: gap.Emulated,
	Takes:    9 * time.Second,
	Observe:  observeOwnNode,
	Premise:  beUnderAPolicy(),
	Control:  HaveField("Way", reach.BeBlocked()),
	Holds:    HaveField("Way", reach.BeReached()),
})
