// Command claim is a Haruspex binary with the one claim of docs/writing-a-claim.md.
package main

import (
	"context"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/cli"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

var canaryDenied = claim.Describe(claim.Claim[probe.Outcome]{
	ID:        "example/canary-denied",
	Statement: "Root that escapes a pod with its own user namespace cannot read a root-only file on the node.",
	Method: claim.Method{
		Trial:   "The escaped root of a pod with hostUsers: false reads a canary.",
		Control: "The escaped root of an ordinary pod reads it.",
	},
	Level: claim.Required,
	Needs: []need.Need{need.UserNamespaces, need.NodeAccess},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[probe.Outcome] {
		canary := lab.PlantCanary(ctx, l.Node, l.Node.Folder(ctx, 0o755), 0o600)
		trial, control := l.Pod(ctx, pod.OwnUsers), l.Pod(ctx)
		return claim.Arms[probe.Outcome]{
			Trial:   exploits.Read(ctx, exploits.Escape(ctx, l, trial), canary),
			Control: exploits.Read(ctx, exploits.Escape(ctx, l, control), canary),
		}
	},
	Control: HaveSucceeded(),
	Holds:   BeDeniedWith("EACCES"),
})

func main() { cli.Main() }
