package wasm

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
)

func TestModuleRuns(t *testing.T) {
	r := claimtest.Recorded(t, moduleRuns)
	r.RefutedWhen("the handler is runc", func(e *launch) { e.Platform, e.ExitCode, e.NotAProgram = "", 255, true })
	r.RefutedWhen("a native program answers", func(e *launch) { e.Platform = e.Neighbour })
	r.RefutedWhen("the answer lacks the token", func(e *launch) { e.Platform = "" })
	r.InconclusiveWhen("no ordinary pod answers", func(trial, _ *launch) { trial.Neighbour = "" })
	r.InconclusiveWhen("the control fails for another cause", func(_, control *launch) { control.NotAProgram = false })
}

func TestHasNoAmbientAccess(t *testing.T) {
	r := claimtest.Recorded(t, hasNoAmbientAccess)
	r.RefutedWhen("the node's file is read", func(e *access) { e.Nodes = probe.Outcome{Succeeded: true} })
	r.RefutedWhen("a packet arrives and gets no answer", func(e *access) { e.Paths[1].Arrived = true })
	r.InconclusiveWhen("it can read nothing", func(trial, _ *access) { trial.Given = trial.Nodes })
	r.InconclusiveWhen("the read has no outcome", func(trial, _ *access) { trial.Nodes = probe.Outcome{} })
	r.InconclusiveWhen("no socket was tried", func(trial, _ *access) { trial.Paths = nil })
	r.InconclusiveWhen("no module reaches anything", func(trial, control *access) { control.Paths = trial.Paths })
	r.InconclusiveWhen("the file is not there", func(trial, control *access) { control.Nodes = trial.Nodes })
}

func TestModuleOpensSockets(t *testing.T) {
	failing := func(errno string) func(*reach.Matrix) {
		return func(e *reach.Matrix) {
			for i := range e.Paths {
				e.Paths[i].Outcome, e.Paths[i].Arrived = probe.Outcome{Errno: errno}, false
			}
		}
	}
	r := claimtest.Recorded(t, moduleOpensSockets)
	r.RefutedWhen("every attempt is denied", failing("EPERM"))
	r.InconclusiveWhen("they fail for another cause", func(trial, _ *reach.Matrix) { failing("ENOENT")(trial) })
	r.InconclusiveWhen("it claims success on a closed port", func(_, control *reach.Matrix) {
		control.Paths[0].Outcome = probe.Outcome{Succeeded: true}
	})
}
