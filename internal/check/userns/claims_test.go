package userns

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/internal/check"
)

func finds(found effect) func(*[]assessment) {
	return func(all *[]assessment) { (*all)[0].Findings = []finding{{Effect: found}} }
}

func inTrial[E any](doctor func(*E)) func(trial, control *E) {
	return func(trial, _ *E) { doctor(trial) }
}

func TestClaimsOnAssessments(t *testing.T) {
	a := claimtest.Recorded(t, admitted)
	a.RefutedWhen("one is forbidden", finds(forbids))
	a.InconclusiveWhen("its dry run did not tell", inTrial(finds(unanswered)))
	a.InconclusiveWhen("it was not admitted", func(trial, _ *[]assessment) { (*trial)[0].Admitted = false })
	f := claimtest.Recorded(t, fit)
	f.RefutedWhen("one breaks", finds(breaks))
	f.InconclusiveWhen("a volume is unknown", inTrial(finds(unknown)))
	w := claimtest.Recorded(t, unweakened)
	w.RefutedWhen("one is weakened", finds(weakens))
	for _, recording := range []*claimtest.Recording[[]assessment]{a, f, w} {
		recording.InconclusiveWhen("an object's pods were not found", inTrial(finds(unjudged)))
	}
}

func TestTheClaimOnStarts(t *testing.T) {
	s := claimtest.Recorded(t, startAlike)
	s.RefutedWhen("one is ready only without", func(all *[]startPair) { (*all)[0].With.Ready = false })
	s.InconclusiveWhen("one never starts", func(trial, _ *[]startPair) {
		(*trial)[0] = startPair{Object: (*trial)[0].Object}
	})
	s.InconclusiveWhen("a volume was swapped", func(trial, _ *[]startPair) {
		(*trial)[0].LeftOut = []finding{{Effect: unknown}}
	})
}

func TestTheInspectedControlHasItsRecordedFindings(t *testing.T) {
	g, e := NewWithT(t), load(t, Check{}, podWith("containers: [{name: c}]"))
	recorded, err := os.ReadFile("testdata/nothing-weakens.json")
	g.Expect(err).To(Succeed())
	arms, _ := check.ArmsOf[[]assessment](check.Observation{Evidence: recorded})
	g.Expect(briefs(controlArm(e.inspect(e.controlForInspection())))).To(Equal(briefs(arms.Control)))
}
