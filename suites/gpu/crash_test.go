package gpu

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
)

func TestCrashIsContained(t *testing.T) {
	r := claimtest.Recorded(t, crashIsContained)
	for i := range 2 {
		r.RefutedWhen("the fault spreads", func(e *crash) { e.After[i] = cuda.Health{Status: cuda.IllegalAddress} })
		r.RefutedWhen("the data is lost", func(e *crash) { e.After[i].Intact = false })
		r.RefutedWhen("no kernel runs", func(e *crash) { e.After[i].Computed = false })
	}
	r.InconclusiveWhen("the kernel does not fault", func(trial, _ *crash) { trial.Fault = cuda.Success })
	r.InconclusiveWhen("the bystander never worked", func(trial, _ *crash) { trial.Before.Computed = false })
	r.InconclusiveWhen("they are on different cards", func(trial, _ *crash) {
		trial.Pods[1].Devices[0].UUID = "GPU-other"
	})
	r.InconclusiveWhen("the check misses the fault", func(_, control *crash) { control.After[0] = healthy })
}
