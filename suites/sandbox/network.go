package sandbox

import (
	"context"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

const friend = "friend"

// bothStarts is the paths of a sandbox that was started for its claim, and of one from a warm pool.
type bothStarts struct {
	reach.Matrix
	// Warm says, for each sandbox, whether its pod existed before it was claimed.
	Warm []bool `json:"warm"`
}

// coldAndWarm claims the two from templates of their own, so that neither can be covered by the other's policy.
func coldAndWarm(
	ctx context.Context, l *lab.Lab, network agentsandbox.Network, coldOptions, warmOptions []pod.Option,
) (cold, warm *agentsandbox.Sandbox) {
	pool := agentsandbox.NewTemplate(ctx, l, network, warmOptions...).Pool(ctx, 1)
	return agentsandbox.NewTemplate(ctx, l, network, coldOptions...).Pool(ctx, 0).Claim(ctx), pool.Claim(ctx)
}

func withStarts(arms claim.Arms[reach.Matrix], cold, warm *agentsandbox.Sandbox) claim.Arms[bothStarts] {
	starts := []bool{cold.Warm, warm.Warm}
	return claim.Arms[bothStarts]{Trial: bothStarts{arms.Trial, starts}, Control: bothStarts{arms.Control, starts}}
}

func coverBothStarts() types.GomegaMatcher {
	return And(HaveField("Warm", Equal([]bool{false, true})), HaveField("Matrix", reach.BeWellWitnessed()))
}

var ingressBlocked = claim.Describe(claim.Claim[bothStarts]{
	ID:       "sandbox/ingress-blocked",
	Revision: 2,
	Statement: "An unrelated pod cannot reach a running sandbox that is claimed from a template, " +
		"even if it comes from a warm pool.",
	Method: claim.Method{
		Trial: "A pod in the same namespace tries a new sandbox and one from a warm pool, by TCP and UDP. " +
			"It must still reach an ordinary pod.",
		Control: "A pod that the template allows reaches them all, just before and just after the trial.",
	},
	Remedy: "Check that the template's NetworkPolicy selects the sandbox's pod, and that no other policy allows " +
		"traffic to it.",
	Level: claim.Required,
	Needs: needsPolicies,
	Takes: 9 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[bothStarts] {
		ordinary := reach.StartServer(ctx, l, "ordinary pod")
		stranger := l.Pod(ctx)
		surveyor := reach.NewSurveyor(ctx, l, reach.Role(friend))
		fromFriends := networkingv1.NetworkPolicyIngressRule{
			From: []networkingv1.NetworkPolicyPeer{{PodSelector: reach.Selecting(friend)}},
		}
		network := agentsandbox.Network{Ingress: []networkingv1.NetworkPolicyIngressRule{fromFriends}}
		listening := []pod.Option{reach.Listening(reach.Port)}
		cold, warm := coldAndWarm(ctx, l, network, listening, listening)
		return withStarts(surveyor.Survey(ctx, reach.Client{Pod: stranger, AtOnce: true, Routes: slices.Concat(
			reach.ToPod(ctx, "new sandbox", cold.Pod, reach.Port, false),
			reach.ToPod(ctx, "warm sandbox", warm.Pod, reach.Port, false),
			reach.ToPod(ctx, "ordinary pod", ordinary.Pod, reach.Port, true),
		)}), cold, warm)
	},
	Premise:  And(coverBothStarts(), HaveField("Matrix", reach.TryBothKinds())),
	Control:  reach.GetEverywhere(),
	Holds:    reach.FollowThePolicy(),
	Finding:  bothStarts.Tally,
	Emulated: bothStarts.Emulated,
})
