package autoscale

import (
	"fmt"
	"math"
	"slices"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

// A test server that gets too little CPU is slower than a claim's arithmetic assumes, and a correct autoscaler then
// chooses other replica counts. These checks find such a run. They belong to Observe and not to the judge, because
// `verify` must still reach the verdicts of stored reports.

const (
	// starvedQueueMs is 1.5 times the latency of the usual server's full queue.
	starvedQueueMs = 1575
	// starvedSlowModelMs is the latency above which 10 requests a second need more than 3 replicas of slowModel.
	starvedSlowModelMs = 600
)

// typicalLatencyMs is the median of a phase's per-second medians, or 0 if no request was answered.
func typicalLatencyMs(t timeline, phase int) int64 {
	var medians []int64
	for at := int(math.Ceil(t.Phases[phase].From)); at < min(int(t.Phases[phase].To), len(t.Seconds)); at++ {
		if second := t.Seconds[at]; second.Sent > second.Failed {
			medians = append(medians, second.MedianMs)
		}
	}
	if len(medians) == 0 {
		return 0
	}
	slices.Sort(medians)
	return medians[len(medians)/2]
}

// checkHPANotStarved fails if the trial went wrong under load while the control, which nothing scales, was slow too.
func checkHPANotStarved(arms claim.Arms[timeline]) error {
	prompt, err := serving.EndPromptly(0).Match(arms.Trial)
	if err == nil && prompt && arms.Trial.Sizes()[0] == 2 {
		return nil
	}
	if latency := typicalLatencyMs(arms.Control, 0); latency > starvedQueueMs {
		return fmt.Errorf("the control's server took %d ms a request and should take about 1050 ms, "+
			"so the node may be short of CPU", latency)
	}
	return nil
}

// checkKnativeNotStarved fails if slow answers raised the concurrency, and Knative added replicas for it.
// Slowness explains neither too few replicas nor a service that never went to zero before the load.
func checkKnativeNotStarved(trial timeline) error {
	sizes := trial.Sizes()
	overshot := func(phase int, designed int32) bool { return sizes[phase] > designed || sizes[phase] < 0 }
	if sizes[0] != 0 || !overshot(1, 1) && !overshot(2, 3) {
		return nil
	}
	if latency := typicalLatencyMs(trial, 2); latency > starvedSlowModelMs {
		return fmt.Errorf("requests took %d ms and should take about 500 ms, so concurrency was higher than intended "+
			"and the node may be short of CPU", latency)
	}
	return nil
}

// checkKnativeWasAwaited fails if the generator may have given up on every lost request. That is so if each was sent no
// later than one that Knative answered just before the generator's timeout.
func checkKnativeWasAwaited(trial timeline) error {
	lost, _ := trial.Lost()
	if lost == 0 || !slices.Equal(trial.Sizes(), []int32{0, 1, 3, 0}) {
		return nil
	}
	for _, second := range slices.Backward(trial.Seconds) {
		if second.SlowestMs > traffic.RequestTimeout.Milliseconds()*9/10 {
			return fmt.Errorf("the first requests waited for %s, which is the generator's timeout, "+
				"so the node may be short of CPU", traffic.RequestTimeout)
		}
		if second.Failed > 0 {
			return nil
		}
	}
	return nil
}
