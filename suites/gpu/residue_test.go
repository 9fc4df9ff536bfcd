package gpu

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestFreedMemoryIsCleared(t *testing.T) {
	r := claimtest.Recorded(t, freedMemoryIsCleared)
	for i := range 3 {
		r.RefutedWhen("one page has the canary", func(e *searches) { e.Searches[i].Finds.Found = 1 })
		r.InconclusiveWhen("nothing is read", func(trial, _ *searches) { trial.Searches[i].Finds.Places = 0 })
		r.InconclusiveWhen("the reader has another card", func(trial, _ *searches) {
			trial.Searches[i].Seen.Devices[0].UUID = "GPU-other"
		})
		r.InconclusiveWhen("the writer misses a canary", func(_, control *searches) { control.Searches[i].Finds.Found-- })
	}
	r.InconclusiveWhen("no memory need have been reused", func(trial, _ *searches) {
		trial.Searches[2].ReadMiB = trial.Card.MemoryMiB - trial.Searches[2].MarkedMiB
	})
}
