package streaming

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

const (
	// flatShare is the most of what the clients ask for that a server may hold and be called flat.
	flatShare = 0.1
	// flatResidentShare is wider, because resident memory includes garbage, and moves in steps of a whole heap.
	flatResidentShare = 0.5
	sweepSpan         = 10
)

// sweep is one server's memory as one setting grows.
type sweep struct {
	LiveHeap perf.Curve `json:"liveHeap"`
	// PeakResident has one sample at each point: the Go runtime keeps what it has once taken,
	// so a second would tell nothing.
	PeakResident perf.Curve `json:"peakResident"`
	// AddedMiB is how much more the clients ask for at the last point than at the first.
	AddedMiB float64 `json:"addedMiB"`
}

// HeapGrowth is the growth in live heap over the growth in what was asked for.
func (s sweep) HeapGrowth() perf.Comparison {
	return against(s.LiveHeap.Growth(), s.AddedMiB)
}

// ResidentGrowth is the same for peak resident memory, as one number.
func (s sweep) ResidentGrowth() float64 {
	return s.PeakResident.Growth().Interval().Median / s.AddedMiB
}

type sweeps struct {
	Smallest   size      `json:"smallest"`
	BufferedBy buffering `json:"bufferedBy"`
	// Sweeps varies the list's size, and then the clients.
	Sweeps []sweep `json:"sweeps"`
	// Itself is the buffered server's middle load against itself.
	Itself perf.Comparison `json:"itself"`
}

// The loads that are measured, in rising order, as multiples of the smallest list and of the fewest clients.
var (
	loads = []struct{ objects, clients int }{{1, 1}, {3, 1}, {1, 3}, {sweepSpan, 1}, {1, sweepSpan}}
	// sweepLoads has the indexes of each sweep's loads.
	sweepLoads = [][]int{{0, 1, 3}, {0, 2, 4}}
)

// side is one server's readings, with an element for each load.
type side struct {
	arms       []perf.Arm
	heap, peak []perf.Series
}

func (s *side) add(ctx context.Context, b *bench, name string, hold meter.Hold) {
	arm, peak := b.arm(ctx, name, hold), meter.PeakResident{Server: hold.Server}
	probe.Ask(ctx, b.meter, meter.PeakResident{Server: hold.Server, Settle: len(s.arms) == 0})
	arm.Sample()
	s.arms = append(s.arms, arm)
	s.peak = append(s.peak, perf.Series{Name: name, Unit: "MiB", Samples: []float64{probe.Ask(ctx, b.meter, peak)}})
}

func (s *side) sweeps(smallest size) []sweep {
	var all []sweep
	for i, varied := range []string{"list size in MiB", "clients"} {
		swept := sweep{
			LiveHeap:     perf.Curve{Varied: varied},
			PeakResident: perf.Curve{Varied: varied},
			AddedMiB:     (sweepSpan - 1) * smallest.requestedMiB(),
		}
		for _, load := range sweepLoads[i] {
			at := []float64{
				smallest.listMiB() * float64(loads[load].objects),
				float64(smallest.Clients * loads[load].clients),
			}[i]
			swept.LiveHeap.Points = append(swept.LiveHeap.Points, perf.Point{At: at, Series: s.heap[load]})
			swept.PeakResident.Points = append(swept.PeakResident.Points, perf.Point{At: at, Series: s.peak[load]})
		}
		all = append(all, swept)
	}
	return all
}

func observeSweeps(ctx context.Context, l *lab.Lab) claim.Arms[sweeps] {
	b, how := startStreamingAndBuffered(ctx, l, throwaway.Options{})
	smallest := chosenSize()
	smallest.Objects /= 5 // the largest loads are twice that of list-memory
	collections := map[int]meter.Collection{}
	for _, load := range sweepLoads[0] {
		times := loads[load].objects
		collections[times] = b.fill(ctx, size{Objects: smallest.Objects * times, ObjectKiB: smallest.ObjectKiB}, meter.Fill{})
	}
	var streamed, buffered side
	for _, load := range loads {
		trial, control := b.lists(collections[load.objects], meter.JSON, how)
		streamed.add(ctx, b, "streamed", meter.Hold{List: trial, Clients: smallest.Clients * load.clients})
		buffered.add(ctx, b, "buffered", meter.Hold{List: control, Clients: smallest.Clients * load.clients})
	}
	plan := b.memoryPlan()
	plan.Warm = true // by the readings of resident memory
	series := plan.Interleave(slices.Concat(streamed.arms, buffered.arms, []perf.Arm{buffered.arms[1].Again()})...)
	streamed.heap, buffered.heap = series[:len(loads)], series[len(loads):]
	itself := perf.Comparison{Numerator: buffered.heap[1], Denominator: series[len(series)-1]}
	return claim.Arms[sweeps]{
		Trial:   sweeps{smallest, how, streamed.sweeps(smallest), itself},
		Control: sweeps{smallest, how, buffered.sweeps(smallest), itself},
	}
}

var memoryStaysFlat = describe(claim.Claim[sweeps]{
	ID:       "streaming/memory-stays-flat",
	Revision: 2,
	Statement: "Over a tenfold range of list size, and of client count, a streaming API server's live heap grows by at " +
		"most a tenth of the extra data requested, and its peak resident memory by at most half of that data.",
	Method: claim.Method{
		Trial: "Clients stop reading partway through a list. Memory is measured at three list sizes and three client " +
			"counts. Its growth is compared with the growth in the data requested.",
		Control: "On the buffering server, both measures grow by at least half of the extra data requested. " +
			"Two measurements of the same load must agree within a factor of 1.5.",
	},
	Observe: observeSweeps,
	Premise: And(HaveField("Itself", perf.NoEffect(sameArm)), HaveField("Sweeps", And(HaveLen(2), Every(And(
		HaveField("LiveHeap.Span()", BeNumerically("~", sweepSpan, 0.01)),
		HaveField("PeakResident.Span()", BeNumerically("~", sweepSpan, 0.01)),
	))))),
	Control: HaveField("Sweeps", Every(And(
		HaveField("HeapGrowth()", perf.RatioAtLeast(bufferedShare)),
		HaveField("ResidentGrowth()", BeNumerically(">", bufferedShare)),
	))),
	Holds: HaveField("Sweeps", Every(And(
		HaveField("HeapGrowth()", perf.RatioAtMost(flatShare)),
		HaveField("ResidentGrowth()", BeNumerically("<=", flatResidentShare)),
	))),
	Finding: func(s sweeps) string {
		return joinFindings(func(s sweep) string {
			return fmt.Sprintf("%s, resident %s", s.HeapGrowth(), s.PeakResident.Growth())
		})(s.Sweeps)
	},
})
