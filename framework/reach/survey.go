package reach

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/protocol/record"
	"github.com/haruspex/haruspex/internal/testbed/witness"
)

const (
	// Patience is how long an attempt waits for an answer. It covers a second SYN.
	Patience = 2500 * time.Millisecond
	// markerPatience is for attempts that are not judged.
	markerPatience = 500 * time.Millisecond
	// readyWithin is for DNS, servers and Services.
	readyWithin = 20 * time.Second
	// SettlesWithin is how long a new policy gets to be enforced.
	SettlesWithin = 10 * time.Second
)

// Path is what came of one attempt on a route.
type Path struct {
	Route
	// Client says which of a survey's clients tried it.
	Client  int           `json:"client,omitempty"`
	Outcome probe.Outcome `json:"outcome"`
	// Arrived is whether the server's own log has the attempt.
	Arrived bool `json:"arrived"`
	// DropReason is Cilium's, for a path that it blocked while a witness watched.
	DropReason string `json:"dropReason,omitempty"`
}

// Matrix is fit to be evidence.
type Matrix struct {
	Paths []Path `json:"paths"`
	// Witness has the packets that the clients sent, where eBPF is available.
	Witness *record.Record `json:"witness,omitempty"`
	Enforcement
}

// Enforcement is part of any evidence that depends on a NetworkPolicy being enforced.
type Enforcement struct {
	// Substitute is set if a rule of Haruspex's, and not the policy agent's own, chose the packets that the agent saw.
	Substitute bool `json:"standIn,omitempty"`
}

// EnforcementOf says whether the lab's cluster has that rule.
func EnforcementOf(l *lab.Lab) Enforcement {
	return Enforcement{Substitute: l.Adjusted(need.QueueStandIn)}
}

// Emulated is for a claim's field of that name.
func (e Enforcement) Emulated() bool { return e.Substitute }

// Client is a pod under a policy, and the routes that it tries.
type Client struct {
	*lab.Pod
	// Title, if set, tells this client's paths from another's.
	Title  string
	Routes []Route
	// AtOnce judges its very first attempts, with no time for the policy to settle.
	AtOnce bool
}

// Surveyor is an unrestricted pod. It shows that the servers are there to be reached, and reads their logs.
type Surveyor struct {
	*lab.Pod
	lab    *lab.Lab
	prefix string
	tokens int
	// logs has one TCP address for each host that has been reached.
	logs map[string]string
	// first is the token that each of those hosts had first. A log that lacks it is not whole.
	first []string
}

// NewSurveyor creates the pod.
func NewSurveyor(ctx context.Context, l *lab.Lab, options ...pod.Option) *Surveyor {
	return &Surveyor{Pod: l.Pod(ctx, options...), lab: l, prefix: lab.Unique("hx"), logs: map[string]string{}}
}

// Token returns one that no other attempt has.
func (s *Surveyor) Token() string {
	s.tokens++
	return fmt.Sprint(s.prefix, "-", s.tokens)
}

// Request has an attempt with a new token for each route.
func (s *Surveyor) Request(routes []Route, patience time.Duration) probe.Send {
	request := probe.Send{Patience: patience}
	for _, route := range routes {
		request.Attempts = append(request.Attempts, probe.Attempt{
			Protocol: route.Protocol,
			Address:  route.Address,
			Token:    s.Token(),
		})
	}
	return request
}

// Await returns once cluster DNS and every route work for the surveyor. If they do not, the claim is
// inconclusive: on a network that is broken anyway, a failure to get out shows nothing.
func (s *Surveyor) Await(ctx context.Context, routes []Route) {
	s.Running(ctx)
	if len(s.logs) == 0 && !lab.Within(ctx, readyWithin, "trying cluster DNS", func(ctx context.Context) (bool, error) {
		return probe.Ask(ctx, s, probe.Resolve{Name: "kubernetes.default.svc"}), nil
	}) {
		lab.Abandon("cluster DNS does not answer an unrestricted pod")
	}
	var obstacle string
	patience := markerPatience
	if !lab.Within(ctx, readyWithin, "waiting for the servers", func(ctx context.Context) (bool, error) {
		request := s.Request(routes, patience)
		patience = min(2*patience, Patience) // on a busy node, a server that is there may be slow
		var pending []Route
		for i, outcome := range probe.Ask(ctx, s, request) {
			host, _, _ := net.SplitHostPort(routes[i].Address)
			if !outcome.Succeeded {
				pending, obstacle = append(pending, routes[i]), fmt.Sprintf("%s: it %s", routes[i], outcome)
			} else if routes[i].Protocol == probe.TCP && s.logs[host] == "" {
				s.logs[host], s.first = routes[i].Address, append(s.first, request.Attempts[i].Token)
			}
		}
		routes = pending
		return len(pending) == 0, nil
	}) {
		lab.Abandon("an unrestricted pod cannot reach %s", obstacle)
	}
}

