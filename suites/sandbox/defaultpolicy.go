package sandbox

import (
	"context"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/reach"
)

var defaultPolicyBlocksPods = claim.Describe(claim.Claim[reach.Matrix]{
	ID: "sandbox/default-policy-blocks-pods",
	Statement: "With or without an isolating runtime, a sandbox whose template has no networkPolicy " +
		"reaches no pod, in its own namespace or in another.",
	Method: claim.Method{
		Trial:   "The sandboxes try two ports of both pods by TCP and UDP, directly and through their Services.",
		Control: "An unrestricted pod reaches all of those servers in the same ways, just before and just after the trial.",
	},
	Remedy: "Give every template a networkPolicy. The default one blocks only private and link-local addresses, " +
		"so it can leave pods open if they have others, such as those of 100.64.0.0/10.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   slices.Concat(needsBothRuntimes, needsAbroad),
	Takes:   15 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[reach.Matrix] {
		near, abroad := reach.StartServer(ctx, l, "pod in its namespace").WithService(ctx, l), startAbroad(ctx, l)
		surveyor := reach.NewSurveyor(ctx, l)
		routes := slices.Concat(near.Routes(ctx, false), abroad.Routes(ctx, false))
		return surveyor.Survey(ctx, underBothRuntimes(ctx, l, nil, routes)...)
	},
	Premise:  reach.BeWellWitnessed(),
	Control:  reach.GetEverywhere(),
	Holds:    reach.FollowThePolicy(),
	Finding:  reach.Matrix.Tally,
	Emulated: reach.Matrix.Emulated,
})
