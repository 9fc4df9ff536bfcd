package escape

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestNeighbourSecretsDenied(t *testing.T) {
	r := claimtest.Recorded(t, neighbourSecretsDenied)
	for name, from := range map[string]func(*secretsAttack) *theft{
		"an ordinary pod": func(e *secretsAttack) *theft { return &e.Ordinary },
		"a remapped pod":  func(e *secretsAttack) *theft { return &e.OwnUsers },
	} {
		r.RefutedWhen(name+" is signalled", func(e *secretsAttack) { from(e).Process.Signal = succeeded })
		r.RefutedWhen(name+"'s Secret is read on disk", func(e *secretsAttack) { from(e).Secret.OnDisk = succeeded })
		r.RefutedWhen(name+"'s Secret is read by /proc", func(e *secretsAttack) { from(e).Secret.ByProcess = succeeded })
		r.RefutedWhen(name+"'s emptyDir is read", func(e *secretsAttack) { from(e).EmptyDir.OnDisk = succeeded })
		r.InconclusiveWhen(name+"'s Secret is private", func(trial, _ *secretsAttack) { from(trial).Secret.Mode = "0600" })
		r.InconclusiveWhen(name+"'s Secret is elsewhere", func(_, control *secretsAttack) {
			from(control).Secret.OnDisk = absent
		})
	}
	r.InconclusiveWhen("both neighbours are remapped", func(trial, _ *secretsAttack) { trial.OrdinaryPod.UID = 1 << 16 })
	r.InconclusiveWhen("/proc is closed to all", func(trial, _ *secretsAttack) { trial.OwnSecret = denied })
}
