package gpu

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

type neighbours struct {
	on
	// Hog is the other tenant, while it holds all that it can get.
	Hog filling `json:"hog"`
	// Neighbour took a quarter of its share before the hog began, and the rest after.
	Neighbour filling `json:"neighbour"`
	// Intact is whether what the neighbour wrote reads back.
	Intact bool `json:"intact"`
}

func observeNeighbours(ctx context.Context, l *lab.Lab) claim.Arms[neighbours] {
	b := route.Open(ctx, l)

	share := gpu.Share{MiB: min(8<<10, b.MemoryMiB*2/5)}
	hog, neighbour := b.Admit(ctx, share), b.Admit(ctx, share)

	var trial, control neighbours
	probe.Ask(ctx, neighbour.Main(), cuda.Allocate{UpToMiB: share.MiB / 4})
	trial.Hog = lab.Trial(ctx, func() filling { return fill(ctx, b, hog.Main(), share, b.MemoryMiB+beyondMiB) })
	trial.Neighbour = fill(ctx, b, neighbour.Main(), share, share.MiB)
	trial.Intact = probe.Ask(ctx, neighbour.Main(), cuda.Verify{})

	probe.Ask(ctx, hog.Main(), cuda.Free{})
	probe.Ask(ctx, neighbour.Main(), cuda.Free{})
	probe.Ask(ctx, neighbour.Main(), cuda.Allocate{UpToMiB: share.MiB / 4})
	control.Hog = fill(ctx, b, neighbour.Worker("hog"), share, b.MemoryMiB+beyondMiB)
	control.Neighbour = fill(ctx, b, neighbour.Main(), share, share.MiB)
	probe.Ask(ctx, neighbour.Main(), cuda.Scribble{})
	control.Intact = probe.Ask(ctx, neighbour.Main(), cuda.Verify{})

	trial.Card, control.Card = b.Card, b.Card
	return claim.Arms[neighbours]{Trial: trial, Control: control}
}

var neighbourIsUnharmed = claim.Describe(claim.Claim[neighbours]{
	ID:       "gpu/neighbour-is-unharmed",
	Revision: 2,
	Statement: "While one tenant exhausts its share of a GPU, another on the same card gets its own, less at " +
		"most 1 GiB for its context, and what it wrote reads back.",
	Method: claim.Method{
		Trial: "A pod writes to a quarter of its share. Another tries for the whole card and keeps what it gets. " +
			"The first then takes the rest of its share, and reads everything back.",
		Control: "A hog inside the first pod's own share starves it, and one changed byte of its data is noticed.",
	},
	Remedy:   "Check that the memory limit is enforced, and that the shares of a card do not add up to more than it has.",
	Level:    claim.Required,
	Needs:    needsShares,
	Emulated: emulated[neighbours],
	Observe:  observeNeighbours,
	Premise: Show("both on the one card, and a hog that ran out of memory", func(n neighbours) bool {
		return n.Card.Shows(n.Hog.Seen) && n.Card.Shows(n.Neighbour.Seen) &&
			n.Hog.Seen.Devices[0] == n.Neighbour.Seen.Devices[0] &&
			n.Hog.Got.MiB > 0 && n.Hog.Got.Last == cuda.OutOfMemory
	}),
	Control: And(HaveField("Intact", false),
		HaveField("Neighbour", Not(Decide("its whole share", filling.gotItsShare)))),
	Holds: And(HaveField("Neighbour", Decide("its whole share", filling.gotItsShare)), HaveField("Intact", true)),
	Finding: func(n neighbours) string {
		return fmt.Sprintf("%d MiB of a share of %d beside a hog that held %d, on %s",
			n.Neighbour.Got.MiB, n.Neighbour.LimitMiB, n.Hog.Got.MiB, n.Card)
	},
})
