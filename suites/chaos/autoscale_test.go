package chaos

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claimtest"
)

func TestARecoveryPastTheStatedTimeRefutes(t *testing.T) {
	r := claimtest.Recorded(t, autoscalerRecovers)
	r.RefutedWhen("it takes 92 s", func(e *recovery) { e.Load.Phases[1].ReactedIn = 92 })
}
