package streaming

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

const againstItself = "The buffering server is measured twice in each round. " +
	"The results must agree within a factor of 1.5."

// forLiveHeap spares the servers most collections of their own, and so the cost of taking pages from the kernel anew.
// The live heap is read after forced collections, so it is the same. Resident memory would not be.
func forLiveHeap() throwaway.Options {
	settings := []corev1.EnvVar{
		{Name: "GOGC", Value: "500"},
		{Name: "GOMEMLIMIT", Value: fmt.Sprint(serverMiB()/2, "MiB")},
	}
	return throwaway.Options{Pod: []pod.Option{func(p *corev1.Pod) {
		servers := p.Spec.Containers[1:]
		for i := range servers {
			servers[i].Env = append(servers[i].Env, settings...)
		}
	}}}
}

// heldMemory measures what stalled clients cost the two servers.
func (b *bench) heldMemory(
	ctx context.Context, what string, like meter.Fill, format meter.Format, how buffering, plan perf.Plan,
) claim.Arms[saving] {
	s := chosenSize()
	streamed, buffered := b.lists(b.fill(ctx, s, like), format, how)
	return saving{
		Size:       s,
		BufferedBy: how,
		Cost:       perf.Comparison{Resolution: heapResolution},
		Costly:     b.read(ctx, buffered),
		Cheap:      b.read(ctx, streamed),
	}.measure(plan,
		b.arm(ctx, "buffered "+what, meter.Hold{List: buffered, Clients: s.Clients}),
		b.arm(ctx, "streamed "+what, meter.Hold{List: streamed, Clients: s.Clients}))
}

// Other claims cannot change the live heap of its own servers.
var listMemory = describeInCompany(claim.Claim[saving]{
	ID:       "streaming/list-memory",
	Revision: 2,
	Statement: "Slow clients reading a large JSON list add at least 20 times less live heap to an API server " +
		"that streams it than to one that does not.",
	Method: claim.Method{
		Trial: "Two API servers share one etcd, and differ in the streaming gates. " +
			"Clients stop reading after the response headers. The rise in live heap is measured while all the responses are " +
			"still open. Both servers' responses must decode to the same items.",
		Control: againstItself,
	},
	Profile: claim.Core,
	Takes:   30 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[saving] {
		b, how := startStreamingAndBuffered(ctx, l, forLiveHeap())
		plan := b.memoryPlan()
		plan.Rounds = 9 // the fewest at which one stray sample does not widen the interval
		return b.heldMemory(ctx, "JSON", meter.Fill{}, meter.JSON, how, plan)
	},
	Premise: beLargeEnough(largeSaving),
	Control: saveNothing(),
	Holds:   saveAtLeast(largeSaving),
	Finding: saving.finding,
})

var protobufAndCustomResources = describe(claim.Claim[[]saving]{
	ID:       "streaming/protobuf-and-custom-resources",
	Revision: 2,
	Statement: "For protobuf lists and for lists of custom resources, streaming also cuts the live heap that slow " +
		"clients add to an API server by a factor of at least 20.",
	Method: claim.Method{
		Trial: "The method of streaming/list-memory, once for ConfigMaps in protobuf and once for a custom " +
			"resource in JSON.",
		Control: againstItself,
	},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]saving] {
		b, how := startStreamingAndBuffered(ctx, l, forLiveHeap())
		protobuf := b.heldMemory(ctx, "protobuf", meter.Fill{}, meter.Protobuf, how, b.memoryPlan())
		custom := b.heldMemory(ctx, "custom resources",
			meter.Fill{Collection: meter.Collection{Custom: true}}, meter.JSON, how, b.memoryPlan())
		return claim.Arms[[]saving]{
			Trial:   []saving{protobuf.Trial, custom.Trial},
			Control: []saving{protobuf.Control, custom.Control},
		}
	},
	Premise: And(HaveLen(2), Every(beLargeEnough(largeSaving))),
	Control: Every(saveNothing()),
	Holds:   Every(saveAtLeast(largeSaving)),
	Finding: joinFindings(saving.finding),
})
