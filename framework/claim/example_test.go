package claim_test

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

// Call Describe in a package variable's declaration, so that the claim is registered before main starts.
func ExampleDescribe() {
	claim.Describe(claim.Claim[probe.Identity]{
		ID:        "acme/root-is-remapped",
		Statement: "A pod with its own user namespace shares no user or group with the node.",
		Method: claim.Method{
			Trial:   "A pod with hostUsers: false reads its ID maps.",
			Control: "An ordinary pod reads its own.",
		},
		Level: claim.Required,
		Needs: []need.Need{need.UserNamespaces, need.RootPods},
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[probe.Identity] {
			trial, control := l.Pod(ctx, pod.OwnUsers), l.Pod(ctx)
			return claim.Arms[probe.Identity]{
				Trial:   probe.Ask(ctx, trial, probe.Identify{}),
				Control: probe.Ask(ctx, control, probe.Identify{}),
			}
		},
		Premise: match.BeRoot(),
		Control: match.Show("the node's own IDs", func(i probe.Identity) bool { return !i.IsRemapped() }),
		Holds:   match.BeRemapped(),
	})
}

// A denial proves nothing unless the same attempt works in the control.
func ExampleClaim_Judge() {
	c := claim.Claim[probe.Outcome]{Control: match.HaveSucceeded(), Holds: match.BeDeniedWith("EACCES")}
	denied, succeeded := probe.Outcome{Errno: "EACCES"}, probe.Outcome{Succeeded: true}
	for _, evidence := range []claim.Arms[probe.Outcome]{
		{Trial: denied, Control: succeeded},
		{Trial: succeeded, Control: succeeded},
		{Trial: denied, Control: denied},
	} {
		judged := c.Judge(evidence)
		fmt.Printf("%s: %s\n", judged.Verdict, judged.Reason)
	}
	// Output:
	// proven: the trial held, and the control gave the other answer
	// refuted: the trial broke the claim: expected EACCES, but it succeeded
	// inconclusive: the control did not give the other answer: expected success, but it failed with EACCES
}
