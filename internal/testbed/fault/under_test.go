package fault

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestAFaultThatExpiredIsRecordedAsEndingThen(t *testing.T) {
	began := time.Now().Add(-18 * time.Second)
	frozen := &injection{series: &Series{started: began}, strike: strike{undo: nothingToUndo}}
	frozen.expires = began.Add(outageLasts)
	frozen.lift(context.Background())
	NewWithT(t).Expect(frozen.record.UndoneAt).To(Equal(outageLasts.Seconds()))
}

func TestAFailedCheckDoesNotShowThatAFaultIsInEffect(t *testing.T) {
	g := NewWithT(t)
	missed := func(answer error) string {
		healed := func(context.Context) (string, error) { return "", answer }
		e := &exposure{fault: Find("kubelet-kill"), injection: &injection{strike: strike{healed: healed}}}
		return <-e.checkStillDown(t.Context())
	}
	g.Expect(missed(stillDownError{errors.New(noNewProcess)})).To(BeEmpty())
	g.Expect(missed(nil)).To(ContainSubstring("had recovered"))
	g.Expect(missed(errors.New("exec failed"))).To(And(HavePrefix("could not check"), HaveSuffix("exec failed")))
}

func TestATrialAfterTheThawMissedTheOutage(t *testing.T) {
	g := NewWithT(t)
	g.Expect(missedOutage(reports.Fault{LandedAt: 1, UndoneAt: 8, TrialFrom: 1, TrialUntil: 4})).To(BeEmpty())
	g.Expect(missedOutage(reports.Fault{LandedAt: 1, UndoneAt: 8, TrialFrom: 1, TrialUntil: 12})).
		To(ContainSubstring("ended at 8 s, and the trial went on until 12 s"))
}
