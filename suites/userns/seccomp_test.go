package userns

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/breakout"
)

func TestSeccompStillFilters(t *testing.T) {
	r := claimtest.Recorded(t, seccompStillFilters)
	r.RefutedWhen("unshare works", func(e *nesting) { e.Unshare = succeeded })
	r.RefutedWhen("clone works", func(e *nesting) { e.Clone = succeeded })
	r.RefutedWhen("clone3 works", func(e *nesting) { e.Clone3 = succeeded })
	r.RefutedWhen("something other than a filter refused", func(e *nesting) { e.Filtered = false })
	r.InconclusiveWhen("the pod is not remapped", func(trial, _ *nesting) { trial.Pod.UIDMap = nodeIDs })
	r.InconclusiveWhen("the kernel allows no nesting", func(_, control *nesting) {
		control.Clone = probe.Outcome{Errno: "ENOSPC"}
	})
}

func TestSysAdminWidensSeccomp(t *testing.T) {
	r := claimtest.Recorded(t, sysAdminWidensSeccomp)
	r.RefutedWhen("the profile stays as it was", func(e *nesting) {
		refused := probe.Outcome{Errno: "EPERM"}
		e.Unshare, e.Clone, e.Clone3 = refused, refused, refused
	})
	r.InconclusiveWhen("the pod has no profile", func(trial, _ *nesting) { trial.Filtered = false })
	r.InconclusiveWhen("it takes no capability", func(_, control *nesting) { control.Unshare = succeeded })
}

func TestTheProfileOfCRIORefusesNesting(t *testing.T) {
	unlisted, listed := probe.Outcome{Errno: "ENOSYS"}, probe.Outcome{Errno: "EPERM"}
	seen := breakout.Nested{Filtered: true, Unshare: unlisted, Clone: listed, Clone3: unlisted}
	NewWithT(t).Expect(seen).To(refuseNesting)
}
