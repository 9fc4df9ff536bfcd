package dra

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

func TestBurstIsNotOversold(t *testing.T) {
	r := claimtest.Recorded(t, burstIsNotOversold)
	place := func(b *burst, count int, rest gpu.Placement) {
		for i := range b.Pods {
			b.Pods[i].Placement = rest
			b.Pods[i].Placement.Scheduled = i < count
		}
	}
	r.RefutedWhen("a third is scheduled", func(e *burst) { place(e, 3, refused) })
	r.RefutedWhen("two shares are rounded up past the device", func(e *burst) {
		place(e, 2, refused)
		e.Pods[0].ConsumedMiB, e.Pods[1].ConsumedMiB = e.Card.MemoryMiB*3/5, e.Card.MemoryMiB*3/5
	})
	r.InconclusiveWhen("none is scheduled", func(trial, _ *burst) { place(trial, 0, refused) })
	r.InconclusiveWhen("the rest wait for another cause", func(trial, _ *burst) { place(trial, 2, gpu.Placement{}) })
	r.InconclusiveWhen("small pods wait too", func(_, control *burst) { place(control, 2, refused) })
}

var refused = gpu.Placement{
	Refusals: []gpu.Refusal{{Reason: "FailedScheduling", Message: "cannot allocate all claims"}},
}

func TestFittingPodIsRefused(t *testing.T) {
	r := claimtest.Recorded(t, fittingPodIsRefused)
	r.RefutedWhen("all are scheduled", func(e *burst) {
		for i, p := range e.Pods {
			e.Pods[i].Placement.Scheduled, e.Pods[i].ConsumedMiB = true, p.AskedMiB
		}
	})
	r.InconclusiveWhen("one waits for another cause", func(trial, _ *burst) { trial.Pods[6].Placement = gpu.Placement{} })
	r.InconclusiveWhen("a share is rounded up", func(trial, _ *burst) { trial.Pods[0].ConsumedMiB++ })
	r.InconclusiveWhen("they do not fit one at a time", func(_, control *burst) { control.Pods[6].Placement = refused })
}
