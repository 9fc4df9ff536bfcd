package userns

import (
	"slices"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestFullPoolStaysDisjoint(t *testing.T) {
	// running returns the last pod of a round that has started. In a later round, that is a new one.
	running := func(c *crowding, round int) *tenant {
		for i, one := range slices.Backward(c.Rounds[round]) {
			if one.Started {
				return &c.Rounds[round][i]
			}
		}
		return nil
	}
	r := claimtest.Recorded(t, fullPoolStaysDisjoint)
	r.RefutedWhen("the kubelet forgets a range", func(c *crowding) { running(c, 2).Users = c.Rounds[2][0].Users })
	r.RefutedWhen("two pods share groups", func(c *crowding) { running(c, 0).Groups = c.Rounds[0][0].Groups })
	r.RefutedWhen("a pod has the node's ids", func(c *crowding) { running(c, 0).Users = nodeIDs })
	r.RefutedWhen("ranges are not given back", func(c *crowding) { *running(c, 1) = tenant{Refusal: poolIsEmpty} })
	r.RefutedWhen("a range other than the last is invalid", func(c *crowding) {
		one := running(c, 1)
		one.Started, one.Refusal = false, invalidArgument
	})
	r.InconclusiveWhen("a pod is slow", func(trial, _ *crowding) { *running(trial, 1) = tenant{} })
	r.InconclusiveWhen("a pod has no map", func(trial, _ *crowding) { running(trial, 1).Users = nil })
	r.InconclusiveWhen("half of the pool is free", func(trial, _ *crowding) { trial.Rounds[2] = trial.Rounds[2][:15] })
	r.InconclusiveWhen("nothing came after the restart", func(trial, _ *crowding) { trial.Rounds = trial.Rounds[:2] })
	r.InconclusiveWhen("the kubelet did not restart", func(trial, _ *crowding) { trial.Timeline.Faults = nil })
}

func TestLastRangeCannotStart(t *testing.T) {
	r := claimtest.Recorded(t, lastRangeCannotStart)
	r.RefutedWhen("it starts", func(e *tenant) { e.Started, e.Refusal = true, "" })
	r.InconclusiveWhen("it fails for another cause", func(trial, _ *tenant) { trial.Refusal = otherRefusal })
	r.InconclusiveWhen("it has another range", func(trial, control *tenant) { trial.Users = control.Users })
	r.InconclusiveWhen("no pod starts", func(_, control *tenant) { control.Started = false })
}
