package egress

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
)

// starts is how many new pods get the chance to win the race.
const starts = 4

type firstInstants struct {
	standIn
	Paths []reach.Path `json:"paths"`
}

// newborn is a pod whose one act is to try the routes.
type newborn struct {
	*lab.Pod
	sent reach.Sent
}

func bear(ctx context.Context, l *lab.Lab, surveyor *reach.Surveyor, routes []reach.Route, role string) newborn {
	sent := reach.Sent{Routes: routes, Request: surveyor.Request(routes, reach.Patience)}
	return newborn{l.Pod(ctx, reach.Role(role), pod.Doing(lab.Arguments(sent.Request))), sent}
}

func (n newborn) result(ctx context.Context) reach.Sent {
	n.Ended(ctx)
	n.sent.Outcomes = lab.Reply[[]probe.Outcome](ctx, n.Pod, lab.ProbeContainer)
	return n.sent
}

func observeFirstInstants(ctx context.Context, l *lab.Lab) claim.Arms[firstInstants] {
	reach.Restrict(ctx, l, agent)
	server, older, surveyor := reach.StartServer(ctx, l, "a pod"), l.Pod(ctx, reach.Role(agent)), reach.NewSurveyor(ctx, l)
	routes := reach.Both("a pod", server.IP(ctx), reach.Port, false)
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: older, Routes: routes}) // it is the pods that must be new, not the policy
	var born []newborn
	for range starts {
		born = append(born, bear(ctx, l, surveyor, routes, agent))
	}
	var trials []reach.Sent
	control := bear(ctx, l, surveyor, routes, "unrestricted")
	for _, n := range born {
		trials = append(trials, n.result(ctx))
	}
	controlSent := control.result(ctx)
	arrived, seen := surveyor.Arrived(ctx), firstInstants{standIn: standInOf(l)}
	for _, trial := range trials {
		seen.Paths = append(seen.Paths, trial.Paths(arrived)...)
	}
	return claim.Arms[firstInstants]{Trial: seen, Control: firstInstants{seen.standIn, controlSent.Paths(arrived)}}
}

var noStartupGap = claim.Describe(claim.Claim[firstInstants]{
	ID:        "egress/no-startup-gap",
	Statement: "A new pod is under its egress policy from its first instant.",
	Method: claim.Method{
		Trial:   "Under a policy that is already in force, four pods start whose first act is to send by TCP and UDP. Nothing arrives.",
		Control: "The same first act of a pod that the policy does not select arrives.",
	},
	Remedy:   "Use a policy agent that filters a pod before it starts; kube-network-policies v0.8.0 waits for the address in the pod's status. Otherwise hold the workload back with an init container that waits to be blocked.",
	Level:    claim.Required,
	Needs:    needsPolicies,
	Emulated: func(seen firstInstants) bool { return seen.StandIn },
	Observe:  observeFirstInstants,
	Control:  HaveField("Paths", Every(reach.BeReached())),
	Holds:    HaveField("Paths", And(HaveLen(2*starts), Every(reach.BeBlocked()))),
})
