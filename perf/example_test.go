package perf_test

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/perf"
)

// The verdict rests on the whole interval, so noise makes a claim inconclusive and not proven.
func ExampleRatioAtMost() {
	before := perf.Series{Name: "before", Unit: "ms", Samples: []float64{10, 10, 10, 10, 10, 10}}
	after := perf.Series{Name: "after", Unit: "ms", Samples: []float64{11, 13, 12, 11, 13, 12}}
	arms := claim.Arms[perf.Comparison]{
		Trial:   perf.Comparison{Numerator: after, Denominator: before},
		Control: perf.Comparison{Numerator: before, Denominator: before},
	}
	fmt.Println(arms.Trial)
	for _, limit := range []float64{1.5, 1.2, 1.05} {
		c := claim.Claim[perf.Comparison]{Control: perf.NoEffect(1.05), Holds: perf.RatioAtMost(limit)}
		fmt.Printf("at most %g: %s\n", limit, c.Judge(arms).Verdict)
	}
	// Output:
	// after 12 ms against before 10 ms, ratio 1.2 (1.1 to 1.3)
	// at most 1.5: proven
	// at most 1.2: inconclusive
	// at most 1.05: refuted
}

// To claim that something costs little, show that the method finds a cost that was planted.
func ExamplePlan_Overhead() {
	_ = claim.Claim[perf.Cost]{
		Statement: "A user namespace makes a pod's start at most 1.25 times as slow.",
		Needs:     []need.Need{need.UserNamespaces},
		Alone:     true, // other claims would disturb the times
		Timeout:   10 * time.Minute,
		Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[perf.Cost] {
			l.AwaitQuiet(ctx)
			plan := perf.Plan{Unit: "ms", Rounds: 2 * perf.MinRounds, Seed: l.Seed()}
			trial, control := plan.Overhead("own users", func(changed bool, delay time.Duration) float64 {
				options := []pod.Option{pod.Delayed(delay)}
				if changed {
					options = append(options, pod.OwnUsers)
				}
				began := time.Now()
				p := l.Pod(ctx, options...)
				defer p.Delete(ctx)
				p.Running(ctx)
				return float64(time.Since(began).Milliseconds())
			})
			return claim.Arms[perf.Cost]{Trial: trial, Control: control}
		},
		Premise: gomega.HaveField("Itself", perf.NoEffect(1.25)),
		Control: gomega.HaveField("Overhead", perf.RatioAtLeast(1.25)),
		Holds:   gomega.HaveField("Overhead", perf.RatioAtMost(1.25)),
	}
}
