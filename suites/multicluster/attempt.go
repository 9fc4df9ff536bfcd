package multicluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/chaos"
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
	return crossing{newClient(memberOf(l), sender), memberOf(l.Peer), behind, server.Conversation()}
}

func (c crossing) try(ctx context.Context, service string) attempt {
	a := attempt{Import: c.importOf(ctx, service)}
	var ip string
	if ip, a.Lookup = c.locate(ctx, service); a.Lookup != hasAddress {
		return a
	}
	prefix, address := lab.Unique("hx-token"), net.JoinHostPort(ip, fmt.Sprint(servicePort))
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

// worksInsideEachCluster reports whether the client reaches a Service of this cluster, and a pod in the peer reaches
// the canary's. If not, something other than the link between the clusters is in the way.
func (c crossing) worksInsideEachCluster(ctx context.Context) bool {
	local := newBackend(reach.Port)
	c.Pod(ctx, reach.Listening(reach.Port), pod.ReadyWhenListening(reach.Port), local.selected()).Ready(ctx)
	reaches := func(from probe.Target, ip string) bool {
		address := net.JoinHostPort(ip, fmt.Sprint(servicePort))
		send := probe.Send{
			Attempts: []probe.Attempt{{Protocol: probe.TCP, Address: address, Token: lab.Unique("hx-token")}},
			Patience: patience,
		}
		return lab.Within(ctx, time.Minute, "trying a Service in its own cluster", func(ctx context.Context) (bool, error) {
			chaos.Pause(ctx, time.Second)
			return probe.Ask(ctx, from, send)[0].Succeeded, nil
		})
	}
	return reaches(c.probe, c.expose(ctx, lab.Unique("local"), local)) &&
		reaches(c.peer.Pod(ctx), c.peer.expose(ctx, lab.Unique("local"), c.canary))
}
