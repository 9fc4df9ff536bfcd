package audit

import (
	"slices"
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/protocol/record"
)

func TestActionsAreRecorded(t *testing.T) {
	r := claimtest.Recorded(t, actionsAreRecorded)
	r.RefutedWhen("a program is missing", func(e *account) {
		e.Recorded.Pods[0].Programs = e.Recorded.Pods[0].Programs[1:]
	})
	r.RefutedWhen("a connection is missing", func(e *account) { e.Recorded.Pods[1].Flows = nil })
	r.RefutedWhen("the pods are mixed up", func(e *account) { slices.Reverse(e.Recorded.Pods) })
	r.RefutedWhen("another pod's program is there", func(e *account) {
		e.Recorded.Pods[1].Programs = append(e.Recorded.Pods[1].Programs, e.Bystander.Programs...)
	})
	r.InconclusiveWhen("an event was lost", func(trial, _ *account) { trial.Recorded.Lost = 1 })
	r.InconclusiveWhen("the bystander did nothing", func(_, control *account) {
		control.Recorded.Pods[2] = record.Activity{}
	})
}

func TestDriftIsDetected(t *testing.T) {
	r := claimtest.Recorded(t, driftIsDetected)
	r.RefutedWhen("the program goes unseen", func(e *versions) { e.Candidate.Programs = e.Baseline.Programs })
	r.RefutedWhen("the destination does", func(e *versions) { e.Candidate.Flows = e.Baseline.Flows })
	r.RefutedWhen("the call does", func(e *versions) { e.Candidate.Calls = e.Baseline.Calls })
	r.InconclusiveWhen("the unchanged one is flagged", func(_, control *versions) {
		control.Candidate.Calls = append(control.Candidate.Calls, 999)
	})
	r.InconclusiveWhen("an event was lost", func(_, control *versions) { control.Lost = 1 })
	r.InconclusiveWhen("no call was seen", func(_, control *versions) { control.Candidate.Calls = nil })
}

func TestOverheadIsSmall(t *testing.T) {
	r := claimtest.Recorded(t, overheadIsSmall)
	r.RefutedWhen("it doubles the time", func(e *watchedWork) {
		for i := range e.Overhead.Numerator.Samples {
			e.Overhead.Numerator.Samples[i] *= 2
		}
	})
	r.InconclusiveWhen("it is cheap by seeing nothing", func(trial, _ *watchedWork) { trial.Calls = 0 })
}
