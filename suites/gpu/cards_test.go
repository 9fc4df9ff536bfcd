package gpu

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
)

func TestLimitHoldsOnEveryCard(t *testing.T) {
	r := claimtest.Recorded(t, limitHoldsOnEveryCard)
	doctorEachDevice(r)
	r.InconclusiveWhen("only one card is tried", func(trial, _ *cardFillings) { *trial = (*trial)[:1] })
}

func doctorEachDevice(r *claimtest.Recording[cardFillings]) {
	for i := range 2 {
		r.RefutedWhen("it gets a MiB more", func(e *cardFillings) { (*e)[i].Pod.Got.MiB = (*e)[i].Pod.LimitMiB + 1 })
		r.RefutedWhen("it gets the other device", func(e *cardFillings) { (*e)[i].Pod.Seen = (*e)[1-i].Pod.Seen })
		r.RefutedWhen("it sees both", func(e *cardFillings) {
			(*e)[i].Pod.Seen.Devices = append((*e)[i].Pod.Seen.Devices, (*e)[1-i].Pod.Seen.Devices...)
		})
		r.InconclusiveWhen("it has no device", func(trial, _ *cardFillings) {
			(*trial)[i].Pod.Seen = cuda.Sighting{Status: cuda.NoDevice}
		})
		r.InconclusiveWhen("the device is full", func(_, control *cardFillings) {
			(*control)[i].Pod.Got.Last = cuda.OutOfMemory
		})
	}
}
