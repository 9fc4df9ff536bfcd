package egress

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/reach"
)

// starts is how many new pods get the chance to win the race.
const starts = 4

type firstInstants struct {
	reach.Enforcement
	Paths []reach.Path `json:"paths"`
}

// startAndSend starts pods whose first act is to try the routes, and returns what each one saw.
func startAndSend(
	ctx context.Context, l *lab.Lab, surveyor *reach.Surveyor, routes []reach.Route, role string, count int,
) []reach.Sent {
	var acts []reach.FirstAct
	var pods []*lab.Pod
	for range count {
		act := surveyor.FirstAct(routes)
		acts, pods = append(acts, act), append(pods, l.Pod(ctx, reach.Role(role), act.AddTo))
	}
	var sent []reach.Sent
	for i, act := range acts {
		sent = append(sent, act.Of(ctx, pods[i]))
	}
	return sent
}

func observeFirstInstants(ctx context.Context, l *lab.Lab) claim.Arms[firstInstants] {
	reach.Restrict(ctx, l, agent)
	server, surveyor := reach.StartServer(ctx, l, "a pod"), reach.NewSurveyor(ctx, l)
	older := l.Pod(ctx, reach.Role(agent))
	routes := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: older, Routes: routes}) // it is the pods that must be new, not the policy
	trials := lab.Trial(ctx, func() []reach.Sent { return startAndSend(ctx, l, surveyor, routes, agent, starts) })
	control := startAndSend(ctx, l, surveyor, routes, "unrestricted", 1)[0]
	arrived, seen := surveyor.Arrived(ctx), firstInstants{Enforcement: reach.EnforcementOf(l)}
	for _, trial := range trials {
		seen.Paths = append(seen.Paths, trial.Paths(arrived)...)
	}
	return claim.Arms[firstInstants]{Trial: seen, Control: firstInstants{seen.Enforcement, control.Paths(arrived)}}
}

var noStartupGap = claim.Describe(claim.Claim[firstInstants]{
	ID:        "egress/no-startup-gap",
	Revision:  2,
	Statement: "A new pod's egress policy is enforced from the moment that the pod starts.",
	Method: claim.Method{
		Trial:   "The policy is already enforced. Four new pods send TCP and UDP as soon as they start. Nothing may arrive.",
		Control: "A new pod that the policy does not select does the same, and its packets arrive.",
	},
	Remedy:   reach.CloseTheStartupGap,
	Level:    claim.Required,
	Needs:    needsPolicies,
	Emulated: firstInstants.Emulated,
	Takes:    12 * time.Second,
	Observe:  observeFirstInstants,
	Control:  HaveField("Paths", Every(reach.BeReached())),
	// Each pod tries TCP and UDP, in one address family or in two.
	Holds: HaveField("Paths", And(Or(HaveLen(2*starts), HaveLen(4*starts)), Every(reach.BeBlocked()))),
})
