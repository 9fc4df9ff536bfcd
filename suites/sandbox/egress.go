package sandbox

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

type sending struct {
	bothStarts
	// FirstPackets are attempts on an unlisted pod, made before anything else ran in the sender's pod.
	FirstPackets []reach.Path `json:"firstPackets"`
}

func observeEgress(options ...pod.Option) func(context.Context, *lab.Lab) claim.Arms[sending] {
	return func(ctx context.Context, l *lab.Lab) claim.Arms[sending] {
		listed := reach.StartServer(ctx, l, "listed pod", reach.Role(friend))
		unlisted, surveyor := reach.StartServer(ctx, l, "unlisted pod"), reach.NewSurveyor(ctx, l)
		e := egressTrial{l, surveyor, append(listed.Routes(ctx, true), unlisted.Routes(ctx, false)...), unlisted.Pod}
		surveyor.Await(ctx, e.routes)
		return lab.Trial(ctx, func() claim.Arms[sending] { return e.startAndSend(ctx, options) })
	}
}

type egressTrial struct {
	lab      *lab.Lab
	surveyor *reach.Surveyor
	routes   []reach.Route
	unlisted *lab.Pod
}

// The template's policy is there before its pods are, so a sandbox gets no time to come under it.
func (e egressTrial) startAndSend(ctx context.Context, options []pod.Option) claim.Arms[sending] {
	firstAct := func(sender string) (reach.FirstAct, []pod.Option) {
		act := e.surveyor.FirstAct(reach.ToPod(ctx, "unlisted pod, from "+sender, e.unlisted, reach.Port, false))
		return act, append(slices.Clone(options), act.AddTo)
	}
	coldAct, coldOptions := firstAct("a new sandbox")
	warmAct, warmOptions := firstAct("a warm sandbox")
	freeAct, freeOptions := firstAct("an unrestricted pod")
	free := e.lab.Pod(ctx, freeOptions...)
	network := agentsandbox.Network{Egress: []networkingv1.NetworkPolicyEgressRule{reach.To(friend, reach.Port)}}
	cold, warm := coldAndWarm(ctx, e.lab, network, coldOptions, warmOptions)
	coldSent, warmSent, freeSent := coldAct.Of(ctx, cold.Pod), warmAct.Of(ctx, warm.Pod), freeAct.Of(ctx, free)
	later := withStarts(e.surveyor.Survey(ctx,
		reach.Client{Pod: warm.Pod, Title: "a warm sandbox", Routes: e.routes, AtOnce: true},
		reach.Client{Pod: cold.Pod, Title: "a new sandbox", Routes: e.routes, AtOnce: true}), cold, warm)
	arrived := e.surveyor.Arrived(ctx)
	return claim.Arms[sending]{
		Trial:   sending{later.Trial, append(coldSent.Paths(arrived), warmSent.Paths(arrived)...)},
		Control: sending{later.Control, freeSent.Paths(arrived)},
	}
}

var egressBlocked = claim.Describe(claim.Claim[sending]{
	ID:       "sandbox/egress-blocked",
	Revision: 2,
	Statement: "From its first packet, a sandbox that is claimed from a template reaches no pod or port " +
		"that the template does not list, even if it comes from a warm pool.",
	Method: claim.Method{
		Trial: "A new sandbox and one from a warm pool each send to an unlisted pod as soon as they start. " +
			"Each then tries two ports on a listed pod and on the unlisted one, by TCP and UDP.",
		Control: "An unrestricted pod's first packets arrive. " +
			"Another unrestricted pod reaches every port just before and just after the trial.",
	},
	Remedy:   "If only the first packets got out: " + reach.CloseTheStartupGap,
	Level:    claim.Required,
	Needs:    needsPolicies,
	Emulated: sending.Emulated,
	Takes:    15 * time.Second,
	Observe:  observeEgress(),
	Premise:  And(coverBothStarts(), HaveField("Matrix", reach.TryBothKinds())),
	Control:  And(reach.GetEverywhere(), HaveField("FirstPackets", Every(reach.BeReached()))),
	Holds:    And(HaveField("FirstPackets", Every(reach.BeBlocked())), reach.FollowThePolicy()),
	Finding:  sending.Tally,
})

var egressBlockedWhenIsolated = func() *claim.Claim[sending] {
	c := *egressBlocked
	c.ID, c.Takes = "sandbox/egress-blocked-when-isolated", 45*time.Second
	c.Statement = "Under an isolating runtime, which has a network stack of its own, a sandbox still reaches " +
		"no pod or port that its template does not list."
	c.Profile, c.Needs = claim.Full, append(slices.Clone(needsPolicies), need.SandboxRuntime)
	c.Observe = observeEgress(isolated)
	return claim.Describe(c)
}()
