package gpu

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
)

func TestShareComesBack(t *testing.T) {
	r := claimtest.Recorded(t, shareComesBack)
	r.RefutedWhen("it stays Pending", func(e *succession) { e.Heir.Scheduled, e.Got = false, filling{} })
	r.RefutedWhen("some memory stays taken", func(e *succession) { e.Got.Got.MiB -= roundingMiB + 1 })
	r.RefutedWhen("there is no room for a context", func(e *succession) {
		e.Got.Seen.Status, e.Got.Got = cuda.OutOfMemory, cuda.Grant{Last: cuda.OutOfMemory}
	})
	r.InconclusiveWhen("it gets another card", func(trial, _ *succession) { trial.Got.Seen.Devices[0].UUID = "GPU-other" })
	r.InconclusiveWhen("the first pod held little", func(trial, _ *succession) { trial.Holder.Got.MiB /= 4 })
	r.InconclusiveWhen("both fit at once", func(_, control *succession) { control.Heir.Scheduled = true })
}
