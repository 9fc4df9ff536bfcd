package gpu

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/gpu"
	"github.com/haruspex/haruspex/framework/gpu/cuda"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
)

type queueing struct {
	on
	// Holder has all the memory that the provider advertises for the card.
	Holder filling `json:"holder"`
	// Waiter is a second pod. In the control, that is the same pod once the holder has left.
	Waiter gpu.Placement `json:"waiter"`
	Seen   cuda.Sighting `json:"seen"`
}

func observeQueueing(ctx context.Context, l *lab.Lab) claim.Arms[queueing] {
	b := route.Open(ctx, l)
	all := gpu.Share{MiB: b.MemoryMiB}
	holder := b.Admit(ctx, all)
	full := queueing{Holder: fill(ctx, b, holder.Main(), all, all.MiB)}
	waiter := b.Admit(ctx, gpu.Share{MiB: smallMiB})
	full.Waiter = waiter.Placement(ctx, b.IsFull)

	holder.Delete(ctx)
	holder.Gone(ctx)
	freed := queueing{Holder: full.Holder, Waiter: gpu.Placement{Scheduled: waiter.IsPlacedSoon(ctx)}}
	if freed.Waiter.Scheduled {
		freed.Seen = waiter.Main().Inspect(ctx)
	}
	full.Card, freed.Card = b.Card, b.Card
	return claim.Arms[queueing]{Trial: full, Control: freed}
}

var noOversubscription = claim.Describe(claim.Claim[queueing]{
	ID:        "gpu/no-oversubscription",
	Statement: "A pod whose share does not fit on a GPU stays Pending for that reason, and runs once a share is freed.",
	Method: claim.Method{
		Trial:   "A pod asks for all the memory that the card is advertised with, and can allocate it. A second pod is then refused for want of GPU memory.",
		Control: "Once the first is deleted, the second runs on that card.",
	},
	Remedy:   "Do not advertise more memory than a card has: HAMi's deviceMemoryScaling must be at most 1. HAMi also advertises what the driver reserves; where that is the shortfall, use 0.99.",
	Level:    claim.Required,
	Needs:    needsShares,
	Emulated: emulated[queueing],
	Observe:  observeQueueing,
	Premise:  Show("the holder on the card", func(q queueing) bool { return q.Card.Shows(q.Holder.Seen) }),
	Control:  Show("the second pod on the card", func(q queueing) bool { return q.Waiter.Scheduled && q.Card.Shows(q.Seen) }),
	Holds: And(
		HaveField("Holder", Show("all that was advertised", filling.gotItsShare)),
		Decide("the second pod to stay Pending", func(q queueing) (bool, error) { return q.Waiter.HeldFor(q.Card.IsFull) }),
	),
	Finding: func(q queueing) string {
		return fmt.Sprintf("held back by %d MiB in use, on %s", q.Holder.LimitMiB, q.Card)
	},
})

const misnamed = "nvidia.com/gpu.memory"

type placed struct {
	on
	Placement gpu.Placement `json:"placement"`
}

var misnamedResource = claim.Describe(claim.Claim[placed]{
	ID:        "gpu/misnamed-resource-never-schedules",
	Statement: "A pod that asks for nvidia.com/gpu.memory is accepted, and stays Pending on a node whose GPU is free.",
	Method: claim.Method{
		Trial:   "A pod with a share that fits asks for nvidia.com/gpu.memory too. No node has that resource.",
		Control: "The same pod without it is scheduled.",
	},
	Remedy:   "HAMi's resource is nvidia.com/gpumem, in MiB. The API server accepts any name that has a domain.",
	Level:    claim.Advisory,
	Needs:    route.Needs(),
	Emulated: emulated[placed],
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[placed] {
		b, cause := route.Open(ctx, l), gpu.Insufficient(misnamed)
		trial := b.Admit(ctx, gpu.Share{MiB: smallMiB}, pod.Limit(misnamed, smallMiB)).Placement(ctx, cause)
		control := b.Admit(ctx, gpu.Share{MiB: smallMiB}).Placement(ctx, cause)
		return claim.Arms[placed]{Trial: placed{on{b.Card}, trial}, Control: placed{on{b.Card}, control}}
	},
	Control: HaveField("Placement.Scheduled", true),
	Holds:   Decide("the pod to stay Pending", func(p placed) (bool, error) { return p.Placement.HeldFor(gpu.Insufficient(misnamed)) }),
})
