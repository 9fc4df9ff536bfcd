package serving

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// Second is the requests that were sent in one second.
type Second struct {
	Offered int `json:"offered"`
	Sent    int `json:"sent"`
	Failed  int `json:"failed"`
	// MedianMs and SlowestMs are of those that were answered.
	MedianMs  int64 `json:"medianMs"`
	SlowestMs int64 `json:"slowestMs"`
}

// Scale is a Deployment's size from a moment on.
type Scale struct {
	At     float64 `json:"at"`
	Wanted int32   `json:"wanted"`
	Ready  int32   `json:"ready"`
}

// Phase is a time of steady load.
type Phase struct {
	PerSecond int     `json:"perSecond"`
	From      float64 `json:"from"`
	To        float64 `json:"to"`
	// Event is what was done to the cluster as it began.
	Event string `json:"event,omitempty"`
	// ReactedIn is the seconds until the size last changed.
	ReactedIn float64 `json:"reactedIn"`
}

// Timeline is one arm's load, latency, errors and replicas. Times are in seconds from the first phase.
// It is fit to be evidence.
type Timeline struct {
	// Scaler is the object that scaled it, with the windows that were shortened.
	Scaler  string   `json:"scaler,omitempty"`
	Phases  []Phase  `json:"phases"`
	Scales  []Scale  `json:"scales"`
	Seconds []Second `json:"seconds"`
}

const (
	// judgedSeconds are the whole seconds at the end of a phase on which it is judged.
	judgedSeconds = 4
	// A replica with room answers within a few requests' time, and a full queue takes a second.
	promptMs, saturatedMs = 300, 600
)

func (t Timeline) scaleAt(moment float64) (scale Scale) {
	for _, s := range t.Scales {
		if s.At <= moment {
			scale = s
		}
	}
	return scale
}

// whole returns the seconds that lie entirely within a phase.
func (t Timeline) whole(p Phase) []Second {
	from, to := int(math.Ceil(p.From)), min(int(p.To), len(t.Seconds))
	if from < 0 || from >= to {
		return nil
	}
	return t.Seconds[from:to]
}

func (t Timeline) tail(p Phase) []Second {
	seconds := t.whole(p)
	return seconds[max(0, len(seconds)-judgedSeconds):]
}

// Sizes returns the replicas at the end of each phase: -1 if they were not all ready, or changed in its last seconds.
func (t Timeline) Sizes() (sizes []int32) {
	for _, p := range t.Phases {
		last := t.scaleAt(p.To)
		if last.Wanted != last.Ready || last.At > p.To-judgedSeconds || len(t.Scales) == 0 {
			last.Ready = -1
		}
		sizes = append(sizes, last.Ready)
	}
	return sizes
}

// Extremes returns the fewest and the most replicas that were ever wanted.
func (t Timeline) Extremes() (fewest, most int32) {
	fewest = math.MaxInt32
	for _, s := range t.Scales {
		fewest, most = min(fewest, s.Wanted), max(most, s.Wanted)
	}
	return fewest, most
}

// Lost counts all the requests that were not answered by the model, and Sent all that there were.
func (t Timeline) Lost() (lost, sent int) {
	for _, s := range t.Seconds {
		lost, sent = lost+s.Failed, sent+s.Sent
	}
	return lost, sent
}

// Reactions is a Finding.
func (t Timeline) Reactions() string {
	var parts []string
	for i, size := range t.Sizes() {
		if p := t.Phases[i]; p.ReactedIn > 0 {
			parts = append(parts, fmt.Sprintf("to %d in %.0f s at %d/s", size, p.ReactedIn, p.PerSecond))
		}
	}
	return "scaled " + strings.Join(parts, ", ")
}

