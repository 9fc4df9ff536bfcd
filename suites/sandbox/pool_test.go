package sandbox

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestPoolGivesFreshPods(t *testing.T) {
	r := claimtest.Recorded(t, poolGivesFreshPods)
	const users = rounds * claimsAtOnce
	for i := range users {
		r.RefutedWhen("a pod is handed out twice", func(e *tenancies) { e.Users[i].Pod = e.Users[(i+1)%users].Pod })
		r.RefutedWhen("a claim has two pods", func(e *tenancies) { e.Users[i].Owned = 2 })
		r.RefutedWhen("a claim does not own its pod", func(e *tenancies) { e.Users[i].Owned = 0 })
		r.RefutedWhen("a first packet arrives", func(e *tenancies) { e.Users[i].FirstPackets[1].Arrived = true })
		r.RefutedWhen("a claimed pod leaves its policy", func(e *tenancies) { e.Users[i].OnceClaimed[0].Arrived = true })
		for place := range places {
			r.RefutedWhen("a file is left", func(e *tenancies) { e.Users[i].Leftovers[place] = succeeded })
		}
	}
	r.InconclusiveWhen("the pool did not fill again", func(trial, _ *tenancies) {
		for i := claimsAtOnce; i < users; i++ {
			trial.Users[i].Warm = false
		}
	})
	r.InconclusiveWhen("a file does not last", func(trial, control *tenancies) {
		control.Users[1].Leftovers[2] = trial.Users[0].Leftovers[2]
	})
}
