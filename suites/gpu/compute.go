package gpu

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

const (
	// HAMi steers towards a share from samples of the card's use, which takes it several seconds.
	warmUp, measureFor = 10 * time.Second, 15 * time.Second
	// tolerance is in percentage points of the whole card's throughput.
	tolerance = 15
)

type computing struct {
	AskedPercent int64 `json:"askedPercent"`
	cuda.Throughput
}

type throughputs struct {
	on
	// Whole is a pod with all of the cores.
	Whole cuda.Throughput `json:"whole"`
	Pods  []computing     `json:"pods"`
}

func (t throughputs) percent(c computing) float64 {
	return 100 * c.LaunchesPerSecond / t.Whole.LaunchesPerSecond
}

func (t throughputs) follow(shares ...int64) bool {
	return slices.EqualFunc(t.Pods, shares, func(c computing, share int64) bool {
		return c.AskedPercent == share && math.Abs(t.percent(c)-float64(share)) <= tolerance
	})
}

func observeThroughputs(ctx context.Context, l *lab.Lab) claim.Arms[throughputs] {
	b := route.Open(ctx, l)
	run := func(percent int64) computing {
		t := b.Admit(ctx, gpu.Share{MiB: smallMiB, CorePercent: percent}, pod.Env(hami.CorePolicyVariable, "force"))
		defer t.Delete(ctx)
		t.Main().Inspect(ctx)
		return computing{percent, probe.Ask(ctx, t.Main(), cuda.Compute{WarmUp: warmUp, For: measureFor})}
	}
	whole, limited, again := run(100), []computing{run(25), run(60)}, run(100)
	return claim.Arms[throughputs]{
		Trial:   throughputs{on{b.Card}, whole.Throughput, limited},
		Control: throughputs{on{b.Card}, whole.Throughput, []computing{again}},
	}
}

var computeShareHolds = claim.Describe(claim.Claim[throughputs]{
	ID:       "gpu/compute-share-holds",
	Revision: 2,
	Statement: "Alone on a GPU and with throttling forced on, a pod's throughput follows its share of the cores, " +
		"within 15 percentage points.",
	Method: claim.Method{
		Trial: "Pods with 25% and 60% of the cores each run a CUDA kernel for 15 s, one at a time. " +
			"They are compared with a pod that has 100%. Each sets GPU_CORE_UTILIZATION_POLICY=force. " +
			"Without it, HAMi does not throttle a pod that is alone on a GPU.",
		Control: "Another pod with 100% runs last, and gets the GPU's full throughput.",
	},
	Remedy: "HAMi throttles between kernel launches, based on samples of GPU utilization. " +
		"If shares must be exact, use MIG.",
	Level: claim.Required,
	Needs: route.Needs(route.With("real-gpu-cores", func(c gpu.Card) bool { return c.SharesCores }, need.Missing{
		Finding: "no real GPU here supports sharing cores, and the emulator cannot test throttling",
		Supply:  "run on a GPU with HAMi, or with a DRA driver that has a cores capacity", NotApplicable: true,
	})),
	Timeout:  5 * time.Minute,
	Emulated: emulated[throughputs],
	Observe:  observeThroughputs,
	Premise: Show("correct results from the CUDA kernel in every pod", func(t throughputs) bool {
		return t.Whole.Correct && t.Whole.LaunchesPerSecond > 0 &&
			!slices.ContainsFunc(t.Pods, func(c computing) bool { return !c.Correct })
	}),
	Control: Show("the GPU's full throughput again", func(t throughputs) bool { return t.follow(100) }),
	Holds:   Show("25% and 60% of the GPU's full throughput", func(t throughputs) bool { return t.follow(25, 60) }),
	Finding: func(t throughputs) string {
		return fmt.Sprintf("%.0f%% for 25%% and %.0f%% for 60%%, on %s", t.percent(t.Pods[0]), t.percent(t.Pods[1]), t.Card)
	},
})
