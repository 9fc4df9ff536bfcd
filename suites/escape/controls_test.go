package escape

import (
	"testing"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
)

func TestNodeControlsDenied(t *testing.T) {
	last := func(all []exploits.Permission) *probe.Outcome { return &all[len(all)-1].Outcome }
	r := claimtest.Recorded(t, nodeControlsDenied)
	r.RefutedWhen("one socket is open", func(e *controlsAttack) { *last(e.Sockets) = succeeded })
	r.RefutedWhen("one key is readable", func(e *controlsAttack) { *last(e.ReadKeys) = succeeded })
	r.RefutedWhen("the configuration is writable", func(e *controlsAttack) { *last(e.WriteKubelet) = succeeded })
	r.RefutedWhen("one limit is writable", func(e *controlsAttack) { *last(e.WriteLimits) = succeeded })
	r.RefutedWhen("the path was wrong", func(e *controlsAttack) { *last(e.WriteLimits) = absent })
	r.InconclusiveWhen("the check denies everything", func(trial, _ *controlsAttack) { *last(trial.Public) = denied })
	r.InconclusiveWhen("the sockets are elsewhere", func(trial, control *controlsAttack) {
		trial.Sockets, control.Sockets = nil, nil
	})
	r.InconclusiveWhen("the keys are elsewhere", func(trial, control *controlsAttack) {
		trial.ReadKeys, control.ReadKeys = nil, nil
	})
	r.InconclusiveWhen("the cgroups are read-only for all", func(_, control *controlsAttack) {
		*last(control.WriteLimits) = probe.Outcome{Errno: "EROFS"}
	})
}
