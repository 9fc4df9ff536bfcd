package streaming

import (
	"context"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/throwaway"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/perf"
)

// trafficResolution is room, in MiB, for what the servers' own watches and leases draw from etcd meanwhile.
const trafficResolution = 0.1

var listsComeFromCache = describe(claim.Claim[saving]{
	ID: "streaming/lists-come-from-cache",
	Statement: "Repeated lists, even consistent ones, do not read their objects from etcd: it sends at least 20 times " +
		"less data than with no watch cache.",
	Method: claim.Method{
		Trial: "A list with no resourceVersion is read from a default API server and from one with --watch-cache=false. " +
			"etcd's count of bytes sent is read before and after each.",
		Control: "The server with no cache is measured twice in each round. The results must agree within a factor of 1.5.",
	},
	Remedy: "Use releases of Kubernetes and etcd that serve consistent lists from the watch cache, and leave " +
		"--watch-cache on.",
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[saving] {
		b := startBench(ctx, l, throwaway.Options{PeerFlags: []string{"--watch-cache=false"}})
		s := chosenSize()
		s.Clients = 1
		cached, uncached := b.lists(b.fill(ctx, s, meter.Fill{}), meter.Protobuf, byGates)
		return saving{
			Size:   s,
			Cost:   perf.Comparison{Resolution: trafficResolution},
			Costly: b.read(ctx, uncached),
			Cheap:  b.read(ctx, cached),
		}.measure(b.memoryPlan(),
			b.arm(ctx, "no cache", meter.EtcdTraffic{List: uncached, MetricsURL: throwaway.EtcdMetricsURL}),
			b.arm(ctx, "watch cache", meter.EtcdTraffic{List: cached, MetricsURL: throwaway.EtcdMetricsURL}))
	},
	Premise: beLargeEnough(largeSaving),
	Control: saveNothing(),
	Holds:   saveAtLeast(largeSaving),
	Finding: saving.finding,
})
