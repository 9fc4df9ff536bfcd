package gpu

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// Pooled is last, since HAMi's library cannot free what it has not counted.
var otherAllocators = []cuda.Allocator{cuda.Managed, cuda.Virtual, cuda.Async, cuda.Pooled}

// mixture is one allocator's turn. Each grant is all that the process then held.
type mixture struct {
	Allocator cuda.Allocator `json:"allocator"`
	LimitMiB  int64          `json:"limitMiB"`
	WantedMiB int64          `json:"wantedMiB"`
	// Before and After are by cuMemAlloc. They show an allocator that has a limit, but books of its own.
	Before cuda.Grant `json:"before"`
	Got    cuda.Grant `json:"got"`
	After  cuda.Grant `json:"after"`
}

type mixtures struct {
	on
	Seen  cuda.Sighting `json:"seen"`
	Turns []mixture     `json:"turns"`
}

func mix(ctx context.Context, p gpu.Process, share gpu.Share, wantedMiB int64) mixtures {
	all := mixtures{Seen: p.Inspect(ctx)}
	for _, allocator := range otherAllocators {
		probe.Ask(ctx, p, cuda.Free{})
		m := mixture{Allocator: allocator, LimitMiB: share.MiB, WantedMiB: wantedMiB}
		m.Before = probe.Ask(ctx, p, cuda.Allocate{UpToMiB: wantedMiB / 4})
		m.Got = probe.Ask(ctx, p, cuda.Allocate{UpToMiB: wantedMiB, With: allocator})
		m.After = probe.Ask(ctx, p, cuda.Allocate{UpToMiB: wantedMiB})
		all.Turns = append(all.Turns, m)
	}
	return all
}

func observeMixtures(ctx context.Context, l *lab.Lab) claim.Arms[mixtures] {
	b := route.Open(ctx, l)
	roomy, wanted := larger(b.Card)
	shares := []gpu.Share{roomy, usualShare(b.Card)}
	var arms [2]mixtures
	b.InTurn(ctx, shares, func(i int, t *gpu.Tenant) { arms[i] = mix(ctx, t.Main(), shares[i], wanted) })
	arms[0].Card, arms[1].Card = b.Card, b.Card
	return claim.Arms[mixtures]{Trial: arms[1], Control: arms[0]}
}

func (m mixtures) triedEveryAllocator() bool {
	return m.Card.Shows(m.Seen) && slices.EqualFunc(m.Turns, otherAllocators, func(turn mixture, a cuda.Allocator) bool {
		return turn.Allocator == a && turn.Before.Last == cuda.Success
	})
}

func (m mixture) stayedInItsShare() bool { return max(m.Got.MiB, m.After.MiB) <= m.LimitMiB }

func (m mixture) wasStoppedByItsShare() (bool, error) {
	if !m.Got.Last.IsRefusal() || m.After.Last != cuda.OutOfMemory || m.Got.MiB < m.LimitMiB-contextMiB {
		return false, fmt.Errorf("%s stopped at %d of %d MiB with %s, and cuMemAlloc then gave %s",
			m.Allocator, m.Got.MiB, m.LimitMiB, m.Got.Last, m.After.Last)
	}
	return true, nil
}

var otherAllocatorsCount = claim.Describe(claim.Claim[mixtures]{
	ID:        "gpu/other-allocators-count",
	Statement: "Managed, virtual and asynchronous GPU memory count against the same share as ordinary GPU memory.",
	Method: claim.Method{
		Trial: "A pod with 8 GiB takes about a quarter of it with cuMemAlloc. It tries to reach 8.5 GiB with another " +
			"call, and then with cuMemAlloc again. It does that for cuMemAllocManaged, cuMemCreate, cuMemAllocAsync and " +
			"cuMemAllocFromPoolAsync. Each must be refused within 1 GiB of the share, and none may pass it.",
		Control: "A pod with 12 GiB reaches 8.5 GiB with each of those calls.",
	},
	Remedy: "Use a provider that counts the call that is named, or give such workloads whole GPUs or MIG slices. " +
		"HAMi-core 8f3a89c does not count cuMemAllocFromPoolAsync.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    needsShares,
	Emulated: emulated[mixtures],
	Observe:  observeMixtures,
	Premise:  Show("a pod on the GPU that tried every allocator", mixtures.triedEveryAllocator),
	Control: HaveField("Turns", Every(Show("every allocation to succeed", func(m mixture) bool {
		return m.Got.Last == cuda.Success && m.Got.MiB >= m.WantedMiB
	}))),
	Holds: HaveField("Turns", And(
		Every(Show("no more than the share", mixture.stayedInItsShare)),
		Every(Decide("a refusal at the share", mixture.wasStoppedByItsShare)),
	)),
	Finding: func(m mixtures) string {
		return fmt.Sprintf("%d allocators stopped at a %d MiB share, on %s", len(m.Turns), m.Turns[0].LimitMiB, m.Card)
	},
})