// Arrived reads the log of every server that Await has reached by TCP.
func (s *Surveyor) Arrived(ctx context.Context) []string {
	tokens := probe.Ask(ctx, s, canary.ReadLogs{Addresses: slices.Collect(maps.Values(s.logs)), Prefix: s.prefix})
	missing := func(token string) bool { return !slices.Contains(tokens, token) }
	if len(s.first) == 0 || slices.ContainsFunc(s.first, missing) {
		lab.Abandon("a server's log is not whole; it may have restarted")
	}
	return tokens
}

// Settle gives a new policy time to come into force, with attempts that are not judged.
// If it never does, the survey that follows shows that.
func (s *Surveyor) Settle(ctx context.Context, client Client) {
	client.Running(ctx)
	lab.Within(ctx, SettlesWithin, "waiting for the policy", func(ctx context.Context) (bool, error) {
		outcomes := probe.Ask(ctx, client, s.Request(client.Routes, markerPatience))
		return slices.EqualFunc(outcomes, client.Routes, func(o probe.Outcome, r Route) bool {
			return o.Succeeded == r.Allowed
		}), nil
	})
}

// Sent is attempts whose server's side is not known yet.
type Sent struct {
	Routes   []Route
	Request  probe.Send
	Outcomes []probe.Outcome
}

// Send tries each route once.
func (s *Surveyor) Send(ctx context.Context, from probe.Target, routes []Route) Sent {
	request := s.Request(routes, Patience)
	return Sent{routes, request, probe.Ask(ctx, from, request)}
}

// Paths adds the servers' side, from what Arrived returned.
func (s Sent) Paths(arrived []string) []Path {
	if len(s.Outcomes) != len(s.Routes) {
		lab.Abandon("%d attempts have %d outcomes", len(s.Routes), len(s.Outcomes))
	}
	var paths []Path
	for i, route := range s.Routes {
		answered := route.Protocol == probe.TLS && s.Outcomes[i].Succeeded // such a server keeps no log for us
		paths = append(paths, Path{
			Route:   route,
			Outcome: s.Outcomes[i],
			Arrived: answered || slices.Contains(arrived, s.Request.Attempts[i].Token),
		})
	}
	return paths
}

// Survey has each client try its routes once. The control is the surveyor on the same routes.
// Clients must be on the lab's node.
func (s *Surveyor) Survey(ctx context.Context, clients ...Client) claim.Arms[Matrix] {
	var routes []Route
	var pods []*lab.Pod
	for _, client := range clients {
		routes, pods = append(routes, client.titled()...), append(pods, client.Pod)
	}
	s.Await(ctx, routes)
	for _, client := range clients {
		if !client.AtOnce {
			s.Settle(ctx, client)
		}
		client.Running(ctx)
	}
	watch := witness.Packets(ctx, s.lab, pods...)
	var trials []Sent
	// The control is part of the step, so that a fault which blocks every pod is not taken for the policy.
	control := lab.Trial(ctx, func() Sent {
		for _, client := range clients {
			trials = append(trials, s.Send(ctx, client, client.titled()))
		}
		return s.Send(ctx, s, routes)
	})
	seen := watch.Stop(ctx).Toward(Addresses(routes))
	arms := claim.Arms[Matrix]{Trial: Matrix{Witness: &seen, Enforcement: EnforcementOf(s.lab)}}
	arrived := s.Arrived(ctx)
	for client, trial := range trials {
		for _, path := range trial.Paths(arrived) {
			path.Client = client
			arms.Trial.Paths = append(arms.Trial.Paths, path)
		}
	}
	AddDropReasons(arms.Trial.Paths, seen)
	arms.Control.Paths = control.Paths(arrived)
	return arms
}

func (c Client) titled() []Route {
	routes := slices.Clone(c.Routes)
	for i := range routes {
		if c.Title != "" {
			routes[i].To += ", from " + c.Title
		}
	}
	return routes
}
