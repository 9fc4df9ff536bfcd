package multicluster

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// lookUpEvery is for implementations that fail over by changing the name's address.
const lookUpEvery = 5 * time.Second

// load is steady traffic to some Services.
type load struct {
	client    client
	generator probe.Target
	// urls has each Service's last known address.
	urls    map[string]string
	lookups map[string][]lookupAt
	// origin is when the generator's clock began, or a little later.
	origin time.Time
}

func urlOf(address string) string {
	return "http://" + net.JoinHostPort(address, fmt.Sprint(servicePort)) + "/"
}

// add takes a Service in, once that backend has answered through it.
func (l *load) add(ctx context.Context, service string, from backend) {
	answers := l.client.whenImported(service, func() bool {
		address, result := l.client.locate(ctx, service)
		if result != hasAddress {
			return false
		}
		l.urls[service] = urlOf(address)
		fetch := traffic.Fetch{Address: address, Requests: []traffic.Request{{Host: service, Path: "/"}}, Repeat: 1}
		return probe.Ask(ctx, l.generator, fetch)[0][0].Backend == from.label
	})
	if !lab.Within(ctx, importWithin, "waiting for the imports", answers) {
		lab.Abandon("a pod behind the exported Service %s was never reached, so there is nothing to fail over", service)
	}
}

// offer starts the load or renews it, and returns the generator's clock.
func (l *load) offer(ctx context.Context) time.Duration {
	clock := probe.Ask(ctx, l.generator, traffic.Offer{Targets: l.urls, PerSecond: perSecond})
	l.origin = time.Now().Add(-clock)
	return clock
}

// follow keeps the load on for a time, at whatever addresses the Services' names have. It ends with a lookup.
func (l *load) follow(ctx context.Context, span time.Duration) {
	end := time.Now().Add(span)
	for last := false; !last && ctx.Err() == nil; l.lookUp(ctx) {
		chaos.Pause(ctx, min(lookUpEvery, time.Until(end)))
		last = !time.Now().Before(end)
	}
}

func (l *load) lookUp(ctx context.Context) {
	moved := false
	for service, known := range l.urls {
		at := seconds(time.Since(l.origin))
		address, result := l.client.locate(ctx, service)
		l.lookups[service] = append(l.lookups[service], lookupAt{at, result})
		if result == hasAddress && urlOf(address) != known {
			l.urls[service], moved = urlOf(address), true
		}
	}
	if moved {
		l.offer(ctx)
	}
}
