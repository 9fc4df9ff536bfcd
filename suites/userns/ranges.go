package userns

import (
	"context"
	"slices"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

const podsCompared = 4

// neighbours are pods that run side by side, as their node sees them.
type neighbours []probe.Identity

func (n neighbours) overlap(idMap func(probe.Identity) []probe.IDRange) bool {
	var taken []probe.IDRange
	for _, process := range n {
		for _, ids := range idMap(process) {
			if slices.ContainsFunc(taken, ids.Overlaps) {
				return true
			}
		}
		taken = append(taken, idMap(process)...)
	}
	return false
}

func users(process probe.Identity) []probe.IDRange  { return process.UIDMap }
func groups(process probe.Identity) []probe.IDRange { return process.GIDMap }

var rangesAreDisjoint = claim.Describe(claim.Claim[neighbours]{
	ID:        "userns/ranges-are-disjoint",
	Statement: "Pods with their own user namespaces on one node get user and group ID ranges that do not overlap.",
	Method: claim.Method{
		Trial:   "Four pods with hostUsers: false run at once, and the node agent reads their id maps.",
		Control: "The same comparison finds that two ordinary pods overlap.",
	},
	Remedy: "Check the kubelet's subordinate id ranges, and that no admission step removes hostUsers.",
	Level:  claim.Required,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[neighbours] {
		pods := []*lab.Pod{l.Pod(ctx), l.Pod(ctx)}
		for range podsCompared {
			pods = append(pods, l.Pod(ctx, pod.OwnUsers))
		}
		// A range is free again when its pod ends, so all must run before any is read.
		for _, p := range pods {
			p.Running(ctx)
		}
		var seen neighbours
		for _, p := range pods {
			seen = append(seen, p.Process(ctx).Identity)
		}
		return claim.Arms[neighbours]{Control: seen[:2], Trial: seen[2:]}
	},
	Premise: Every(Show("a process with id maps", func(process probe.Identity) bool {
		return len(process.UIDMap) > 0 && len(process.GIDMap) > 0
	})),
	Control: Show("ranges that overlap", func(n neighbours) bool { return n.overlap(users) && n.overlap(groups) }),
	Holds: Show("four pods with no id in common", func(n neighbours) bool {
		return len(n) == podsCompared && !n.overlap(users) && !n.overlap(groups)
	}),
})
