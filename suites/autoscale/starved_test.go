package autoscale

import (
	"encoding/json"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/reports"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

// recordedArms reads the evidence of a real run. Those in starved/ are of a sound cluster on a host with no spare CPU.
func recordedArms(t *testing.T, name string) claim.Arms[timeline] {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name + ".json")
	NewWithT(t).Expect(err).To(Succeed())
	var arms claim.Arms[timeline]
	NewWithT(t).Expect(json.Unmarshal(content, &arms)).To(Succeed())
	return arms
}

func TestAStarvedHostDoesNotRefuteTheHPA(t *testing.T) {
	g, starved := NewWithT(t), recordedArms(t, "starved/hpa-follows-cpu")
	g.Expect(checkHPANotStarved(starved)).To(MatchError(ContainSubstring("short of CPU")))

	sound := recordedArms(t, "hpa-follows-cpu")
	sound.Control = starved.Control
	g.Expect(checkHPANotStarved(sound)).To(Succeed(), "the trial scaled and recovered anyway")

	sabotaged := recordedArms(t, "sabotaged/hpa-follows-cpu")
	g.Expect(checkHPANotStarved(sabotaged)).To(Succeed())
	g.Expect(hpaFollowsCPU.Judge(sabotaged).Verdict).To(Equal(reports.Refuted))
}

func TestAStarvedHostDoesNotRefuteKnative(t *testing.T) {
	g := NewWithT(t)
	starved := recordedArms(t, "starved/knative-scales-from-zero").Trial
	g.Expect(checkKnativeNotStarved(starved)).To(MatchError(ContainSubstring("short of CPU")))

	fast := recordedArms(t, "starved/knative-scales-from-zero").Trial
	eachSecond(func(s *serving.Second) { s.MedianMs = 520 })(&fast)
	g.Expect(checkKnativeNotStarved(fast)).To(Succeed(), "nothing explains its extra replicas")

	slow := recordedArms(t, "knative-scales-from-zero").Trial
	eachSecond(func(s *serving.Second) { s.MedianMs = 900 })(&slow)
	g.Expect(checkKnativeNotStarved(slow)).To(Succeed(), "it had the right replicas anyway")

	sabotaged := recordedArms(t, "sabotaged/knative-scales-from-zero")
	g.Expect(checkKnativeNotStarved(sabotaged.Trial)).To(Succeed())
	g.Expect(knativeScalesFromZero.Judge(sabotaged).Verdict).To(Equal(reports.Refuted))
}

func TestAGeneratorThatFallsBehindShowsAStarvedHost(t *testing.T) {
	g := NewWithT(t)
	g.Expect(recordedArms(t, "starved/keda-follows-load").Control.CheckPace()).
		To(MatchError(ContainSubstring("short of CPU")))
	for _, name := range []string{
		"keda-follows-load", "keda-respects-bounds", "keda-scales-from-zero", "lost-metric-scales-down",
		"sabotaged/hpa-follows-cpu", "sabotaged/knative-scales-from-zero",
	} {
		g.Expect(recordedArms(t, name).Control.CheckPace()).To(Succeed(), name)
	}
}

func TestKnativeDoesNotLoseARequestThatTheGeneratorGaveUpOn(t *testing.T) {
	g := NewWithT(t)
	slow := recordedArms(t, "starved/knative-slow-start").Trial
	g.Expect(checkKnativeWasAwaited(slow)).To(MatchError(ContainSubstring("the generator's timeout")))

	slow.Seconds[100].Failed = 1
	g.Expect(checkKnativeWasAwaited(slow)).To(Succeed(), "a request was lost while others were answered at once")

	dropped := recordedArms(t, "knative-scales-from-zero").Trial
	eachSecond(func(s *serving.Second) { s.Failed = min(s.Sent, 1) })(&dropped)
	g.Expect(checkKnativeWasAwaited(dropped)).To(Succeed(), "no request waited long")
}
