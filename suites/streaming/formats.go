package streaming

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

// bufferedShare is the least part of what the clients asked for that a server holds when it buffers.
const bufferedShare = 0.5

type formatCosts struct {
	Size size `json:"size"`
	// Held has each format's memory over what the clients asked for.
	Held []perf.Comparison `json:"held"`
	// Itself is one buffered format against itself.
	Itself perf.Comparison `json:"itself"`
}

// against compares a series with the amount requested, which is the same in every round.
func against(series perf.Series, amount float64) perf.Comparison {
	// Only a numerator is ever this small, and then the share is next to nothing either way.
	const resolution = 0.01
	return perf.Comparison{
		Numerator: series, Resolution: resolution,
		Denominator: perf.Series{
			Name:    "requested",
			Unit:    series.Unit,
			Samples: slices.Repeat([]float64{amount}, len(series.Samples)),
		},
	}
}

// anyIsBuffered says no only if every format is shown not to be, since that reads as "hazard absent".
func (costs formatCosts) anyIsBuffered() (bool, error) {
	if len(costs.Held) != 3 {
		return false, fmt.Errorf("%d formats were measured, not 3", len(costs.Held))
	}
	var undecided error
	for _, held := range costs.Held {
		buffered, err := perf.RatioAtLeast(bufferedShare).Match(held)
		if buffered {
			return true, nil
		}
		undecided = errors.Join(undecided, err)
	}
	return false, undecided
}

var someFormatsStillBuffer = describe(claim.Claim[formatCosts]{
	ID:       "streaming/some-formats-still-buffer",
	Revision: 2,
	Statement: "An API server buffers lists in at least one of these formats: Table (which kubectl get requests), YAML, " +
		"and pretty JSON (which curl gets).",
	Method: claim.Method{
		Trial: "Clients request each format from a default API server, and stop reading. " +
			"They send kubectl's Accept header for Table, and curl's User-Agent for pretty JSON. " +
			"A format counts as buffered if the server holds at least half of the requested data in memory. " +
			"Most of each object is an annotation, which a Table includes.",
		Control: "For compact JSON, the same server holds at most a tenth of the data. " +
			"Two measurements of pretty JSON must agree within a factor of 1.5.",
	},
	Remedy: "Read large lists as compact JSON or protobuf, as client-go does. With curl, add ?pretty=false to the URL. " +
		"Keep kubectl's --chunk-size above 0, to limit the size of each response.",
	Level:  claim.Advisory,
	Hazard: true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[formatCosts] {
		b, s := startBench(ctx, l, throwaway.Options{}), chosenSize()
		s.Objects = s.Objects * 3 / 10 // YAML takes the server ten times as long as JSON
		collection := b.fill(ctx, s, meter.Fill{InMetadata: true})
		var arms []perf.Arm
		for _, format := range []meter.Format{meter.JSON, meter.Table, meter.YAML, meter.PrettyJSON} {
			list := meter.List{Server: b.servers[0], Collection: collection, Format: format}
			arms = append(arms, b.arm(ctx, string(format), meter.Hold{List: list, Clients: s.Clients}))
		}
		series := b.memoryPlan().Interleave(append(arms, arms[3].Again())...)
		var held []perf.Comparison
		for _, format := range series[:len(arms)] {
			held = append(held, against(format, s.requestedMiB()))
		}
		itself := perf.Comparison{Numerator: series[3], Denominator: series[4]}
		return claim.Arms[formatCosts]{Trial: formatCosts{s, held[1:], itself}, Control: formatCosts{s, held[:1], itself}}
	},
	Premise: HaveField("Itself", perf.NoEffect(sameArm)),
	Control: HaveField("Held", Every(perf.RatioAtMost(flatShare))),
	Holds:   Decide("a format that is buffered", formatCosts.anyIsBuffered),
	Finding: func(costs formatCosts) string { return joinFindings(perf.Comparison.String)(costs.Held) },
})
