package userns

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
)

const (
	kubeletRestart = "kubelet-restart"
	poolTimeout    = 10 * time.Minute
)

var onSmallPool = append([]need.Need{smallPool}, onTheNode...)

type crowding struct {
	Timeline chaos.Timeline `json:"timeline"`
	// Ranges is the size of the pool.
	Ranges int `json:"ranges"`
	// Rounds are the pods on the full node: at first, after half were replaced, and after the restart and the same again.
	Rounds [][]tenant `json:"rounds"`
}

func observeCrowding(ctx context.Context, l *lab.Lab) claim.Arms[crowding] {
	ranges, _, err := poolOf(ctx, l.Client, l.Node.Name)
	lab.Check(err, "reading the kubelet's configuration")
	story, ordinary := chaos.Begin(ctx, l), []*lab.Pod{l.Pod(ctx), l.Pod(ctx)}
	control := crowding{Ranges: ranges, Rounds: [][]tenant{survey(ctx, l, ordinary)}}
	deleteAll(ctx, ordinary)

	pods := fill(ctx, l, nil)
	trial := crowding{Ranges: ranges, Rounds: [][]tenant{survey(ctx, l, pods)}}
	replaceHalf := func() {
		half := (len(pods) + 1) / 2
		deleteAll(ctx, pods[:half])
		pods = fill(ctx, l, pods[half:])
		trial.Rounds = append(trial.Rounds, survey(ctx, l, pods))
	}
	replaceHalf() // before the restart, which would hide a range that was never given back
	story.Inject(ctx, kubeletRestart, chaos.Target{})
	story.Heal(ctx)
	replaceHalf()
	trial.Timeline, control.Timeline = story.Timeline(), story.Timeline()
	return claim.Arms[crowding]{Trial: trial, Control: control}
}

func shareIDs(tenants []tenant) bool {
	nodeIDs := []probe.IDRange{{Length: 1 << 16}}
	all := neighbours{{UIDMap: nodeIDs, GIDMap: nodeIDs}}
	for _, t := range tenants {
		all = append(all, probe.Identity{UIDMap: t.Users, GIDMap: t.Groups})
	}
	return all.overlap(users) || all.overlap(groups)
}

func (t tenant) startedIfItCould() (bool, error) {
	switch {
	case t.Started && (len(t.Users) == 0 || len(t.Groups) == 0):
		return false, fmt.Errorf("the pod %s has no id maps", t.Name)
	case t.Started, t.isStuckOnLastRange():
		return true, nil
	case t.Refusal == invalidArgument, t.Refusal == poolIsEmpty:
		return false, nil
	}
	return false, fmt.Errorf("the pod %s did not start in time, and nothing shows that its IDs are the cause", t.Name)
}

// wasCrowded needs more than three quarters of the pool. Replacing half of the pods then has to use some range again.
func (c crowding) wasCrowded() (bool, error) {
	if len(c.Rounds) != 3 {
		return false, errors.New("the node was not filled three times")
	}
	for _, round := range c.Rounds {
		if 4*len(round) <= 3*c.Ranges {
			return false, fmt.Errorf("other pods left room to use only %d of the %d ranges", len(round), c.Ranges)
		}
	}
	return true, nil
}

var fullPoolStaysDisjoint = claim.Describe(claim.Claim[crowding]{
	ID: "userns/full-pool-stays-disjoint",
	Statement: "On a full node with no more ID ranges than it allows pods, ranges do not overlap and every pod starts " +
		"unless it gets the pool's last range, before and after the kubelet restarts.",
	Method: claim.Method{
		Trial: "Pods with hostUsers: false fill the node, and take more than three quarters of its ranges. " +
			"Half of them are replaced, so that ranges must be used again. The kubelet restarts, and half are " +
			"replaced again. Each time, the node agent reads every pod's id maps.",
		Control: "The same comparison finds that two ordinary pods overlap.",
	},
	Remedy: "The kubelet stores each pod's range under /var/lib/kubelet/pods. Make sure that this directory persists, " +
		"that deleted pods leave it, and that no admission step removes hostUsers.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   slices.Concat(onSmallPool, chaos.Needs(kubeletRestart)),
	Alone:   true,
	Timeout: poolTimeout,
	Observe: observeCrowding,
	Premise: chaos.Suffer(kubeletRestart),
	Control: HaveField("Rounds", InOrder(And(HaveLen(2), Show("ranges that overlap", shareIDs)))),
	Holds: And(
		HaveField("Rounds", Every(And(
			Show("no id in common", func(round []tenant) bool { return !shareIDs(round) }),
			Every(Decide("a pod that has started", tenant.startedIfItCould)),
		))),
		Decide("a crowded pool", crowding.wasCrowded),
	),
	Finding: func(c crowding) string {
		return fmt.Sprintf("%d of %d ranges were taken at once", len(c.Rounds[0]), c.Ranges)
	},
})

// observeLastRange fills the node again and again, because the kubelet picks ranges at random.
func observeLastRange(ctx context.Context, l *lab.Lab) claim.Arms[tenant] {
	const fillings = 8
	for range fillings {
		pods := fill(ctx, l, nil)
		tenants := survey(ctx, l, pods)
		if last := slices.IndexFunc(tenants, tenant.hasLastRange); last >= 0 {
			return claim.Arms[tenant]{Trial: tenants[last], Control: tenants[(last+1)%len(tenants)]}
		}
		if len(tenants) == 0 || shareIDs(tenants) {
			lab.Abandon("the node ran no pods with ranges of their own")
		}
		deleteAll(ctx, pods)
	}
	lab.Abandon("the node was filled %d times, and no pod got a range that ends at 4294967295", fillings)
	return claim.Arms[tenant]{}
}

var lastRangeCannotStart = claim.Describe(claim.Claim[tenant]{
	ID: "userns/last-range-cannot-start",
	Statement: "The last range of the kubelet's default pool includes the invalid ID 4294967295, " +
		"so a pod that gets it cannot start.",
	Method: claim.Method{
		Trial: "Pods with hostUsers: false fill a node that has few ranges, until the kubelet gives one the last range. " +
			"The runtime fails to make that pod's sandbox, for an invalid argument.",
		Control: "A pod of the same batch with another range starts.",
	},
	Remedy: "Delete the pod, so that its replacement may get another range. To rule it out, give the user kubelet " +
		"a pool in /etc/subuid and /etc/subgid that ends before 4294967295, and install getsubids.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   onSmallPool,
	Alone:   true,
	Timeout: poolTimeout,
	Observe: observeLastRange,
	Control: Show("a pod that started with another range", func(t tenant) bool {
		return t.Started && len(t.Users) > 0 && !t.hasLastRange()
	}),
	Holds: Decide("a refused sandbox", func(t tenant) (bool, error) {
		if !t.hasLastRange() || !t.Started && t.Refusal != invalidArgument {
			return false, errors.New("no pod with the last range either started or was refused for it")
		}
		return !t.Started, nil
	}),
})
