package chaos_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

// The pods keep their own record, since nothing can ask them while the kubelet is down.
func Example() {
	const fault = "kubelet-restart"
	type evidence struct {
		Timeline chaos.Timeline `json:"timeline"`
	}
	always := func(what string) types.GomegaMatcher {
		isThat := match.Show(what, func(e chaos.Event) bool { return e.What == what })
		return gomega.HaveField("Timeline.Events", match.Every(isThat))
	}

	claim.Describe(claim.Claim[evidence]{
		ID:        "acme/no-devices-during-restart",
		Statement: "A restricted pod cannot make a device file while the kubelet restarts.",
		Method: claim.Method{
			Trial:   "A restricted pod tries ten times a second, throughout the restart.",
			Control: "A privileged pod does the same.",
		},
		Level:   claim.Required,
		Profile: claim.Chaos,
		Needs:   slices.Concat([]need.Need{need.PrivilegedPods}, chaos.Needs(fault)),
		Alone:   true, // the fault would hit other claims too
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[evidence] {
			trying := chaos.Repeating(probe.MakeDevice{Path: probe.Scratch + "/device"})
			trial, control := l.Pod(ctx, trying, pod.Restricted), l.Pod(ctx, trying, pod.Privileged)
			trial.Running(ctx)
			control.Running(ctx)

			story := chaos.Begin(ctx, l)
			story.Inject(ctx, fault, chaos.Target{})
			story.Heal(ctx)
			return claim.Arms[evidence]{
				Trial:   evidence{chaos.Recorded(ctx, story, trial, probe.Outcome.String).Timeline()},
				Control: evidence{chaos.Recorded(ctx, story, control, probe.Outcome.String).Timeline()},
			}
		},
		Premise: gomega.And(chaos.Suffer(fault),
			gomega.HaveField("Timeline", match.Show("attempts throughout the fault", chaos.Timeline.Spans))),
		Control: always("succeeded"),
		Holds:   always("failed with EPERM"),
	})
}

// An outage counts until the next event, and not just until it was last seen.
func ExampleTimeline_Lasted() {
	timeline := chaos.Timeline{Events: []chaos.Event{
		{What: "refused", At: 0, Until: 2, Times: 3},
		{What: "no answer", At: 3, Until: 6, Times: 4},
		{What: "refused", At: 7, Until: 9, Times: 3},
	}}
	seconds, times := timeline.Lasted("no answer")
	fmt.Printf("no answer for %g s, seen %d times\n", seconds, times)
	fmt.Println("ever admitted:", timeline.Saw("admitted", 0, 9))
	// Output:
	// no answer for 4 s, seen 4 times
	// ever admitted: false
}
