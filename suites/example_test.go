package suites_test

import (
	"context"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/cli"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	_ "github.com/haruspex/haruspex/suites" // For one suite only, import such as suites/userns.
)

func makeDevices(ctx context.Context, l *lab.Lab) claim.Arms[probe.Outcome] {
	trial, control := l.Pod(ctx, pod.Restricted), l.Pod(ctx, pod.Privileged)
	attempt := probe.MakeDevice{Path: probe.Scratch + "/device"}
	return claim.Arms[probe.Outcome]{Trial: probe.Ask(ctx, trial, attempt), Control: probe.Ask(ctx, control, attempt)}
}

// One run tries the built-in claims and yours, and signs one report. `run --focus ^acme/` tries only yours.
func Example() {
	claim.Describe(claim.Claim[probe.Outcome]{
		ID:        "acme/no-devices", // a suite name of your own cannot clash with a built-in claim
		Statement: "A restricted pod cannot make a device file.",
		Method:    claim.Method{Trial: "A restricted pod tries to make one.", Control: "A privileged pod makes one."},
		Level:     claim.Required,
		Needs:     []need.Need{need.PrivilegedPods},
		Observe:   makeDevices,
		Control:   match.HaveSucceeded(),
		Holds:     match.BeDeniedWith("EPERM"),
	})
	cli.Main()
}
