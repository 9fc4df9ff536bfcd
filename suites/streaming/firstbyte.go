package streaming

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

var firstByte = describe(claim.Claim[saving]{
	ID:        "streaming/first-byte",
	Statement: "Streaming cuts the time to the first byte of a large list by at least half.",
	Method: claim.Method{
		Trial:   "One client asks each server for the same list on an open connection, and times the first byte of the body.",
		Control: againstItself,
	},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[saving] {
		b, how := startStreamingAndBuffered(ctx, l, throwaway.Options{})
		s := chosenSize()
		s.Clients = 1
		streamed, buffered := b.lists(b.fill(ctx, s, meter.Fill{}), meter.JSON, how)
		l.AwaitQuiet(ctx)
		return saving{Size: s, BufferedBy: how, Costly: b.read(ctx, buffered), Cheap: b.read(ctx, streamed)}.measure(
			perf.Plan{Unit: "ms", Rounds: 15, Seed: b.seed},
			b.arm(ctx, "buffered", meter.FirstByte{List: buffered}), b.arm(ctx, "streamed", meter.FirstByte{List: streamed}),
		)
	},
	Premise: And(
		beLargeEnough(2),
		HaveField("Size", Show("a list of at least 10 MiB; raise --list-objects", func(s size) bool {
			return s.listMiB() >= 10
		})),
	),
	Control: saveNothing(),
	Holds:   saveAtLeast(2),
	Finding: saving.finding,
})
