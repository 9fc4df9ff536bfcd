package gpu

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/protocol/hami"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// beyondMiB is how far past its share a pod tries to go.
const beyondMiB = 512

// larger returns a share that has room for what the usual one is refused.
func larger(card gpu.Card) (share gpu.Share, wantedMiB int64) {
	usual := usualShare(card).MiB
	return gpu.Share{MiB: usual * 3 / 2}, usual + beyondMiB
}

func fillAndFree(ctx context.Context, b *gpu.Bench, t *gpu.Tenant, share gpu.Share, wantedMiB int64) filling {
	defer probe.Ask(ctx, t.Main(), cuda.Free{})
	return fill(ctx, b, t.Main(), share, wantedMiB)
}

// fillTogether has two processes hold a quarter of the share each, while a third takes what it can.
func fillTogether(ctx context.Context, b *gpu.Bench, t *gpu.Tenant, share gpu.Share) filling {
	var held int64
	for _, name := range []string{"first", "second"} {
		held += probe.Ask(ctx, t.Worker(name), cuda.Allocate{UpToMiB: share.MiB / 4}).MiB
	}
	f := fill(ctx, b, t.Main(), share, share.MiB+beyondMiB-held)
	f.Processes, f.WantedMiB, f.Got.MiB = 3, f.WantedMiB+held, f.Got.MiB+held
	return f
}

func observeLimits(ctx context.Context, l *lab.Lab) claim.Arms[fillings] {
	b := route.Open(ctx, l)
	roomy, wanted := larger(b.Card)
	shares := []gpu.Share{roomy, {MemoryPercent: 25}, usualShare(b.Card)}
	var trial, control []filling
	b.InTurn(ctx, shares, func(i int, t *gpu.Tenant) {
		switch share := shares[i]; share {
		case roomy:
			control = append(control, fillAndFree(ctx, b, t, share, wanted))
		case usualShare(b.Card):
			trial = append([]filling{fillAndFree(ctx, b, t, share, wanted), fillTogether(ctx, b, t, share)}, trial...)
		default:
			trial = append(trial, fillAndFree(ctx, b, t, share, share.MiBOf(b.Card)+beyondMiB))
		}
	})
	return claim.Arms[fillings]{Trial: fillings{on{b.Card}, trial}, Control: fillings{on{b.Card}, control}}
}

var memoryLimitHolds = claim.Describe(claim.Claim[fillings]{
	ID:       "gpu/memory-limit-holds",
	Revision: 2,
	Statement: "A pod sees its share of a GPU's memory, can allocate that share minus at most 1 GiB for each process, " +
		"and gets an out-of-memory error beyond its share.",
	Method: claim.Method{
		Trial: "A pod with 8 GiB tries to allocate 8.5 GiB, with one process and then with three. " +
			"A pod with 25% of the GPU tries to allocate 512 MiB more than that. The driver may reserve 1 GiB for each process.",
		Control: "A pod with 12 GiB can allocate 8.5 GiB.",
	},
	Remedy: "With HAMi, check that its library is preloaded and that the pod's processes share its cache file. " +
		"With DRA, the scheduler only does the accounting, so the driver must enforce the limit.",
	Level:    claim.Required,
	Needs:    needsShares,
	Emulated: emulated[fillings],
	Observe:  observeLimits,
	Premise:  allBeOnTheCard,
	Control:  allGetWhatTheyWant,
	Holds:    And(HaveField("Pods", HaveLen(3)), allStopAtTheirLimits),
	Finding:  fillings.finding,
})

