package multicluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

const (
	tokensPerAttempt = 5
	patience         = 5 * time.Second
)

// lookup is what DNS said of a name.
type lookup string

const (
	hasAddress   lookup = "address"
	noSuchName   lookup = "no such name"
	lookupFailed lookup = "failed"
)

// attempt is one try of a Service by its name in the cluster set.
type attempt struct {
	// Import is null if this cluster has no ServiceImport for it.
	Import *serviceImport `json:"import"`
	Lookup lookup         `json:"lookup"`
	// Each token that was Sent has a connection of its own. Logged counts those that the peer's pod has had.
	Sent     int `json:"sent"`
	Answered int `json:"answered"`
	Logged   int `json:"logged"`
}

func (a attempt) allArrived() bool { return a.Sent > 0 && a.Answered == a.Sent && a.Logged == a.Sent }

func (a attempt) noneArrived() bool { return a.Answered == 0 && a.Logged == 0 }

func (a attempt) importsThePort() bool {
	if a.Import == nil {
		return false
	}
	for _, port := range a.Import.Ports {
		if port.Port == servicePort {
			return true
		}
	}
	return false
}

// crossing is a client in this cluster, and a canary in the peer. The canary's log is read through the peer's own
// API server, so a token in it has crossed.
type crossing struct {
	client
	peer   member
	canary backend
	log    probe.Target
}

func newCrossing(ctx context.Context, l *lab.Lab) crossing {
	behind := newBackend(reach.Port)
	sender := l.Pod(ctx)
	server := l.Peer.Pod(ctx, reach.Listening(reach.Port), pod.ReadyWhenListening(reach.Port), behind.selected())
	server.Ready(ctx)
	return crossing{newClient(ctx, memberOf(l), sender), memberOf(l.Peer), behind, server.Conversation()}
}

func (c crossing) try(ctx context.Context, service string) attempt {
	a := attempt{Import: c.importOf(ctx, service), Lookup: hasAddress}
	location := c.locate(ctx, service)
	if location.Address == "" {
		a.Lookup = lookupFailed
		if location.Absent {
			a.Lookup = noSuchName
		}
		return a
	}
	prefix, address := lab.Unique("hx-token"), net.JoinHostPort(location.Address, fmt.Sprint(servicePort))
	send := probe.Send{Patience: patience}
	for i := range tokensPerAttempt {
		token := fmt.Sprint(prefix, "-", i)
		send.Attempts = append(send.Attempts, probe.Attempt{Protocol: probe.TCP, Address: address, Token: token})
	}
	outcomes := probe.Ask(ctx, c.probe, send)
	a.Sent = len(outcomes)
	a.Answered = len(slices.DeleteFunc(outcomes, func(o probe.Outcome) bool { return !o.Succeeded }))
	itself := net.JoinHostPort("127.0.0.1", fmt.Sprint(reach.Port))
	a.Logged = len(probe.Ask(ctx, c.log, canary.ReadLogs{Addresses: []string{itself}, Prefix: prefix}))
	return a
}

// reaches is a condition to wait for.
func (c crossing) reaches(ctx context.Context, service string) func(context.Context) (bool, error) {
	return c.whenImported(service, func() bool { return c.try(ctx, service).allArrived() })
}
