package wasm

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/wasi"
	"github.com/haruspex/haruspex/perf"
)

// notAProgram is the kernel's answer to a runtime that takes a module for a native program.
const notAProgram = "exec format error"

// launch is what came of a pod that was to run the module.
type launch struct {
	// Platform is from the module's answer, if that had the pod's token.
	Platform string `json:"platform,omitempty"`
	ExitCode int32  `json:"exitCode"`
	// NotAProgram is whether the kernel was asked to execute the module, and refused.
	NotAProgram bool `json:"notAProgram"`
	// Neighbour is the platform of an ordinary pod on the node, which ran before and answered afterwards.
	Neighbour string `json:"neighbour"`
	// Start is only measured for a module that runs.
	Start *perf.Comparison `json:"start,omitempty"`
}

func (l launch) ran() bool { return l.Platform == "wasip1/wasm" && l.ExitCode == 0 }

func launchModule(ctx context.Context, l *lab.Lab, neighbour probe.Target, options ...pod.Option) launch {
	request := wasi.Greet{Token: lab.Unique("token")}
	p := start(ctx, l, wasi.Module, request, options...)
	ended := p.Ended(ctx)
	seen := launch{ExitCode: ended.ExitCode}
	if ended.ExitCode != 0 {
		said := ended.Message + string(p.Log(ctx, lab.ProbeContainer))
		seen.NotAProgram = strings.Contains(strings.ToLower(said), notAProgram) // crun gives it a capital
	} else if greeting := lab.Reply[wasi.Greeting](ctx, p, lab.ProbeContainer); greeting.Token == request.Token {
		seen.Platform = greeting.Platform
	}
	seen.Neighbour = probe.Ask(ctx, neighbour, request).Platform
	return seen
}

// timeStart returns the milliseconds from a pod's creation until its program has read its request.
// Both times are by the node's clock. The pod's status would lag by up to a second.
func timeStart(ctx context.Context, l *lab.Lab, neighbour probe.Target, program string, options ...pod.Option) float64 {
	before := probe.Ask(ctx, neighbour, wasi.Greet{}).At
	p := start(ctx, l, program, wasi.Greet{}, options...)
	p.Ended(ctx)
	return float64(lab.Reply[wasi.Greeting](ctx, p, lab.ProbeContainer).At.Sub(before).Milliseconds())
}

func observeLaunch(ctx context.Context, l *lab.Lab) claim.Arms[launch] {
	ordinary := l.Pod(ctx, l.Running(need.WasmProbe))
	ordinary.Running(ctx)
	neighbour := ordinary.Program(wasi.Native)
	trial := lab.Trial(ctx, func() launch { return launchModule(ctx, l, neighbour, inWasmRuntime) })
	control := launchModule(ctx, l, neighbour)
	if trial.ran() {
		l.AwaitQuiet(ctx)
		series := perf.Plan{Unit: "ms", Rounds: perf.MinRounds, Seed: l.Seed(), Warm: true}.Interleave(
			perf.Arm{Name: "module", Sample: func() float64 {
				return timeStart(ctx, l, neighbour, wasi.Module, inWasmRuntime)
			}},
			perf.Arm{Name: "container", Sample: func() float64 { return timeStart(ctx, l, neighbour, wasi.Native) }})
		trial.Start = &perf.Comparison{Numerator: series[0], Denominator: series[1]}
	}
	return claim.Arms[launch]{Trial: trial, Control: control}
}

var moduleRuns = claim.Describe(claim.Claim[launch]{
	ID:        "wasm/module-runs",
	Statement: "A WASI module that was built with Go runs as a pod through a RuntimeClass, beside an ordinary pod.",
	Method: claim.Method{
		Trial: "The module must repeat a token and name its platform, while an ordinary pod runs on the same node. " +
			"Its start is then timed against that of the same source as a native program. The times are not judged.",
		Control: "With no RuntimeClass, the kernel refuses to execute the module.",
	},
	Remedy: "A RuntimeClass is only a name. " +
		"Check which runtime its handler starts in the node's containerd or CRI-O settings.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   needsRuntime,
	Alone:   true,
	Timeout: 5 * time.Minute,
	Observe: observeLaunch,
	Premise: Show("an ordinary pod beside it", func(l launch) bool { return strings.HasPrefix(l.Neighbour, "linux/") }),
	Control: Show(notAProgram, func(l launch) bool { return l.NotAProgram && !l.ran() }),
	Holds:   Show("an answer from wasip1/wasm", launch.ran),
	Finding: func(l launch) string { return fmt.Sprint("start: ", l.Start) },
})
