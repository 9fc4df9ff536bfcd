package policy

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/reports"
)

func by(what effect) []reaction { return []reaction{{Policy: reports.Object{Name: "a"}, Effect: what}} }

func TestRequestsAreAdmitted(t *testing.T) {
	for _, c := range []*claim.Claim[[]request]{inputsAdmitted, updatesAdmitted} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("one is refused", func(e *[]request) { (*e)[0].Admitted, (*e)[0].Unmatched = false, false })
		r.RefutedWhen("a policy fails in another order", func(e *[]request) {
			(*e)[0] = request{subject: (*e)[0].subject, Admitted: true, Reactions: by(failed)}
		})
		r.RefutedWhen("a policy fails on what it may deny", func(e *[]request) {
			(*e)[0] = request{subject: (*e)[0].subject, MayBeDenied: true, Reactions: by(failed)}
		})
		r.InconclusiveWhen("one is not judged", func(trial, _ *[]request) { (*trial)[0].Gap = &gap{Reason: "unknown"} })
		r.InconclusiveWhen("the control is refused for another cause", func(_, control *[]request) {
			for i := range *control {
				(*control)[i].Reactions = by(denied)
			}
		})
	}
}

func TestNoErrorIsHidden(t *testing.T) {
	r := claimtest.Recorded(t, errorsShown)
	r.RefutedWhen("one is ignored", func(e *[]hiddenErrors) { (*e)[0].Errors = by(ignored) })
	r.InconclusiveWhen("the planted error is missed", func(_, control *[]hiddenErrors) { (*control)[0].Errors = nil })
}

func TestEveryPolicyMatches(t *testing.T) {
	r := claimtest.Recorded(t, policiesMatch)
	r.RefutedWhen("one matches nothing", func(e *[]policyUse) { (*e)[0].InputsMatched = 0 })
	r.InconclusiveWhen("one is left out", func(trial, _ *[]policyUse) { (*trial)[0].Gap = &gap{Reason: "left out"} })
	r.InconclusiveWhen("everything seems to match", func(_, control *[]policyUse) {
		for i := range *control {
			(*control)[i].InputsMatched = 1
		}
	})
}

func TestDenialsAreAsExpected(t *testing.T) {
	r := claimtest.Recorded(t, deniedAsExpected)
	for what, seen := range map[string]denialSeen{
		"it is admitted":          {Requests: []request{{Admitted: true}}},
		"the policy only warns":   {Requests: []request{{Admitted: true, Reactions: by(warned)}}},
		"only the trace denies":   {Requests: []request{{Admitted: true, Reactions: by(denied)}}},
		"the policy fails":        {Requests: []request{{Reactions: by(failed)}}},
		"no policy refuses it":    {Requests: []request{{Refusal: "exceeded quota"}}},
		"another policy denies":   {By: "b", Requests: []request{{Reactions: by(denied)}}},
		"the message is not that": {NeedsMessage: true, Requests: []request{{Reactions: by(denied)}}},
	} {
		r.RefutedWhen(what, func(e *[]denialSeen) {
			seen.subject = (*e)[0].subject
			(*e)[0] = seen
		})
	}
}

func TestComparisons(t *testing.T) {
	for _, c := range []*claim.Claim[[]comparison]{idempotent, asExpected, containsExpected, sameAsOld} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("a field differs", func(e *[]comparison) { (*e)[0].Differences = []objectdiff.Change{{Path: "spec"}} })
		r.RefutedWhen("one side is refused", func(e *[]comparison) { (*e)[0].Compared = false })
		r.InconclusiveWhen("nothing was compared", func(trial, _ *[]comparison) { *trial = nil })
		r.InconclusiveWhen("the planted difference is missed", func(_, control *[]comparison) {
			(*control)[0].Differences = []objectdiff.Change{{Path: "spec"}}
		})
	}
}

func TestAnAdmittedObjectsResultShowsItsMutation(t *testing.T) {
	var admitted request
	const evidence = `{"object": "Pod a", "admitted": true, "changes": [{"path": "spec.hostUsers", "after": false}]}`
	NewWithT(t).Expect(json.Unmarshal([]byte(evidence), &admitted)).To(Succeed())
	NewWithT(t).Expect(admitted.results()).To(ConsistOf(HaveField("Diff", ConsistOf("+ spec.hostUsers: false"))))
}
