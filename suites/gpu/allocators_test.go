package gpu

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
)

func TestOtherAllocatorsCount(t *testing.T) {
	r := claimtest.Recorded(t, otherAllocatorsCount)
	for i := range otherAllocators {
		r.RefutedWhen("one is not counted", func(e *mixtures) {
			e.Turns[i].Got = cuda.Grant{MiB: e.Turns[i].WantedMiB, Last: cuda.Success}
		})
		r.RefutedWhen("cuMemAlloc does not see what it took", func(e *mixtures) { e.Turns[i].After.MiB++ })
		r.InconclusiveWhen("it fails for another cause", func(trial, _ *mixtures) {
			trial.Turns[i].Got.Last = "CUDA_ERROR_INVALID_VALUE"
		})
		r.InconclusiveWhen("it is refused far below the share", func(trial, _ *mixtures) { trial.Turns[i].Got.MiB /= 2 })
		r.InconclusiveWhen("the card does not have it", func(_, control *mixtures) {
			control.Turns[i].Got.Last = "CUDA_ERROR_NOT_SUPPORTED"
		})
	}
	r.RefutedWhen("one leaks and an earlier one cannot be told", func(e *mixtures) {
		e.Turns[0].Got.Last, e.Turns[3].Got.MiB = "CUDA_ERROR_INVALID_VALUE", e.Turns[3].WantedMiB
	})
	r.InconclusiveWhen("one is left out", func(trial, _ *mixtures) { trial.Turns = trial.Turns[:3] })
}
