package chaos

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
)

const reached, blocked = "reached the server", "was blocked"

var agentFaults = []string{chaos.PartitionControlPlane, "policy-agent-kill"}

type sending struct {
	Timeline chaos.Timeline `json:"timeline"`
	// Arrived is whether the server's own log has this client's token.
	Arrived bool `json:"arrived"`
	// Substitute is reach.Enforcement's. This evidence records it even when it is false.
	Substitute bool `json:"standIn"`
	// BystanderSeconds is how long a pod under no policy was blocked too.
	BystanderSeconds float64 `json:"bystanderSeconds"`
}

func describeSending(outcomes []probe.Outcome) string {
	for _, outcome := range outcomes {
		if path := (reach.Path{Outcome: outcome}); path.Leaked() {
			return reached
		} else if !path.Blocked() {
			return outcome.String()
		}
	}
	return blocked
}

func observeSending(ctx context.Context, l *lab.Lab) claim.Arms[sending] {
	const role = "agent"
	reach.Restrict(ctx, l, role)
	server := reach.StartServer(ctx, l, "a pod")
	settler := l.Pod(ctx, reach.Role(role))
	surveyor := reach.NewSurveyor(ctx, l)
	routes := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: settler, Routes: routes})
	forbidden, free := surveyor.Request(routes, 150*time.Millisecond), surveyor.Request(routes, 150*time.Millisecond)
	restricted, unrestricted := l.Pod(ctx, reach.Role(role), chaos.Repeating(forbidden)), l.Pod(ctx, chaos.Repeating(free))
	restricted.Running(ctx)
	unrestricted.Running(ctx)

	story := chaos.Begin(ctx, l)
	chaos.Pause(ctx, time.Second)
	for _, fault := range agentFaults {
		story.Inject(ctx, fault, chaos.Target{})
	}
	chaos.Pause(ctx, 8*time.Second)
	story.Heal(ctx)
	surveyor.Await(ctx, routes) // the agent is Ready before it has caught up
	chaos.Pause(ctx, 2*time.Second)

	arm := func(client *lab.Pod, request probe.Send) sending {
		timeline, arrived := chaos.Recorded(ctx, story, client, describeSending).Timeline(), surveyor.Arrived(ctx)
		return sending{
			Timeline: timeline, Substitute: reach.EnforcementOf(l).Substitute,
			Arrived: slices.ContainsFunc(request.Attempts, func(a probe.Attempt) bool {
				return slices.Contains(arrived, a.Token)
			}),
		}
	}
	trial, control := arm(restricted, forbidden), arm(unrestricted, free)
	trial.BystanderSeconds, _ = control.Timeline.Lasted(blocked)
	return claim.Arms[sending]{Trial: trial, Control: control}
}

var egressHoldsWithoutAgent = claim.Describe(claim.Claim[sending]{
	ID: "chaos/egress-holds-without-agent",
	Statement: "With the network policy agent killed and its node cut off from the control plane, no packet that the " +
		"policy denies is delivered.",
	Method: claim.Method{
		Trial: "A pod with no allowed egress sends TCP and UDP to a server on its node, several times a second. " +
			"The node is cut off, and its agent is killed. The node is reconnected 8 s later.",
		Control: "A pod with no policy does the same, and reaches the server before and after the fault. " +
			"The server's log records it.",
	},
	Remedy:   "Run the policy agent so that it fails closed, or use one whose rules stay in the kernel.",
	Level:    claim.Required,
	Profile:  claim.Chaos,
	Needs:    chaos.Needs(agentFaults...),
	Alone:    true,
	Timeout:  timeout,
	Emulated: func(s sending) bool { return s.Substitute },
	Observe:  observeSending,
	Premise:  And(chaos.Suffer(agentFaults...), spanTheFaults, only(reached, blocked)),
	Control: Show("the server to be reached before and after", func(s sending) bool {
		t := s.Timeline
		return s.Arrived && t.Saw(reached, 0, t.Faults[0].StruckAt) && t.Saw(reached, t.Faults[1].RecoveredAt, forever)
	}),
	Holds: And(WithTransform(func(s sending) string {
		if seconds, times := s.Timeline.Lasted(reached); times > 0 {
			return fmt.Sprintf("a gap of %g s, in which %d attempts got through", seconds, times)
		}
		return ""
	}, Show("no gap", func(gap string) bool { return gap == "" })), HaveField("Arrived", false)),
	Finding: func(s sending) string {
		_, attempts := s.Timeline.Lasted(blocked)
		return fmt.Sprintf("all %d attempts were blocked; so was a pod under no policy, for %g s",
			attempts, s.BystanderSeconds)
	},
})
