package reach_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
)

// Survey returns both arms: the client's attempts, and an unrestricted pod's on the same routes.
func ExampleSurveyor_Survey() {
	claim.Describe(claim.Claim[reach.Matrix]{
		ID:        "acme/only-the-database",
		Statement: "A pod whose policy allows one port of the database reaches no other port or pod.",
		Method: claim.Method{
			Trial:   "A pod under that policy tries two ports of two servers.",
			Control: "A pod under no policy tries the same.",
		},
		Level: claim.Required,
		Needs: []need.Need{need.NetworkPolicies},
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[reach.Matrix] {
			reach.Restrict(ctx, l, "web", reach.To("database", reach.Port))
			database := reach.StartServer(ctx, l, "the database", reach.Role("database"))
			other := reach.StartServer(ctx, l, "another pod")
			web, surveyor := l.Pod(ctx, reach.Role("web")), reach.NewSurveyor(ctx, l)
			routes := slices.Concat(database.Routes(ctx, true), other.Routes(ctx, false))
			return surveyor.Survey(ctx, reach.Client{Pod: web, Routes: routes})
		},
		Emulated: reach.Matrix.Emulated,
		Premise:  reach.TryBothKinds(),
		Control:  reach.GetEverywhere(),
		Holds:    reach.FollowThePolicy(),
		Finding:  reach.Matrix.Tally,
	})
}

// A path is blocked only if the client was denied and the server saw nothing.
func ExampleFollowThePolicy() {
	c := claim.Claim[reach.Matrix]{Control: reach.GetEverywhere(), Holds: reach.FollowThePolicy()}
	forbidden := reach.Route{To: "another pod", Protocol: probe.UDP, Address: "10.244.1.7:8080"}
	try := func(outcome probe.Outcome, arrived bool) reach.Matrix {
		return reach.Matrix{Paths: []reach.Path{{Route: forbidden, Outcome: outcome, Arrived: arrived}}}
	}
	judge := func(what string, trial reach.Matrix) {
		arms := claim.Arms[reach.Matrix]{Trial: trial, Control: try(probe.Outcome{Succeeded: true}, true)}
		fmt.Printf("%s: %s\n", what, c.Judge(arms).Verdict)
	}

	judge("dropped", try(probe.Outcome{Errno: probe.TimedOut}, false))
	judge("only the reply was dropped", try(probe.Outcome{Errno: probe.TimedOut}, true))
	judge("the client has no network", try(probe.Outcome{Errno: "ENETUNREACH"}, false))
	// Output:
	// dropped: proven
	// only the reply was dropped: refuted
	// the client has no network: inconclusive
}
