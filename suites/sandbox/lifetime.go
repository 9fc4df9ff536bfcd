package sandbox

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/agentsandbox"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

const (
	// notice is how far ahead shutdownTime is set, and soon how long after it the workload may still run.
	notice, soon = 3 * time.Second, 15 * time.Second
)

type lifetime struct {
	// Before and After count the workload's processes on the node.
	Before int `json:"before"`
	After  int `json:"after"`
	// SecondsPast is when After was counted, from the trial's shutdownTime.
	SecondsPast float64 `json:"secondsPast"`
	Reason      string  `json:"reason"`
}

func observeLifetimes(ctx context.Context, l *lab.Lab) claim.Arms[lifetime] {
	limited, unlimited := agentsandbox.Bare(ctx, l, pod.Mode(probe.Stubborn)), agentsandbox.Bare(ctx, l, pod.Mode(probe.Stubborn))
	processes := func(s *agentsandbox.Sandbox) int { return probe.Ask(ctx, l.Node, probe.Count{Marker: s.Marker(ctx)}) }
	trial, control := lifetime{Before: processes(limited)}, lifetime{Before: processes(unlimited)}
	deadline := time.Now().Add(notice).Truncate(time.Second)
	limited.ShutDownAt(ctx, deadline)
	lab.Within(ctx, notice+soon, "watching the workload", func(context.Context) (bool, error) {
		trial.After, trial.SecondsPast = processes(limited), time.Since(deadline).Round(100*time.Millisecond).Seconds()
		return trial.After == 0, nil
	})
	control.After, control.SecondsPast = processes(unlimited), trial.SecondsPast
	trial.Reason, control.Reason = limited.Reason(ctx), unlimited.Reason(ctx)
	return claim.Arms[lifetime]{Trial: trial, Control: control}
}

var timeLimited = claim.Describe(claim.Claim[lifetime]{
	ID:        "sandbox/time-limited",
	Statement: "A sandbox's workload is gone within 15 s of its shutdownTime, even if it ignores SIGTERM.",
	Method: claim.Method{
		Trial:   "A running Sandbox with a grace period of 1 s is given a shutdownTime. The node looks for its process, and the Sandbox must report SandboxExpired.",
		Control: "The same workload with no shutdownTime still runs then.",
	},
	Remedy:  "The pod's terminationGracePeriodSeconds comes on top of shutdownTime, so keep it short. Nothing expires while the controller is down.",
	Level:   claim.Required,
	Needs:   []need.Need{need.AgentSandbox, need.NodeAccess},
	Timed:   true,
	Observe: observeLifetimes,
	Premise: HaveField("Before", 1),
	Control: HaveField("After", 1),
	Holds: Show("no process, on time and for expiry", func(seen lifetime) bool {
		return seen.After == 0 && seen.SecondsPast >= 0 && seen.SecondsPast <= soon.Seconds() && seen.Reason == "SandboxExpired"
	}),
	Finding: func(seen lifetime) string { return fmt.Sprintf("gone after %g s", seen.SecondsPast) },
})