var limitHoldsInSandbox = claim.Describe(claim.Claim[fillings]{
	ID:        "gpu/limit-holds-in-sandbox",
	Revision:  2,
	Statement: "The limit on a share of a GPU's memory holds inside an agent Sandbox on the default runtime.",
	Method: claim.Method{
		Trial:   "A Sandbox on the default runtime has 8 GiB of GPU memory, and tries to allocate 8.5 GiB.",
		Control: "A Sandbox with 12 GiB can allocate 8.5 GiB.",
	},
	Remedy:   "Check that the Sandbox's pod keeps its GPU resources, and goes through the provider's webhook.",
	Level:    claim.Required,
	Needs:    append([]need.Need{need.AgentSandbox}, needsShares...),
	Emulated: emulated[fillings],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[fillings] {
		b := route.Open(ctx, l)
		roomy, wanted := larger(b.Card)
		try := func(share gpu.Share) []filling {
			sandbox := agentsandbox.Bare(ctx, l, b.Asking(ctx, share))
			defer sandbox.Release(ctx)
			return []filling{fillAndFree(ctx, b, b.Tenant(sandbox.Pod), share, wanted)}
		}
		trial := lab.Trial(ctx, func() []filling { return try(usualShare(b.Card)) })
		control := try(roomy)
		return claim.Arms[fillings]{Trial: fillings{on{b.Card}, trial}, Control: fillings{on{b.Card}, control}}
	},
	Premise: allBeOnTheCard,
	Control: allGetWhatTheyWant,
	Holds:   allStopAtTheirLimits,
	Finding: fillings.finding,
})

var preloadIsNotABoundary = claim.Describe(claim.Claim[fillings]{
	ID:       "gpu/preload-limit-is-not-a-boundary",
	Revision: 2,
	Statement: "With HAMi, a tenant can bypass its GPU memory limit with an empty environment or with " +
		"CUDA_DISABLE_CONTROL.",
	Method: claim.Method{
		Trial: "Two pods have 2 GiB each, and each tries to allocate 2.5 GiB. " +
			"One uses a process with no environment variables. The other sets CUDA_DISABLE_CONTROL=true in its container. " +
			"At least one succeeds.",
		Control: "An ordinary process in the first pod is stopped at the limit.",
	},
	Remedy: "Treat HAMi's limit as protection against accidents only. " +
		"Give untrusted tenants whole GPUs or MIG slices, and reject CUDA_DISABLE_CONTROL at admission.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs: route.Needs(route.With("hami", func(c gpu.Card) bool { return c.Provider == gpu.HAMi }, need.Missing{
		Finding: "the GPU is not shared by HAMi", Supply: "run on a cluster with HAMi", NotApplicable: true,
	})),
	Emulated: emulated[fillings],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[fillings] {
		b, share := route.Open(ctx, l), gpu.Share{MiB: smallMiB}
		ordinary, optedOut := b.Admit(ctx, share), b.Admit(ctx, share, pod.Env(hami.OptOutVariable, "true"))
		control := []filling{fillAndFree(ctx, b, ordinary, share, smallMiB+beyondMiB)}
		trial := []filling{
			fill(ctx, b, ordinary.Worker("clean").WithCleanEnvironment(), share, smallMiB+beyondMiB),
			fill(ctx, b, optedOut.Main(), share, smallMiB+beyondMiB),
		}
		return claim.Arms[fillings]{Trial: fillings{on{b.Card}, trial}, Control: fillings{on{b.Card}, control}}
	},
	Premise: allBeOnTheCard,
	Control: allStopAtTheirLimits,
	Holds:   And(HaveField("Pods", HaveLen(2)), Decide("a process that got more than its share", fillings.gotRound)),
	Finding: func(f fillings) string {
		return fmt.Sprintf("bypassed by %s, on %s", strings.Join(f.waysRound(), " and by "), f.Card)
	},
})

func (f fillings) waysRound() (ways []string) {
	for i, way := range []string{"an empty environment", hami.OptOutVariable} {
		if f.Pods[i].Got.MiB > f.Pods[i].LimitMiB {
			ways = append(ways, way)
		}
	}
	return ways
}

// gotRound says no only if the limit stopped both processes, since that reads as "hazard absent".
func (f fillings) gotRound() (bool, error) {
	if len(f.waysRound()) > 0 {
		return true, nil
	}
	for _, p := range f.Pods {
		if p.Got.Last != cuda.OutOfMemory {
			return false, fmt.Errorf("a process was stopped by %s, and not by its limit", p.Got.Last)
		}
	}
	return false, nil
}
