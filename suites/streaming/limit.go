package streaming

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

// deathShowsWithin is how long the kubelet gets to report a container that has died.
const deathShowsWithin = 20 * time.Second

const maxBurst = 100

type burst struct {
	Size       size      `json:"size"`
	BufferedBy buffering `json:"bufferedBy"`
	LimitMiB   int64     `json:"limitMiB"`
	Answered   int       `json:"answered"`
	// Ended is the reason that the server's container ended, or empty if it still runs.
	Ended string `json:"ended"`
}

func (b *bench) sendBurst(ctx context.Context, seen burst, server throwaway.Component, list meter.List) burst {
	seen.Answered = probe.Ask(ctx, b.meter, meter.Burst{List: list, Clients: seen.Size.Clients})
	lab.Within(ctx, deathShowsWithin, "watching "+string(server), func(ctx context.Context) (bool, error) {
		if ended := lab.Status(b.Pod.Get(ctx), string(server)).State.Terminated; ended != nil {
			seen.Ended = ended.Reason
		}
		return seen.Ended != "" || seen.Answered == seen.Size.Clients, nil
	})
	return seen
}

var survivesMemoryLimit = describe(claim.Claim[burst]{
	ID: "streaming/survives-memory-limit",
	Statement: "With a memory limit at which a burst of list requests kills a buffering API server, " +
		"a streaming one answers them all.",
	Method: claim.Method{
		Trial: "Concurrent clients together request more data than the memory limit. " +
			"They wait until all have their response headers, and then read to the end. " +
			"The server must then answer one more list.",
		Control: "The buffering server, with the same limit, answers a single list. Under the same burst it is OOMKilled.",
	},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[burst] {
		s := chosenSize()
		limit := int64(384 + 6*s.listMiB()) // an idle server, and room for one buffered list
		s.Clients = int(math.Ceil(1.25 * float64(limit) / s.listMiB()))
		if s.Clients > maxBurst {
			lab.Abandon("exceeding the limit takes %d lists of this size, and a burst has at most %d; raise --list-objects",
				s.Clients, maxBurst)
		}
		b, how := startStreamingAndBuffered(ctx, l, throwaway.Options{MemoryMiB: limit})
		streamed, buffered := b.lists(b.fill(ctx, s, meter.Fill{}), meter.JSON, how)
		planned := burst{Size: s, BufferedBy: how, LimitMiB: limit}
		trial := b.sendBurst(ctx, planned, throwaway.APIServer, streamed)
		if trial.Ended == "" {
			b.read(ctx, streamed)
		}
		return claim.Arms[burst]{Trial: trial, Control: b.sendBurst(ctx, planned, throwaway.Peer, buffered)}
	},
	Premise: Show("a burst larger than the limit", func(b burst) bool {
		return b.LimitMiB > 0 && b.Size.requestedMiB() > float64(b.LimitMiB)
	}),
	Control: Show("a server that is OOMKilled before it answers every client", func(b burst) bool {
		return b.Ended == "OOMKilled" && b.Answered < b.Size.Clients
	}),
	Holds: Show("a server that answers every client and keeps running", func(b burst) bool {
		return b.Ended == "" && b.Answered == b.Size.Clients
	}),
	Finding: func(b burst) string {
		return fmt.Sprintf("%d lists of %s MiB under a limit of %d MiB",
			b.Answered, perf.Figure(b.Size.listMiB()), b.LimitMiB)
	},
})
