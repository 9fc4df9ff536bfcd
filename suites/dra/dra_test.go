package dra

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
)

func TestConsumableCapacity(t *testing.T) {
	r := claimtest.Recorded(t, consumableCapacity)
	r.RefutedWhen("the third is placed", func(e *outcomes) { e.Pods[2] = e.Pods[0] })
	r.RefutedWhen("the device is not shared", func(e *outcomes) { e.Pods[1] = e.Pods[2] })
	r.RefutedWhen("a pod sees the whole card", func(e *outcomes) { e.Pods[1].Seen.TotalMiB = e.Card.MemoryMiB })
	r.RefutedWhen("nothing is consumed", func(e *outcomes) { e.Pods[0].ConsumedMiB = 0 })
	r.InconclusiveWhen("the third is Pending for another cause", func(trial, _ *outcomes) {
		trial.Pods[2].Placement.Refusals = nil
	})
}

func TestPrioritizedList(t *testing.T) {
	r := claimtest.Recorded(t, prioritizedList)
	r.RefutedWhen("the order is ignored", func(e *outcomes) { e.Pods[0].Request = "device/fallback" })
	r.RefutedWhen("there is no fallback", func(e *outcomes) { e.Pods[1] = outcome{} })
	r.InconclusiveWhen("the impossible can be had", func(_, control *outcomes) {
		control.Pods[0].Placement.Scheduled = true
	})
}

func TestDeviceTaints(t *testing.T) {
	r := claimtest.Recorded(t, deviceTaints)
	r.RefutedWhen("the taint is ignored", func(e *outcomes) { e.Pods[0].Placement.Scheduled = true })
	r.InconclusiveWhen("the toleration gets another card", func(_, control *outcomes) {
		control.Pods[0].Seen.Devices[0].UUID = "GPU-other"
	})
}

func TestOtherAccelerators(t *testing.T) {
	r := claimtest.Recorded(t, otherAccelerators)
	r.RefutedWhen("it is allocated and not handed over", func(e *outcomes) { e.Pods[0].Seen.Files = nil })
	r.InconclusiveWhen("every pod has the file", func(_, control *outcomes) {
		control.Pods[0].Seen.Files = []string{emulator.NPUInside}
	})
}
