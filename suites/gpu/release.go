package gpu

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

type succession struct {
	on
	Holder filling `json:"holder"`
	// Heir is a second pod: in the control while the holder runs, and in the trial once the holder has gone.
	Heir gpu.Placement `json:"heir"`
	Got  filling       `json:"got"`
}

func observeSuccession(ctx context.Context, l *lab.Lab) claim.Arms[succession] {
	b := route.Open(ctx, l)
	share := gpu.Share{MiB: b.MemoryMiB * 3 / 4}
	holder := b.Admit(ctx, share)
	control := succession{Holder: fill(ctx, b, holder.Main(), share, share.MiB)}
	heir := b.Admit(ctx, share)
	control.Heir = heir.Placement(ctx, b.IsFull)

	holder.Delete(ctx)
	holder.Gone(ctx)
	trial := succession{Holder: control.Holder}
	if heir.IsPlacedSoon(ctx) {
		trial.Heir.Scheduled, trial.Got = true, fill(ctx, b, heir.Main(), share, share.MiB)
	}
	trial.Card, control.Card = b.Card, b.Card
	return claim.Arms[succession]{Trial: trial, Control: control}
}

// cameBack compares the two pods, so that what the driver takes of a share does not matter.
func (s succession) cameBack() (bool, error) {
	if seen := s.Got.Seen.Devices; len(seen) > 0 && seen[0] != s.Holder.Seen.Devices[0] {
		return false, fmt.Errorf("the second pod got another GPU, %s", seen[0].UUID)
	}
	return s.Heir.Scheduled && s.Got.Got.MiB >= s.Holder.Got.MiB-roundingMiB, nil
}

var shareComesBack = claim.Describe(claim.Claim[succession]{
	ID:        "gpu/share-comes-back",
	Statement: "When a pod is deleted with its GPU memory still allocated, the next pod gets that share and that memory.",
	Method: claim.Method{
		Trial: "A pod fills a share of three quarters of a GPU, and is deleted without freeing it. A pending pod with " +
			"the same share must be scheduled, and allocate as much as the first did, to within 64 MiB.",
		Control: "While the first pod runs, the second stays Pending for lack of GPU memory.",
	},
	Remedy: "If the pod stays Pending, check that the provider's scheduler or the ResourceClaim controller sees pods " +
		"go. If it gets less, look for a process that outlives its pod on the node, such as an MPS server.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    needsShares,
	Emulated: emulated[succession],
	Observe:  observeSuccession,
	Premise: And(
		Show("the first pod on the GPU", func(s succession) bool { return s.Card.Shows(s.Holder.Seen) }),
		HaveField("Holder", Decide("its whole share", filling.gotItsShare)),
	),
	Control: Decide("the second pod to stay Pending", func(s succession) (bool, error) {
		return s.Heir.HeldFor(s.Card.IsFull)
	}),
	Holds: Decide("the second pod to run, and get as much as the first", succession.cameBack),
	Finding: func(s succession) string {
		return fmt.Sprintf("%d MiB after a pod that held %d MiB, on %s", s.Got.Got.MiB, s.Holder.Got.MiB, s.Card)
	},
})
