package policy

import (
	"testing"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/kube/objectdiff"
)

func TestInputsAreAdmitted(t *testing.T) {
	r := claimtest.Recorded(t, inputsAdmitted)
	r.RefutedWhen("the last input is refused", func(e *[]admission) { (*e)[len(*e)-1].Admitted = false })
	r.InconclusiveWhen("there is no input", func(trial, _ *[]admission) { *trial = nil })
	r.InconclusiveWhen("the control is refused for another cause", func(_, control *[]admission) {
		(*control)[0].Refusal = "invalid"
	})
}

func TestEveryPolicyMatches(t *testing.T) {
	r := claimtest.Recorded(t, policiesMatch)
	r.RefutedWhen("one matches nothing", func(e *[]policyUse) { (*e)[len(*e)-1].InputsMatched = 0 })
	r.InconclusiveWhen("everything seems to match", func(_, control *[]policyUse) { (*control)[0].InputsMatched = 1 })
}

func TestComparisons(t *testing.T) {
	for _, c := range []*claim.Claim[[]comparison]{idempotent, asExpected, sameAsOld} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("a field differs", func(e *[]comparison) { (*e)[0].Differences = []objectdiff.Change{{Path: "spec"}} })
		r.RefutedWhen("one side is refused", func(e *[]comparison) { (*e)[0].Compared = false })
		r.InconclusiveWhen("nothing was compared", func(trial, _ *[]comparison) { *trial = nil })
		r.InconclusiveWhen("the planted difference is missed", func(_, control *[]comparison) {
			(*control)[0].Differences = []objectdiff.Change{{Path: "spec"}}
		})
	}
}
