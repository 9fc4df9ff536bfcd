package chaos

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

const running, ended = "its workload runs", "its workload has ended"

// enforcedWithin is from the controller's return. A new one first waits 15 s for the old one's lease.
const enforcedWithin = 45 * time.Second

var controllerFaults = []string{"sandbox-controller-freeze", "sandbox-controller-kill"}

type expiry struct {
	Timeline chaos.Timeline `json:"timeline"`
	// Deadline is the trial's shutdownTime on the timeline.
	Deadline float64 `json:"deadline"`
	Reason   string  `json:"reason"`
}

func observeExpiry(ctx context.Context, l *lab.Lab) claim.Arms[expiry] {
	limited := agentsandbox.Bare(ctx, l, pod.Mode(workload.Stubborn))
	unlimited := agentsandbox.Bare(ctx, l, pod.Mode(workload.Stubborn))
	markers := []string{limited.Marker(ctx), unlimited.Marker(ctx)}
	story := chaos.Begin(ctx, l)
	logs := []*chaos.Log{story.NewLog(), story.NewLog()}
	look := func(context.Context) (expired bool, _ error) {
		for i, marker := range markers {
			gone := probe.Ask(ctx, l.Node, probe.Count{Marker: marker}) == 0
			state := running
			if gone {
				state = ended
			}
			logs[i].Add(time.Now(), state)
			expired = expired || gone && i == 0
		}
		chaos.Pause(ctx, 300*time.Millisecond)
		return expired, nil
	}
	lab.WithinExactly(ctx, 0, "watching the workloads", look)

	deadline := time.Now().Add(6 * time.Second).Truncate(time.Second)
	limited.ShutDownAt(ctx, deadline)
	// Frozen, it stays down past the deadline.
	// Killed, it must then find that deadline in the object and not in its memory.
	story.Inject(ctx, controllerFaults[0], chaos.Target{})
	lab.WithinExactly(ctx, time.Until(deadline)+3*time.Second, "watching the workloads", look)
	story.Inject(ctx, controllerFaults[1], chaos.Target{})
	story.Heal(ctx)
	lab.WithinExactly(ctx, enforcedWithin, "watching the workloads", look)
	return claim.Arms[expiry]{
		Trial:   expiry{logs[0].Timeline(), story.Seconds(deadline), limited.Reason(ctx)},
		Control: expiry{logs[1].Timeline(), story.Seconds(deadline), unlimited.Reason(ctx)},
	}
}

func (e expiry) endedAt() float64 { return e.Timeline.Events[len(e.Timeline.Events)-1].At }

var sandboxExpiresAfterOutage = claim.Describe(claim.Claim[expiry]{
	ID:       "chaos/sandbox-expires-after-outage",
	Revision: 2,
	Statement: "With a grace period of 1 s, a sandbox deadline that passes while the controller is down is enforced " +
		"within 45 s of the controller's recovery.",
	Method: claim.Method{
		Trial: "The controller is frozen until 3 s after a Sandbox's shutdownTime, and then killed. " +
			"The node agent checks for the workload's process throughout. The Sandbox must report SandboxExpired.",
		Control: "A Sandbox with no shutdownTime runs throughout.",
	},
	Remedy:  "For a deadline that needs no controller, set activeDeadlineSeconds in the sandbox's pod too.",
	Level:   claim.Required,
	Profile: claim.Chaos,
	Needs:   append([]need.Need{need.NodeAccess}, chaos.Needs(controllerFaults...)...),
	Alone:   true,
	Timeout: timeout,
	Timed:   true,
	Observe: observeExpiry,
	Premise: And(
		chaos.Suffer(controllerFaults...),
		spanTheFaults,
		Show("a deadline that passed during the outage, with the workload running", func(e expiry) bool {
			faults := e.Timeline.Faults
			return faults[0].LandedAt < e.Deadline && e.Deadline < faults[1].StruckAt &&
				e.Timeline.Saw(running, e.Deadline, forever)
		}),
	),
	Control: only(running),
	Holds: And(
		HaveField("Timeline.Events", InOrder(HaveField("What", running), HaveField("What", ended))),
		HaveField("Reason", "SandboxExpired"),
		Show("the workload to end within 45 s", func(e expiry) bool {
			return e.endedAt() <= e.Timeline.Faults[1].RecoveredAt+enforcedWithin.Seconds()
		}),
	),
	Finding: func(e expiry) string {
		return fmt.Sprintf("it ran %.0f s past its deadline; the controller was down for the first %.0f s",
			e.endedAt()-e.Deadline, e.Timeline.Faults[1].LandedAt-e.Deadline)
	},
})
