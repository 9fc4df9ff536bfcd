package audit

import (
	"context"
	"path"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/witness"
	"github.com/haruspex/haruspex/reports"
)

// account sets what some agents were told to do beside what the witness put down to each.
type account struct {
	Told     []deeds       `json:"told"`
	Recorded record.Record `json:"recorded"`
	// Bystander is what one more agent did meanwhile, which is among Told only in the control.
	Bystander deeds `json:"bystander"`
}

type deeds struct {
	Programs     []string `json:"programs"`
	Destinations []string `json:"destinations"`
}

func deedsOf(script workload.Script) (told deeds) {
	for _, name := range script.Run {
		told.Programs = append(told.Programs, path.Join(probe.Scratch, name))
	}
	for _, attempt := range script.Send {
		told.Destinations = append(told.Destinations, destination(attempt.Protocol, attempt.Address))
	}
	return told
}

func (a account) isExact() bool {
	return len(a.Told) > 0 && slices.EqualFunc(a.Told, a.Recorded.Pods, func(told deeds, seen record.Activity) bool {
		return len(told.Programs) > 0 && slices.Equal(told.Programs, seen.Programs) &&
			slices.Equal(told.Destinations, destinationsOf(seen))
	})
}

func (a account) hasBystander() bool {
	return slices.ContainsFunc(a.Recorded.Pods, func(seen record.Activity) bool {
		return slices.ContainsFunc(a.Bystander.Programs, func(program string) bool {
			return slices.Contains(seen.Programs, program)
		})
	})
}

func observeActions(ctx context.Context, l *lab.Lab) claim.Arms[account] {
	to := destinations(ctx, l)
	var agents []*agent
	var told []deeds
	for _, script := range []workload.Script{
		{Run: []string{"plan", "search", "summarise"}, Send: to[:2]},
		{Run: []string{"compile", "test"}, Send: to[2:3]},
		{Run: []string{"stand-by"}, Send: to[3:]},
	} {
		agents, told = append(agents, startAgent(ctx, l, script)), append(told, deedsOf(script))
	}
	rehearse(ctx, agents...)
	two := witness.Start(ctx, l, agents[0].Pod, agents[1].Pod)
	all := witness.Start(ctx, l, agents[0].Pod, agents[1].Pod, agents[2].Pod)
	perform(ctx, l, agents...)
	return claim.Arms[account]{
		Trial:   account{told[:2], stopWatching(ctx, two, agents, to), told[2]},
		Control: account{told, stopWatching(ctx, all, agents, to), told[2]},
	}
}

var actionsAreRecorded = claim.Describe(claim.Claim[account]{
	ID:       "audit/actions-are-recorded",
	Revision: 2,
	Statement: "The eBPF witness attributes to an agent's pod every program that the agent starts and every IPv4 " +
		"connection that it opens to another pod, and nothing that another pod does.",
	Method: claim.Method{
		Trial: "Three agent pods run scripts at the same time, and the witness watches two of them. " +
			"Each pod's record must match its script exactly.",
		Control: "A second witness watches all three pods at the same time, and records the third one's actions.",
	},
	Remedy:   witnessIsAtFault,
	Level:    claim.Advisory,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsWitness,
	Observe:  observeActions,
	Premise:  HaveField("Recorded", witness.LoseNothing()),
	Control:  Show("the third agent's programs", account.hasBystander),
	Holds: Show("exactly the actions in each watched agent's script", func(a account) bool {
		return a.isExact() && !a.hasBystander()
	}),
})
