package multicluster

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

const loadBeforeLoss = 5 * time.Second

var failsOver = claim.Describe(claim.Claim[timeline]{
	ID: "multicluster/fails-over",
	Statement: "When a Service that both clusters export loses its only pod in this cluster, every request " +
		"that is sent more than 30 seconds later is answered by the peer's pod.",
	Method: claim.Method{
		Trial: "A pod sends 20 requests a second to the Service's clusterset.local name, each on a new connection. " +
			"The local pod is deleted. From 30 s later, for at least 10 s, every answer must carry a random name " +
			"that only the peer's pod was given. The name must still resolve.",
		Control: "A Service that only this cluster exports has the same pod and the same load. All of its requests " +
			"then fail.",
	},
	Remedy: "Check that the implementation merges both clusters' endpoints and drops those that have gone, " +
		"and that no traffic policy keeps requests in this cluster.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   []need.Need{need.PeerCluster},
	Alone:   true,
	Timed:   true,
	Timeout: 2*importWithin + 5*time.Minute,
	Observe: observeFailover,
	Premise: Decide("steady load", timeline.isLoadedAsDesigned),
	Control: And(
		WithTransform(func(t timeline) second { return sum(t.Seconds) },
			Show("no answer from the peer", func(all second) bool { return all.Peer == 0 })),
		WithTransform(func(t timeline) second { return sum(t.pastBound()) },
			Show("every request to fail in the end", func(last second) bool { return last.Failed == last.sent() }))),
	Holds: beFailedOver{Decide("the peer to answer", timeline.failsOver)},
	Finding: func(t timeline) string {
		since := sum(t.sinceLoss())
		return fmt.Sprintf("the peer answered every request from %.1f s after the deletion; %d of %d failed",
			t.outage(), since.Failed, since.sent())
	},
})

// beFailedOver gives the counts in its failure, where the whole timeline would not fit a line.
type beFailedOver struct{ OmegaMatcher }

func (beFailedOver) FailureMessage(actual any) string {
	t := actual.(timeline)
	last := sum(t.pastBound())
	return fmt.Sprintf("more than %.0f s after the local pod had gone, %d of %d requests still failed, "+
		"and %d lookups found no such name",
		failsOverWithin.Seconds(), last.Failed, last.sent(), t.lookupsAfterBound(t.GoneAt)[noSuchName])
}

func observeFailover(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
	here, peer := memberOf(l), memberOf(l.Peer)
	local, remote := newBackend(traffic.Port), newBackend(traffic.Port)
	localPod, remotePod := startServer(ctx, l, local), startServer(ctx, l.Peer, remote)
	generator := l.Pod(ctx, serving.Generating)
	for _, p := range []*lab.Pod{localPod, remotePod, generator} {
		p.Ready(ctx)
	}
	load := &load{
		client: newClient(here, generator), generator: generator.Program(traffic.Program),
		urls: map[string]string{}, lookups: map[string][]lookupAt{},
	}
	shared, alone, peerOnly := lab.Unique("shared"), lab.Unique("alone"), lab.Unique("peer-only")
	here.export(ctx, alone, local)
	peer.export(ctx, peerOnly, remote)
	// The shared Service may prefer its local pod, so the peer's is seen behind it first.
	peer.export(ctx, shared, remote)
	load.add(ctx, shared, remote)
	here.export(ctx, shared, local)
	load.add(ctx, shared, local)
	load.add(ctx, alone, local)
	load.add(ctx, peerOnly, remote)

	const judgedSpan = (judgedSeconds + 2) * time.Second // the seconds at both ends are not whole
	load.offer(ctx)
	load.follow(ctx, loadBeforeLoss)
	var deleted, gone, late time.Duration
	requests := lab.Trial(ctx, func() []traffic.Sent {
		deleted = load.offer(ctx)
		localPod.Delete(ctx)
		localPod.Gone(ctx)
		gone = load.offer(ctx)
		load.follow(ctx, failsOverWithin)
		late = load.offer(ctx)
		load.follow(ctx, judgedSpan)
		return probe.Ask(ctx, load.generator, traffic.ReadTimeline{})
	})
	arm := func(service string) timeline {
		return timeline{
			DeletedAt: seconds(deleted), GoneAt: seconds(gone), LateFrom: seconds(late), Lookups: load.lookups[service],
			Seconds: secondsOf(requests, service, local.label, remote.label, late+judgedSpan),
		}
	}
	trial := arm(shared)
	trial.PeerOnly = arm(peerOnly).Seconds
	return claim.Arms[timeline]{Trial: trial, Control: arm(alone)}
}

// startServer starts one that answers with the backend's random label.
func startServer(ctx context.Context, l *lab.Lab, b backend) *lab.Pod {
	return l.Pod(ctx, serving.Serving(traffic.Server{Names: []string{b.label}}), b.selected())
}
