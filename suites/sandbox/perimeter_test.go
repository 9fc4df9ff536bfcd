package sandbox

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/reach"
)

func TestPerimeter(t *testing.T) {
	for _, c := range []*claim.Claim[reach.Matrix]{perimeterIsClosed, defaultPolicyBlocksPods} {
		r := claimtest.Recorded(t, c)
		claimtest.DoctorPaths(r, func(e *reach.Matrix) []reach.Path { return e.Paths })
		r.InconclusiveWhen("nothing left the isolated sandbox", func(trial, _ *reach.Matrix) {
			trial.Witness.Pods[1].Flows = nil
		})
	}
}
