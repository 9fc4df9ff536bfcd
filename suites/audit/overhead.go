package audit

import (
	"context"
	"math"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/internal/testbed/witness"
	"github.com/haruspex/haruspex/perf"
	"github.com/haruspex/haruspex/reports"
)

const margin, rounds = 1.25, 20

type watchedWork struct {
	perf.Cost
	// Calls is the fewest kinds of system call that the witness saw in a watched sample.
	Calls int `json:"calls"`
}

func observeOverhead(ctx context.Context, l *lab.Lab) claim.Arms[watchedWork] {
	worker, fewest := l.Pod(ctx), math.MaxInt
	l.AwaitQuiet(ctx)
	// The witness's filter runs for every task on the node, so the other arms have no witness at all.
	trial, control := perf.Plan{Unit: "ms", Rounds: rounds, Seed: l.Seed()}.Overhead("watched",
		func(watched bool, delay time.Duration) float64 {
			if watched {
				watch := witness.Start(ctx, l, worker)
				defer func() { fewest = min(fewest, len(watch.Stop(ctx).Pods[0].Calls)) }()
			}
			return probe.Ask(ctx, worker.Program(meter.Program), meter.FileWork{
				Dir:   probe.Scratch,
				Files: 500,
				KiB:   16,
				Delay: delay,
			})
		})
	return claim.Arms[watchedWork]{Trial: watchedWork{trial, fewest}, Control: watchedWork{control, fewest}}
}

var overheadIsSmall = claim.Describe(claim.Claim[watchedWork]{
	ID:        "audit/overhead-is-small",
	Revision:  2,
	Statement: "Work that is mostly system calls takes at most 1.25 times as long while the eBPF witness watches it.",
	Method: claim.Method{
		Trial: "A pod writes, reads and removes 500 files, with and without the witness attached. " +
			"The median times per file are compared.",
		Control: "An added delay that doubles the time must be measured as over the limit. " +
			"Two measurements without the witness must agree within the limit.",
	},
	Remedy:   "Each watched pod adds a filter to every system call on its node, so watch few pods at a time.",
	Level:    claim.Advisory,
	Profile:  claim.Full,
	Fidelity: reports.Reference,
	Needs:    needsWitness,
	Alone:    true,
	Observe:  observeOverhead,
	Premise:  And(HaveField("Itself", perf.NoEffect(margin)), HaveField("Calls", BeNumerically(">", 0))),
	Control:  HaveField("Overhead", perf.RatioAtLeast(margin)),
	Holds:    HaveField("Overhead", perf.RatioAtMost(margin)),
	Finding:  func(w watchedWork) string { return w.Overhead.String() },
})
