package selinux

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestChangePolicyIsValidated(t *testing.T) {
	r := claimtest.Recorded(t, changePolicyIsValidated)
	r.RefutedWhen("any word is taken", func(a *answers) { a.Misspelt = a.Recursive })
	r.RefutedWhen("Recursive is refused", func(a *answers) { a.Recursive = a.Misspelt })
	r.RefutedWhen("MountOption ignores its gate", func(a *answers) { a.MountGate = !a.MountGate })
	r.RefutedWhen("the refusal is for another field", func(a *answers) { a.Misspelt.Fields = []string{"spec.containers"} })
}

func TestVolumeMountedWithContext(t *testing.T) {
	r := claimtest.Recorded(t, volumeMountedWithContext)
	r.RefutedWhen("the mount has no context", func(m *mounting) { m.After.Mount = "" })
	r.RefutedWhen("the mount has another pod's", func(m *mounting) {
		m.After.Mount, m.After.File = m.Before.File, m.Before.File
	})
	r.RefutedWhen("the file is relabelled as well", func(m *mounting) { m.After.Changed++ })
	r.InconclusiveWhen("a relabelling would go unseen", func(_, control *mounting) {
		control.After.Changed = control.Before.Changed
	})
}

func TestStartTimeIsFlat(t *testing.T) {
	r := claimtest.Recorded(t, startTimeIsFlat)
	r.RefutedWhen("many files take thrice as long", func(g *growth) {
		for i, few := range g.Starts.Denominator.Samples {
			g.Starts.Numerator.Samples[i] = 3 * few
		}
	})
	r.InconclusiveWhen("relabelling is too quick to show", func(trial, control *growth) { control.Starts = trial.Starts })
}

func TestSharedVolumeLabelsConflict(t *testing.T) {
	r := claimtest.Recorded(t, sharedVolumeLabelsConflict)
	r.RefutedWhen("both run, and the first keeps its files", func(s *sharing) { s.SecondRuns, s.After = true, s.Before })
	r.InconclusiveWhen("the second is held back for no known cause", func(trial, _ *sharing) {
		trial.SecondRuns, trial.Conflict = false, false
	})
	r.InconclusiveWhen("no second pod can start", func(_, control *sharing) { control.SecondRuns = false })
}
