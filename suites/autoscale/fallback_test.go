package autoscale

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestFallbackOnEachLoss(t *testing.T) {
	r := claimtest.Recorded(t, fallbackOnEachLoss)
	for i, loss := range sourceLosses {
		r.RefutedWhen(string(loss)+" starts no fallback", func(e *[]stranded) {
			(*e)[i].After, (*e)[i].SilentFor = usualReplicas, 120
		})
	}
	r.InconclusiveWhen("it had too little time", func(trial, _ *[]stranded) {
		(*trial)[0].After, (*trial)[0].SilentFor = usualReplicas, 20
	})
	r.InconclusiveWhen("it fell back too soon", func(trial, _ *[]stranded) { (*trial)[0].Before = fallbackReplicas })
	r.InconclusiveWhen("one still gets its metric", func(trial, _ *[]stranded) { (*trial)[0].SilentFor = 0 })
	r.InconclusiveWhen("a loss is left out", func(trial, _ *[]stranded) { *trial = (*trial)[1:] })
	r.InconclusiveWhen("something else scales", func(_, control *[]stranded) { (*control)[0].After = fallbackReplicas })
}

func TestLostSecret(t *testing.T) {
	r := claimtest.Recorded(t, lostSecret)
	r.RefutedWhen("it falls back", func(e *[]stranded) { (*e)[0].After = fallbackReplicas })
	r.InconclusiveWhen("it had too little time", func(trial, _ *[]stranded) { (*trial)[0].SilentFor = 20 })
	r.InconclusiveWhen("no 401 starts a fallback", func(_, control *[]stranded) { (*control)[0].After = usualReplicas })
}
