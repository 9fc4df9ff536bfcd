// Package example has a claim that its tests run: from plain `go test`, and as a step of an e2e-framework feature.
package example

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

var rootIsRemapped = claim.Describe(claim.Claim[probe.Identity]{
	ID:        "example/root-is-remapped",
	Statement: "Root in a pod with hostUsers: false is mapped to none of the node's users.",
	Method: claim.Method{
		Trial:   "A pod with hostUsers: false reads its own id maps.",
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
	Premise: BeRoot(),
	Control: Not(BeRemapped()),
	Holds:   BeRemapped(),
})
