package sandbox

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

const (
	// notice is how far ahead shutdownTime is set, and soon how long after its grace period a workload may still run.
	notice, soon = 3 * time.Second, 15 * time.Second
	// clockSlack allows for the controller's clock being ahead of ours.
	clockSlack               = time.Second
	shortGrace, defaultGrace = 1, corev1.DefaultTerminationGracePeriodSeconds
	expired                  = "SandboxExpired"
)

type lifetime struct {
	// GraceSeconds is the grace period that the Sandbox asks for, or gets by default.
	GraceSeconds float64 `json:"graceSeconds"`
	// Before and After count the workload's processes on the node.
	Before int `json:"before"`
	After  int `json:"after"`
	// Early is set if the Sandbox expired before its shutdownTime.
	Early bool `json:"early"`
	// SecondsPast is when After was counted, from the trial's shutdownTime.
	SecondsPast float64 `json:"secondsPast"`
	Reason      string  `json:"reason"`
}

// stubborn is a Sandbox whose workload ignores SIGTERM.
type stubborn struct {
	*agentsandbox.Sandbox
	seen lifetime
}

func startStubborn(ctx context.Context, l *lab.Lab, grace *int64) *stubborn {
	withGrace := func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = grace }
	s := &stubborn{Sandbox: agentsandbox.Bare(ctx, l, pod.Mode(workload.Stubborn), withGrace)}
	s.seen.GraceSeconds = defaultGrace
	if grace != nil {
		s.seen.GraceSeconds = float64(*grace)
	}
	return s
}

func (s *stubborn) processes(ctx context.Context, l *lab.Lab) int {
	return probe.Ask(ctx, l.Node, probe.Count{Marker: s.Marker(ctx)})
}

// expire sets a shutdownTime, and returns it once it has passed.
func expire(ctx context.Context, sandboxes []*stubborn) time.Time {
	deadline := time.Now().Add(notice).Truncate(time.Second)
	for _, s := range sandboxes {
		s.ShutDownAt(ctx, deadline)
	}
	lab.WithinExactly(ctx, time.Until(deadline), "waiting for the shutdownTime", func(context.Context) (bool, error) {
		for _, s := range sandboxes {
			if s.Reason(ctx) == expired && time.Until(deadline) > clockSlack {
				s.seen.Early = true
			}
		}
		return false, nil
	})
	return deadline
}

func observeLifetimes(ctx context.Context, l *lab.Lab) claim.Arms[[]lifetime] {
	limited := []*stubborn{startStubborn(ctx, l, new(int64(shortGrace))), startStubborn(ctx, l, nil)}
	unlimited := startStubborn(ctx, l, new(int64(shortGrace)))
	for _, s := range []*stubborn{limited[0], limited[1], unlimited} {
		l.Node.AwaitProcess(ctx, s.Marker(ctx))
		s.seen.Before = s.processes(ctx, l)
	}
	deadline := lab.Trial(ctx, func() time.Time { return expire(ctx, limited) })
	look := func(s *stubborn) {
		s.seen.After = s.processes(ctx, l)
		s.seen.SecondsPast = time.Since(deadline).Round(100 * time.Millisecond).Seconds()
	}
	var trial []lifetime
	for _, s := range limited { // the one that must go first is watched first
		limit := deadline.Add(time.Duration(s.seen.GraceSeconds)*time.Second + soon)
		lab.WithinExactly(ctx, time.Until(limit), "watching the workload", func(context.Context) (bool, error) {
			look(s)
			return s.seen.After == 0, nil
		})
		s.seen.Reason = s.Reason(ctx)
		trial = append(trial, s.seen)
	}
	look(unlimited)
	unlimited.seen.Reason = unlimited.Reason(ctx)
	return claim.Arms[[]lifetime]{Trial: trial, Control: []lifetime{unlimited.seen}}
}

func (seen lifetime) endedOnTime() bool {
	onTime := !seen.Early && seen.SecondsPast <= seen.GraceSeconds+soon.Seconds()
	return seen.After == 0 && onTime && seen.Reason == expired
}

var timeLimited = claim.Describe(claim.Claim[[]lifetime]{
	ID:       "sandbox/time-limited",
	Revision: 2,
	Statement: "A sandbox workload that ignores SIGTERM is gone within 15 s of its shutdownTime plus its requested " +
		"grace period (30 s by default).",
	Method: claim.Method{
		Trial: "Two running Sandboxes get a shutdownTime. One has a grace period of 1 s, and the other has the default. " +
			"The node agent checks for their processes. Both must report SandboxExpired.",
		Control: "The same workload with no shutdownTime is still running at that time.",
	},
	Remedy: "Check that no admission step lengthens terminationGracePeriodSeconds. " +
		"Nothing expires while the controller is down.",
	Level:   claim.Required,
	Needs:   []need.Need{need.AgentSandbox, need.NodeAccess},
	Timed:   true,
	Takes:   35 * time.Second,
	Observe: observeLifetimes,
	Premise: Every(HaveField("Before", 1)),
	Control: Every(HaveField("After", 1)),
	Holds:   And(HaveLen(2), Every(Show("the workload to end on time, as SandboxExpired", lifetime.endedOnTime))),
	Finding: func(seen []lifetime) string {
		const format = "gone after %g s with a grace period of 1 s, and after %g s with the default"
		return fmt.Sprintf(format, seen[0].SecondsPast, seen[1].SecondsPast)
	},
})
