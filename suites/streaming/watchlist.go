package streaming

import (
	"context"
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

type informed struct {
	Saving saving `json:"saving"`
	// Informers are those of the arm in the ratio's denominator, run to their end.
	Informers []meter.Synced `json:"informers"`
}

func (i informed) allSynced(listed bool) bool {
	return len(i.Informers) > 0 && !slices.ContainsFunc(i.Informers, func(end meter.Synced) bool {
		return end != meter.Synced{Listed: listed, Contents: i.Saving.Costly}
	})
}

var watchList = describe(claim.Claim[informed]{
	ID:       "streaming/watch-list",
	Revision: 2,
	Statement: "On an API server that buffers lists, stalled informers add at least 20 times less live heap with " +
		"WatchList on than with it off, and those that finish syncing have the same objects.",
	Method: claim.Method{
		Trial: "Two API servers buffer lists, and differ in the WatchList gate. " +
			"client-go informers stop reading at the first byte, and the rise in live heap is measured. " +
			"Other informers sync fully. They must send no list request, and end up with the same objects as a list.",
		Control: "With the gate off, informers fall back to a list. " +
			"That server is measured twice, and the results must agree within a factor of 1.5.",
	},
	Remedy: "Use a release of Kubernetes that serves WatchList, and turn on WatchListClient in your clients. " +
		"Until then, list in pages.",
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[informed] {
		how, s := chooseBuffering(l), chosenSize()
		b := startBench(ctx, l, throwaway.Options{
			APIServerFlags: append(how.flags(false), "--feature-gates=WatchList=true"),
			PeerFlags:      append(how.flags(false), "--feature-gates=WatchList=false"),
		})
		on, off := b.lists(b.fill(ctx, s, meter.Fill{}), how.format(meter.JSON), how)
		savings := saving{
			Size:       s,
			BufferedBy: how,
			Cost:       perf.Comparison{Resolution: heapResolution},
			Costly:     b.read(ctx, off),
			Cheap:      b.read(ctx, on),
		}.measure(b.memoryPlan(),
			b.arm(ctx, "WatchList off", meter.Hold{List: off, Clients: s.Clients, Informers: true}),
			b.arm(ctx, "WatchList on", meter.Hold{List: on, Clients: s.Clients, Informers: true}))
		return claim.Arms[informed]{
			Trial:   informed{savings.Trial, probe.Ask(ctx, b.meter, meter.Sync{List: on, Clients: 2})},
			Control: informed{savings.Control, probe.Ask(ctx, b.meter, meter.Sync{List: off, Clients: 2})},
		}
	},
	Premise: HaveField("Saving", beLargeEnough(largeSaving)),
	Control: And(
		Show("informers that list every object", func(i informed) bool { return i.allSynced(true) }),
		HaveField("Saving", saveNothing()),
	),
	Holds: And(
		Show("informers that get every object with no list", func(i informed) bool { return i.allSynced(false) }),
		HaveField("Saving", saveAtLeast(largeSaving)),
	),
	Finding: func(i informed) string { return i.Saving.finding() },
})
