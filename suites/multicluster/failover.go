package multicluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

const (
	loadBeforeLoss = 5 * time.Second
	// lookUpEvery is for implementations that fail over by changing the name's address.
	lookUpEvery = 5 * time.Second
)

var failsOver = claim.Describe(claim.Claim[timeline]{
	ID: "multicluster/fails-over",
	Statement: "When a Service that both clusters export loses its only pod in this cluster, every request " +
		"that is sent more than 30 seconds later is answered by the peer's pod.",
	Method: claim.Method{
		Trial: "A pod sends 20 requests a second to the Service's clusterset.local name, each on a new connection. " +
			"The local pod is deleted. From 30 s later, for at least 10 s, every answer must carry a random name " +
			"that only the peer's pod was given.",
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
	Timeout: importWithin + 7*time.Minute,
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
	last := sum(actual.(timeline).pastBound())
	return fmt.Sprintf("more than %.0f s after the local pod had gone, %d of %d requests still failed",
		failsOverWithin.Seconds(), last.Failed, last.sent())
}

func observeFailover(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
	here, peer := memberOf(l), memberOf(l.Peer)
	local, remote := newBackend(traffic.Port), newBackend(traffic.Port)
	localPod, remotePod := startServer(ctx, l, local), startServer(ctx, l.Peer, remote)
	generator := l.Pod(ctx, serving.Generating)
	for _, p := range []*lab.Pod{localPod, remotePod, generator} {
		p.Ready(ctx)
	}
	c := newClient(ctx, here, generator)
	shared, alone, marker := lab.Unique("shared"), lab.Unique("alone"), lab.Unique("marker")
	here.export(ctx, shared, local)
	here.export(ctx, alone, local)
	peer.export(ctx, shared, remote)
	// The shared Service may prefer its local pod. A later export shows that the peer's have had time to arrive.
	peer.export(ctx, marker, remote)
	for _, service := range []string{marker, alone, shared} {
		answers := c.whenImported(service, func() bool { return c.answers(ctx, service) })
		if !lab.Within(ctx, importWithin, "waiting for the imports", answers) {
			lab.Abandon("the exported Service %s was never reached, so there is nothing to fail over", service)
		}
	}

	load := &load{client: c, generator: generator.Program(traffic.Program), services: []string{shared, alone}}
	load.follow(ctx, loadBeforeLoss)
	var deleted, gone time.Duration
	requests := lab.Trial(ctx, func() []traffic.Sent {
		deleted = load.offer(ctx)
		localPod.Delete(ctx)
		localPod.Gone(ctx)
		gone = load.offer(ctx)
		load.follow(ctx, failsOverWithin+(judgedSeconds+2)*time.Second) // the seconds at both ends are not whole
		return probe.Ask(ctx, load.generator, traffic.ReadTimeline{})
	})
	end := gone + failsOverWithin + (judgedSeconds+2)*time.Second
	arm := func(service string) timeline {
		return timeline{seconds(deleted), seconds(gone), secondsOf(requests, service, local.label, remote.label, end)}
	}
	return claim.Arms[timeline]{Trial: arm(shared), Control: arm(alone)}
}

// startServer starts one that answers with the backend's random label.
func startServer(ctx context.Context, l *lab.Lab, b backend) *lab.Pod {
	return l.Pod(ctx, serving.Serving(traffic.Server{Names: []string{b.label}}), b.selected())
}

func urlOf(address string) string { return fmt.Sprintf("http://%s:%d/", address, servicePort) }

func (c client) answers(ctx context.Context, service string) bool {
	address := c.locate(ctx, service).Address
	return address != "" && probe.Ask(ctx, c.probe, probe.Get{URL: urlOf(address)}).Status == http.StatusOK
}

// load is steady traffic to some Services.
type load struct {
	client    client
	generator probe.Target
	services  []string
	// urls has each Service's last known address.
	urls map[string]string
}

// offer starts the load or renews it, and returns the generator's clock.
func (l *load) offer(ctx context.Context) time.Duration {
	return probe.Ask(ctx, l.generator, traffic.Offer{Targets: l.urls, PerSecond: perSecond})
}

// follow keeps the load on for a time, at whatever addresses the Services' names have.
func (l *load) follow(ctx context.Context, span time.Duration) {
	l.lookUp(ctx)
	for end := time.Now().Add(span); ctx.Err() == nil; l.lookUp(ctx) {
		chaos.Pause(ctx, min(lookUpEvery, time.Until(end)))
		if !time.Now().Before(end) {
			return
		}
	}
}

func (l *load) lookUp(ctx context.Context) {
	urls := map[string]string{}
	maps.Copy(urls, l.urls)
	for _, service := range l.services {
		if address := l.client.locate(ctx, service).Address; address != "" {
			urls[service] = urlOf(address)
		}
	}
	if !maps.Equal(urls, l.urls) {
		l.urls = urls
		l.offer(ctx)
	}
}
