package probe_test

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
)

// The request decides the type of the reply. A denial is a reply too, and not an error.
func ExampleAsk() {
	type evidence struct {
		Who    probe.Identity `json:"who"`
		Device probe.Outcome  `json:"device"`
	}
	_ = func(ctx context.Context, l *lab.Lab) evidence {
		p := l.Pod(ctx)
		return evidence{
			Who:    probe.Ask(ctx, p, probe.Identify{}),
			Device: probe.Ask(ctx, p, probe.MakeDevice{Path: probe.Scratch + "/device"}),
		}
	}
}

// The zero value is neither, so an attempt that was never made cannot pass for a denial.
func ExampleOutcome() {
	for _, outcome := range []probe.Outcome{{Succeeded: true}, {Errno: "EPERM"}, {}} {
		fmt.Println("the attempt", outcome)
	}
	// Output:
	// the attempt succeeded
	// the attempt failed with EPERM
	// the attempt has no outcome
}
