package gpu

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

func observeSlices(ctx context.Context, l *lab.Lab) (arms claim.Arms[cardFillings]) {
	for _, b := range gpu.OpenSlices(ctx, l) {
		all := gpu.Share{MiB: b.MemoryMiB}
		process := b.AdmitToSlice(ctx).Main().WithCleanEnvironment()
		control := fill(ctx, b, process, all, all.MiB/2)
		trial := fill(ctx, b, process, all, all.MiB+beyondMiB)
		arms.Trial = append(arms.Trial, cardFilling{b.Card, trial})
		arms.Control = append(arms.Control, cardFilling{b.Card, control})
	}
	return arms
}

var migSliceHolds = claim.Describe(claim.Claim[cardFillings]{
	ID: "gpu/mig-slice-holds",
	Statement: "A pod that claims a MIG slice through DRA sees only that slice and stops at its memory, even with an " +
		"empty environment.",
	Method: claim.Method{
		Trial: "A pod claims a MIG slice. A process with no environment variables tries to allocate 512 MiB more than " +
			"the slice has, and keeps what it gets. If the GPU has a second slice, another pod then does the same there. " +
			"Each must get its slice's memory, minus at most 1 GiB, and no more.",
		Control: "Before that, the same process can allocate half of its slice.",
	},
	Remedy: "Check with nvidia-smi that the GPU is in MIG mode, and that the driver gives the container only the " +
		"device files of its own slice.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    gpu.SliceNeeds,
	Emulated: cardFillings.anyEmulated,
	Observe:  observeSlices,
	Premise:  allHaveADevice,
	Control:  allSucceed,
	Holds:    And(allSeeTheirOwn, allStop),
	Finding: func(all cardFillings) string {
		return fmt.Sprintf("%d MiB of a %d MiB slice, on %s", all[0].Pod.Got.MiB, all[0].Pod.LimitMiB, all[0].Card)
	},
})
