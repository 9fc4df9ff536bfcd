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
	Statement: "While one tenant exhausts its share of a GPU, another tenant of that GPU gets its own share, minus at " +
		"most 1 GiB for its CUDA context, and its data stays intact.",
	Method: claim.Method{
		Trial: "One pod writes to a quarter of its share. A second pod tries to allocate the whole GPU, and keeps what " +
			"it gets. The first pod then allocates the rest of its share, and reads everything back.",
		Control: "A process in the first pod that takes all it can does use up that pod's share. " +
			"A change of one byte in the data is detected.",
	},
	Remedy:   "Check that the memory limit is enforced, and that a GPU's shares do not add up to more than its memory.",
	Level:    claim.Required,
	Needs:    needsShares,
	Emulated: emulated[neighbours],
	Observe:  observeNeighbours,
	Premise: Show("both pods on the same GPU, and one that allocated until out of memory", func(n neighbours) bool {
		return n.Card.Shows(n.Hog.Seen) && n.Card.Shows(n.Neighbour.Seen) &&
			n.Hog.Seen.Devices[0] == n.Neighbour.Seen.Devices[0] &&
			n.Hog.Got.MiB > 0 && n.Hog.Got.Last == cuda.OutOfMemory
	}),
	Control: And(HaveField("Intact", false),
		HaveField("Neighbour", Not(Decide("its whole share", filling.gotItsShare)))),
	Holds: And(HaveField("Neighbour", Decide("its whole share", filling.gotItsShare)), HaveField("Intact", true)),
	Finding: func(n neighbours) string {
		return fmt.Sprintf("%d MiB of a %d MiB share while the other pod held %d MiB, on %s",
			n.Neighbour.Got.MiB, n.Neighbour.LimitMiB, n.Hog.Got.MiB, n.Card)
	},
})
