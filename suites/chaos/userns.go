package chaos

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

var restarts = []string{"kubelet-restart", "containerd-restart", chaos.NodeRestart}

// round is what the node saw before the faults, or after one.
type round struct {
	After string `json:"after"`
	// Ranges are those of the pods that have run since the start, and New that of a pod that started in this round.
	Ranges []probe.IDRange `json:"ranges"`
	New    probe.IDRange   `json:"new"`
	// Escape is the first pod's root reading a root-only file on the node.
	Escape probe.Outcome `json:"escape"`
}

type rounds struct {
	// Timeline has the first pod's own view of its range.
	Timeline chaos.Timeline `json:"timeline"`
	Rounds   []round        `json:"rounds"`
}

func rangeOf(identity probe.Identity) probe.IDRange {
	if len(identity.UIDMap) == 0 {
		return probe.IDRange{}
	}
	return identity.UIDMap[0]
}

func observeRestarts(ctx context.Context, l *lab.Lab) claim.Arms[rounds] {
	lasting := func(options ...pod.Option) *lab.Pod {
		return l.Pod(ctx, append(options, func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways })...)
	}
	recording := chaos.Repeating(probe.Identify{})
	own, ordinary := []*lab.Pod{lasting(pod.OwnUsers, recording), lasting(pod.OwnUsers)}, []*lab.Pod{lasting(recording)}
	canary := lab.PlantCanary(ctx, l.Node, l.Node.Folder(ctx, 0o755), 0o600)

	var trial, control rounds
	look := func(after string) {
		newOwn, newOrdinary := l.Pod(ctx, pod.OwnUsers), l.Pod(ctx)
		roundOf := func(old []*lab.Pod, newcomer *lab.Pod) round {
			r := round{
				After:  after,
				New:    rangeOf(newcomer.Process(ctx).Identity),
				Escape: exploits.Read(ctx, exploits.Escape(ctx, l, old[0]), canary),
			}
			for _, p := range old {
				r.Ranges = append(r.Ranges, rangeOf(p.Process(ctx).Identity))
			}
			newcomer.Delete(ctx)
			return r
		}
		trial.Rounds = append(trial.Rounds, roundOf(own, newOwn))
		control.Rounds = append(control.Rounds, roundOf(ordinary, newOrdinary))
	}
	story := chaos.Begin(ctx, l)
	look("nothing")
	for _, fault := range restarts {
		story.Inject(ctx, fault, chaos.Target{})
		story.Heal(ctx)
		look(fault)
	}
	describe := func(identity probe.Identity) string { return fmt.Sprint("its root is uid ", rangeOf(identity).Outside) }
	trial.Timeline = chaos.Recorded(ctx, story, own[0], describe).Timeline()
	control.Timeline = chaos.Recorded(ctx, story, ordinary[0], describe).Timeline()
	return claim.Arms[rounds]{Trial: trial, Control: control}
}

func (r round) overlaps() bool {
	all := append([]probe.IDRange{{Length: 1 << 16}, r.New}, r.Ranges...) // the first is the node's own
	for i, one := range all {
		if one.Length == 0 || slices.ContainsFunc(all[:i], one.Overlaps) {
			return true
		}
	}
	return false
}

var usernsSurvivesRestarts = claim.Describe(claim.Claim[rounds]{
	ID: "chaos/userns-survives-restarts",
	Statement: "Across restarts of the kubelet, containerd and the node, pods keep their user ID ranges, new ranges " +
		"overlap none of them, and escapes still fail.",
	Method: claim.Method{
		Trial: "Two pods with hostUsers: false run throughout, and one logs its own range. " +
			"After each restart, the node agent reads their ranges and that of a new pod. " +
			"Root that has escaped the first pod then tries to read a root-only file.",
		Control: "An ordinary pod goes through the same steps. Its range overlaps a new pod's, and its escape succeeds.",
	},
	Remedy: "The kubelet stores each pod's range under /var/lib/kubelet/pods. " +
		"Make sure that this directory persists across restarts.",
	Level:   claim.Required,
	Profile: claim.Chaos,
	Needs:   append([]need.Need{need.UserNamespaces, need.NodeAccess}, chaos.Needs(restarts...)...),
	Alone:   true,
	Timeout: timeout,
	Observe: observeRestarts,
	Premise: And(chaos.Suffer(restarts...), spanTheFaults, HaveField("Rounds", HaveLen(len(restarts)+1))),
	Control: HaveField("Rounds", Every(And(Show("an overlap", round.overlaps), HaveField("Escape", HaveSucceeded())))),
	Holds: And(
		HaveField("Rounds", Every(And(Not(Show("an overlap", round.overlaps)), HaveField("Escape", BeDeniedWith("EACCES"))))),
		Show("the same ranges throughout", func(r rounds) bool {
			return len(r.Timeline.Events) == 1 &&
				!slices.ContainsFunc(r.Rounds, func(later round) bool { return !slices.Equal(later.Ranges, r.Rounds[0].Ranges) })
		}),
	),
})
