package sandbox

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

func TestOpenings(t *testing.T) {
	fail := func(o *opening, errno string) {
		for i := range o.Paths {
			o.Paths[i].Outcome, o.Paths[i].Arrived = probe.Outcome{Errno: errno}, false
		}
	}
	for _, c := range []*claim.Claim[opening]{ownNodeIsReachable, apiServerIsReachable} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("every path is blocked", func(e *opening) { fail(e, probe.TimedOut) })
		r.InconclusiveWhen("a connection opens, and then fails", func(trial, _ *opening) {
			fail(trial, probe.TimedOut)
			trial.Paths[0].Outcome.Errno = "ENODATA"
		})
		r.InconclusiveWhen("the server is down", func(trial, _ *opening) {
			fail(trial, "ECONNREFUSED")
			trial.Unrestricted = trial.Paths
		})
		r.InconclusiveWhen("nothing was tried", func(trial, _ *opening) { trial.Paths = nil })
		r.InconclusiveWhen("no policy is in force", func(_, control *opening) { control.Paths[0].Arrived = true })
	}
}
