package sandbox

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestProcessesAreUnlimited(t *testing.T) {
	r := claimtest.Recorded(t, processesAreUnlimited)
	r.RefutedWhen("the kubelet sets a limit", func(e *[]brood) { (*e)[0].Limit, (*e)[1].Limit = 4096, 4096 })
	r.InconclusiveWhen("one runs outside its cgroup", func(trial, _ *[]brood) {
		(*trial)[0].Limit, (*trial)[1].Charged = 4096, 0
	})
	r.InconclusiveWhen("a limit does nothing", func(trial, control *[]brood) { (*control)[0].Forked = (*trial)[0].Forked })
}
