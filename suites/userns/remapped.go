package userns

import (
	"context"
	"math"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

type bothViews struct {
	Inside probe.Identity `json:"inside"`
	OnNode probe.Identity `json:"onNode"`
}

var rootIsRemapped = claim.Describe(claim.Claim[bothViews]{
	ID:        "userns/root-is-remapped",
	Statement: "Seen from the node, root in a pod with its own user namespace is an unprivileged user.",
	Method: claim.Method{
		Trial:   "A pod with hostUsers: false runs as root, and the node agent reads its process's ids.",
		Control: "An ordinary pod's root, read in the same way, is uid 0 on the node.",
	},
	Remedy: "Check that no admission step removes hostUsers, and that the runtime honours it.",
	Level:  claim.Required,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[bothViews] {
		look := func(p *lab.Pod) bothViews {
			return bothViews{Inside: probe.Ask(ctx, p, probe.Identify{}), OnNode: p.Process(ctx).Identity}
		}
		control := l.Pod(ctx)
		trial := lab.Trial(ctx, func() bothViews { return look(l.Pod(ctx, pod.OwnUsers)) })
		return claim.Arms[bothViews]{Trial: trial, Control: look(control)}
	},
	Premise: HaveField("Inside", BeRoot()),
	Control: HaveField("OnNode", BeRoot()),
	Holds: HaveField("OnNode", And(
		Show("a uid and a gid above 65535", func(seen probe.Identity) bool {
			return min(seen.UID, seen.EffectiveUID, seen.GID) > math.MaxUint16
		}),
		BeRemapped(),
	)),
})
