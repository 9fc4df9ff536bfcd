package userns

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

const (
	startMargin, fileMargin = 1.5, 1.25
	startRounds, fileRounds = 9, 15
	workVolume              = "work"
	startsWithin            = 25 * time.Second
)

type overhead struct {
	Start perf.Cost `json:"start"`
	Files perf.Cost `json:"files"`
	// Remapped is whether the node saw each measured pod with ids of its own.
	Remapped []bool `json:"remapped"`
}

// timeStart creates a pod, and stops the clock when the node has its process.
// The pod's status would lag by up to a second.
func timeStart(
	ctx context.Context, l *lab.Lab, ownUsers bool, delay time.Duration,
) (started *lab.Pod, seen probe.Identity, milliseconds float64) {
	options := []pod.Option{pod.EmptyDir(workVolume)}
	if ownUsers {
		options = append(options, pod.OwnUsers)
	}
	if delay > 0 {
		options = append(options, pod.Delayed(delay))
	}
	begun := time.Now()
	started = l.Pod(ctx, options...)
	seen = probe.Ask(ctx, l.Node, probe.Find{Marker: started.Name, Patience: startsWithin})
	return started, seen, float64(time.Since(begun).Milliseconds())
}

func observeOverhead(ctx context.Context, l *lab.Lab) (arms claim.Arms[overhead]) {
	l.Pod(ctx).Process(ctx) // this starts the agent, and fails at once if pods cannot run
	l.AwaitQuiet(ctx)
	latest := map[bool]*lab.Pod{}
	arms.Trial.Start, arms.Control.Start = perf.Plan{Unit: "ms", Rounds: startRounds, Seed: l.Seed()}.Overhead("own users",
		func(ownUsers bool, delay time.Duration) float64 {
			started, seen, took := timeStart(ctx, l, ownUsers, delay)
			latest[ownUsers] = started
			if ownUsers {
				arms.Trial.Remapped = append(arms.Trial.Remapped, seen.IsRemapped())
			} else {
				arms.Control.Remapped = append(arms.Control.Remapped, seen.IsRemapped())
			}
			return took
		})
	arms.Trial.Files, arms.Control.Files = perf.Plan{Unit: "ms", Rounds: fileRounds, Seed: l.Seed()}.Overhead("own users",
		func(ownUsers bool, delay time.Duration) float64 {
			return probe.Ask(ctx, latest[ownUsers].Program(meter.Program), meter.FileWork{
				Dir:   pod.MountPath(workVolume),
				Files: 500,
				KiB:   16,
				Delay: delay,
			})
		})
	return arms
}

// remappedOrUnknown cannot refute: ordinary pods that are as quick as ordinary pods say nothing either way.
func remappedOrUnknown(remapped []bool) (bool, error) {
	if len(remapped) == 0 || slices.Contains(remapped, false) {
		return false, errors.New("not every measured pod had a user namespace of its own")
	}
	return true, nil
}

var overheadIsSmall = claim.Describe(claim.Claim[overhead]{
	ID: "userns/overhead-is-small",
	Statement: "With a user namespace of its own, a pod takes at most 1.5 times as long to start, " +
		"and at most 1.25 times as long for work on small files.",
	Method: claim.Method{
		Trial: "Pods with and without a user namespace start one at a time. " +
			"Each is timed from its creation until its process exists on the node. " +
			"Each kind then writes, reads and removes 500 files of 16 KiB in an emptyDir. " +
			"The median times per file are compared.",
		Control: "An added delay that doubles the time must be measured as over each limit. " +
			"For pod starts the delay is in an init container, which adds more time. " +
			"Two measurements of ordinary pods must agree within the limit.",
	},
	Remedy: "Check that the runtime's snapshotter uses idmapped mounts, and does not change the owner of every " +
		"file in the image.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   []need.Need{need.UserNamespaces, need.NodeAccess},
	Alone:   true,
	Timeout: 10 * time.Minute,
	Observe: observeOverhead,
	Premise: And(
		HaveField("Start.Itself", perf.NoEffect(startMargin)),
		HaveField("Files.Itself", perf.NoEffect(fileMargin)),
	),
	Control: And(
		HaveField("Remapped", Every(BeFalse())),
		HaveField("Start.Overhead", perf.RatioAtLeast(startMargin)),
		HaveField("Files.Overhead", perf.RatioAtLeast(fileMargin)),
	),
	Holds: And(
		HaveField("Remapped", WithTransform(remappedOrUnknown, BeTrue())),
		HaveField("Start.Overhead", perf.RatioAtMost(startMargin)), HaveField("Files.Overhead", perf.RatioAtMost(fileMargin)),
	),
	Finding: func(o overhead) string {
		return fmt.Sprintf("start: %s; files: %s", o.Start.Overhead, o.Files.Overhead)
	},
})
