package autoscale

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

func eachSecond(doctor func(*serving.Second)) func(*timeline) {
	return func(t *timeline) {
		for i := range t.Seconds {
			doctor(&t.Seconds[i])
		}
	}
}

func TestEveryClaimNeedsItsReplicasAndItsLoad(t *testing.T) {
	for _, c := range []*claim.Claim[timeline]{
		followsLoad, respectsBounds, scalesFromZero, fallback, lostMetric, hpaFollowsCPU, knativeScalesFromZero,
	} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("its last change never comes", func(e *timeline) {
			e.Scales = slices.DeleteFunc(e.Scales, func(s serving.Scale) bool { return s.At > e.Phases[len(e.Phases)-1].From })
		})
		justThere := func(e *timeline) { e.Scales[len(e.Scales)-1].At = e.Phases[len(e.Phases)-1].To - 1 }
		if c.Hazard {
			r.InconclusiveWhen("it has only just got there", func(trial, _ *timeline) { justThere(trial) })
		} else {
			r.RefutedWhen("it has only just got there", justThere)
		}
		if c != fallback { // that one has no load
			r.InconclusiveWhen("the generator falls short", func(trial, _ *timeline) {
				eachSecond(func(s *serving.Second) { s.Sent = s.Sent * 8 / 10 })(trial)
			})
		}
	}
}

func TestLatencyMustRecover(t *testing.T) {
	for _, c := range []*claim.Claim[timeline]{followsLoad, hpaFollowsCPU} {
		r := claimtest.Recorded(t, c)
		r.RefutedWhen("it stays slow", eachSecond(func(s *serving.Second) { s.MedianMs = 400 }))
		r.RefutedWhen("it is quick only by failing", eachSecond(func(s *serving.Second) { s.Failed = 1 }))
		r.InconclusiveWhen("one replica is enough", func(_, control *timeline) {
			eachSecond(func(s *serving.Second) { s.MedianMs = 80 })(control)
		})
	}
}

func TestAnInstantOutOfBoundsRefutes(t *testing.T) {
	r := claimtest.Recorded(t, respectsBounds)
	for _, wanted := range []int32{1, 4} {
		r.RefutedWhen("it strays", func(e *timeline) {
			e.Scales = slices.Insert(e.Scales, 1, serving.Scale{At: e.Scales[0].At, Wanted: wanted})
		})
	}
}

func TestKnativeMayLoseNoRequest(t *testing.T) {
	claimtest.Recorded(t, knativeScalesFromZero).RefutedWhen("one is lost", func(e *timeline) {
		e.Seconds[int(e.Phases[1].From)+1].Failed = 1
	})
}

func TestTheHPAReadsOnlyTheModelsContainer(t *testing.T) {
	g := NewWithT(t)
	var scaler autoscalingv2.HorizontalPodAutoscaler
	g.Expect(yaml.UnmarshalStrict([]byte(cpuScaler), &scaler)).To(Succeed())
	g.Expect(scaler.Spec.Metrics).To(ConsistOf(And(
		HaveField("Type", autoscalingv2.ContainerResourceMetricSourceType),
		HaveField("ContainerResource.Container", lab.ProbeContainer),
	)))
}

func TestKnativesMessagesAreLeftOut(t *testing.T) {
	NewWithT(t).Expect(unmet([]metav1.Condition{
		{Type: "RoutesReady", Status: metav1.ConditionTrue},
		{Type: "Ready", Status: metav1.ConditionFalse, Reason: "RevisionFailed", Message: "denied: LICENCE=secret"},
	})).To(Equal("Ready is False (RevisionFailed)"))
}