// BeLoadedAt is a Premise: the phases had these rates, and the generator sent at least 95% of each.
func BeLoadedAt(rates ...int) types.GomegaMatcher {
	return Decide("the load", func(t Timeline) (bool, error) {
		ranAt := func(p Phase, rate int) bool { return p.PerSecond == rate && len(t.whole(p)) >= judgedSeconds }
		if !slices.EqualFunc(t.Phases, rates, ranAt) {
			return false, fmt.Errorf("the phases are %+v, and should have the rates %v", t.Phases, rates)
		}
		for _, p := range t.Phases {
			sent, seconds := 0, t.whole(p)
			for _, s := range seconds {
				sent += s.Sent
			}
			// One request may fall on the other side of a second's edge.
			if offered := p.PerSecond * len(seconds); 100*(sent+1) < 95*offered {
				return false, fmt.Errorf("the generator fell short: it sent %d of %d requests", sent, offered)
			}
		}
		return true, nil
	})
}

// CheckPace fails if the generator sent a phase's requests in bursts. It depends on no server or autoscaler,
// so that shows a node that is short of CPU.
func (t Timeline) CheckPace() error {
	for _, p := range t.Phases {
		uneven, seconds := 0, t.whole(p)
		for _, s := range seconds {
			if off := max(s.Sent-p.PerSecond, p.PerSecond-s.Sent); off > max(2, p.PerSecond/4) {
				uneven++
			}
		}
		if uneven > max(2, len(seconds)/10) {
			return fmt.Errorf("the generator missed its rate of %d requests in %d of %d seconds, "+
				"so the node may be short of CPU", p.PerSecond, uneven, len(seconds))
		}
	}
	return nil
}

// SettleAt matches a Timeline whose phases ended with these replicas.
func SettleAt(sizes ...int32) types.GomegaMatcher {
	return WithTransform(
		Timeline.Sizes,
		Show(fmt.Sprint("the phases to end with ", sizes, " replicas"), func(seen []int32) bool {
			return slices.Equal(seen, sizes)
		}),
	)
}

// Ending matches a Timeline in which the last seconds of each of the phases are as holds says.
// what completes "expected ...".
func Ending(what string, holds func(Second) bool, phases ...int) types.GomegaMatcher {
	return WithTransform(func(t Timeline) (seconds []Second) {
		for _, i := range phases {
			seconds = append(seconds, t.tail(t.Phases[i])...)
		}
		return seconds
	}, Every(Show(what, holds)))
}

// EndPromptly matches a Timeline whose latency has recovered by the end of the phases.
func EndPromptly(phases ...int) types.GomegaMatcher {
	return Ending("no error, and a median below 300 ms", Second.isPrompt, phases...)
}

func (s Second) isPrompt() bool { return s.Sent > 0 && s.Failed == 0 && s.MedianMs < promptMs }

// EndSaturated matches a Timeline whose queue is full at the end of the phases.
func EndSaturated(phases ...int) types.GomegaMatcher {
	return Ending("a median above 600 ms", func(s Second) bool { return s.MedianMs > saturatedMs }, phases...)
}

// secondsOf sorts one model's requests into the seconds in which they were sent.
func secondsOf(requests []traffic.Sent, model string, phases []Phase) []Second {
	seconds := make([]Second, int(phases[len(phases)-1].To)+1)
	latencies := make([][]int64, len(seconds))
	for _, r := range requests {
		if r.Model != model {
			continue
		}
		at := min(int(r.At/time.Second), len(seconds)-1)
		if seconds[at].Sent++; r.Answered {
			latencies[at] = append(latencies[at], r.Took.Milliseconds())
		} else {
			seconds[at].Failed++
		}
	}
	for at, own := range latencies {
		slices.Sort(own)
		if len(own) > 0 {
			seconds[at].MedianMs, seconds[at].SlowestMs = own[len(own)/2], own[len(own)-1]
		}
		for _, p := range phases {
			if p.From <= float64(at)+0.5 {
				seconds[at].Offered = p.PerSecond
			}
		}
	}
	return seconds
}
