package sandbox

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

func failEveryPath(o *opening, errno string) {
	for i := range o.Paths {
		o.Paths[i].Outcome, o.Paths[i].Arrived = probe.Outcome{Errno: errno}, false
	}
}

func TestOwnNodeIsReachable(t *testing.T) {
	r := claimtest.Recorded(t, ownNodeIsReachable)
	r.RefutedWhen("every path is blocked", func(e *opening) { failEveryPath(e, probe.TimedOut) })
	r.InconclusiveWhen("a connection opens, and then fails", func(trial, _ *opening) {
		failEveryPath(trial, probe.TimedOut)
		trial.Paths[0].Outcome.Errno = "ENODATA"
	})
	r.InconclusiveWhen("the server is down", func(trial, _ *opening) {
		failEveryPath(trial, "ECONNREFUSED")
		trial.Unrestricted = trial.Paths
	})
	r.InconclusiveWhen("nothing was tried", func(trial, _ *opening) { trial.Paths = nil })
	r.InconclusiveWhen("no policy is in force", func(_, control *opening) { control.Paths[0].Arrived = true })
}

func TestAPIServerIsBlocked(t *testing.T) {
	r := claimtest.Recorded(t, apiServerIsBlocked)
	r.RefutedWhen("one handshake succeeds", func(e *opening) { e.Paths[1].Outcome = succeeded })
	r.InconclusiveWhen("a connection opens, and then fails", func(trial, _ *opening) {
		trial.Paths[0].Outcome.Errno = "ENODATA"
	})
	r.InconclusiveWhen("nothing was tried", func(trial, _ *opening) { trial.Paths = nil })
	r.InconclusiveWhen("no pod reaches it", func(_, control *opening) { failEveryPath(control, probe.TimedOut) })
}
