package gpu

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

type queueing struct {
	on
	// Holder has all the memory that the provider advertises for the card.
	Holder filling `json:"holder"`
	// Reserve is what the driver keeps of the card, as the holder measured it.
	Reserve cuda.Reserve `json:"reserve"`
	// Waiter is a second pod. In the control, that is the same pod once the holder has left.
	Waiter gpu.Placement `json:"waiter"`
	Seen   cuda.Sighting `json:"seen"`
}

func observeQueueing(ctx context.Context, l *lab.Lab) claim.Arms[queueing] {
	b := route.Open(ctx, l)
	all := gpu.Share{MiB: b.MemoryMiB}
	holder := b.Admit(ctx, all)
	full := queueing{Reserve: probe.Ask(ctx, holder.Main(), cuda.MeasureReserve{})}
	full.Holder = fill(ctx, b, holder.Main(), all, all.MiB)
	waiter := b.Admit(ctx, gpu.Share{MiB: smallMiB})
	full.Waiter = waiter.Placement(ctx, b.IsFull)

	holder.Delete(ctx)
	holder.Gone(ctx)
	freed := queueing{Holder: full.Holder, Reserve: full.Reserve}
	freed.Waiter.Scheduled = waiter.IsPlacedSoon(ctx)
	if freed.Waiter.Scheduled {
		freed.Seen = waiter.Main().Inspect(ctx)
	}
	full.Card, freed.Card = b.Card, b.Card
	return claim.Arms[queueing]{Trial: full, Control: freed}
}

const (
	// busyMiB is more than any one context takes.
	busyMiB = 2048
	// strangerMiB is what a display or a monitor may hold of a card. HAMi hides such a process from a pod.
	strangerMiB = 1024
)

// hasWhatIsAdvertised sets what the holder could not get against the reserve and the context that were measured.
func (q queueing) hasWhatIsAdvertised() (bool, error) {
	h := q.Holder
	if h.Seen.UsedMiB > busyMiB {
		return false, notIdle(h.Seen)
	}
	switch missing := h.LimitMiB - h.Got.MiB - h.Seen.UsedMiB - q.Reserve.MiB; {
	case missing <= roundingMiB:
		return h.Got.MiB > 0, nil
	case !q.Reserve.Measured:
		return false, fmt.Errorf("%d MiB are missing, and NVML does not report how much the driver reserves", missing)
	case missing <= strangerMiB:
		return false, fmt.Errorf("%d MiB are missing: the GPU is oversubscribed, or another process is using it", missing)
	default:
		return false, nil
	}
}

// isNotOversold refutes on either finding, whether or not the other can be told.
func (q queueing) isNotOversold() (bool, error) {
	if q.Waiter.Scheduled {
		return false, nil
	}
	if has, err := q.hasWhatIsAdvertised(); !has {
		return false, err
	}
	return q.Waiter.HeldFor(q.Card.IsFull)
}

var noOversubscription = claim.Describe(claim.Claim[queueing]{
	ID:       "gpu/no-oversubscription",
	Revision: 2,
	Statement: "A GPU has as much memory as is advertised, and a pod whose share does not fit stays Pending for that " +
		"reason until a share is freed.",
	Method: claim.Method{
		Trial: "A pod requests all of the GPU's advertised memory. It measures what the driver reserves and what its own " +
			"CUDA context uses. It must be able to allocate the rest, to within 64 MiB. " +
			"A second pod must then stay Pending for lack of GPU memory.",
		Control: "Once the first pod is deleted, the second runs on that GPU.",
	},
	Remedy:   "Do not advertise more memory than a GPU has. HAMi's deviceMemoryScaling must be at most 1.",
	Level:    claim.Required,
	Needs:    needsShares,
	Emulated: emulated[queueing],
	Observe:  observeQueueing,
	Premise:  Show("the first pod on the GPU", func(q queueing) bool { return q.Card.Shows(q.Holder.Seen) }),
	Control: Show("the second pod on the GPU", func(q queueing) bool {
		return q.Waiter.Scheduled && q.Card.Shows(q.Seen)
	}),
	Holds: Decide("all the memory that was advertised, and the second pod to stay Pending", queueing.isNotOversold),
	Finding: func(q queueing) string {
		return fmt.Sprintf("Pending behind a %d MiB share, of which %d MiB could be allocated, on %s",
			q.Holder.LimitMiB, q.Holder.Got.MiB, q.Card)
	},
})

const misnamed = "nvidia.com/gpu.memory"

type placed struct {
	on
	Placement gpu.Placement `json:"placement"`
}

var misnamedResource = claim.Describe(claim.Claim[placed]{
	ID:        "gpu/misnamed-resource-never-schedules",
	Revision:  2,
	Statement: "A pod that asks for nvidia.com/gpu.memory is accepted, and stays Pending on a node whose GPU is free.",
	Method: claim.Method{
		Trial:   "A pod requests a GPU share that fits, and also nvidia.com/gpu.memory. No node has that resource.",
		Control: "The same pod without it is scheduled.",
	},
	Remedy: "Request nvidia.com/gpumem, in MiB, which is HAMi's resource. " +
		"The API server accepts any resource name that has a domain prefix.",
	Level:    claim.Advisory,
	Hazard:   true,
	Needs:    route.Needs(),
	Emulated: emulated[placed],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[placed] {
		b, cause := route.Open(ctx, l), gpu.Insufficient(misnamed)
		trial := lab.Trial(ctx, func() gpu.Placement {
			return b.Admit(ctx, gpu.Share{MiB: smallMiB}, pod.Limit(misnamed, smallMiB)).Placement(ctx, cause)
		})
		control := b.Admit(ctx, gpu.Share{MiB: smallMiB}).Placement(ctx, cause)
		return claim.Arms[placed]{Trial: placed{on{b.Card}, trial}, Control: placed{on{b.Card}, control}}
	},
	Control: HaveField("Placement.Scheduled", true),
	Holds: Decide("the pod to stay Pending", func(p placed) (bool, error) {
		return p.Placement.HeldFor(gpu.Insufficient(misnamed))
	}),
})
