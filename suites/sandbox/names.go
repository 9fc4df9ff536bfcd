package sandbox

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

// The roles of pods.
const agent, nameServerRole = "agent", "name-server"

const (
	// answerPatience is longer than reach.Patience, because a proxy handles the queries in user space.
	answerPatience = 5 * time.Second
	// readyWithin is for the name server, its Service, and the policy.
	readyWithin = 30 * time.Second
)

var needsDomainRules = slices.Concat([]need.Need{need.CiliumPolicies}, needsPolicies)

// name is one to look up, under a domain that is reserved for tests.
type name struct {
	// Form says how it differs from the listed name, for a reader.
	Form   string `json:"form"`
	Name   string `json:"name"`
	Listed bool   `json:"listed"`
}

// newNames returns a name to list, and others that a careless match would take for it. No other call returns these.
func newNames() (listed name, others []name) {
	domain := lab.Unique("hx") + ".test."
	return name{"the listed name", "api." + domain, true}, []name{
		{Form: "another name in its domain", Name: "other." + domain},
		{Form: "a name with a prefix", Name: "evil-api." + domain},
		{Form: "a name with a suffix", Name: "api." + domain + "evil.test."},
		{Form: "a subdomain", Name: "data.api." + domain},
		{Form: "a name with a hyphen for a dot", Name: "api-" + domain},
	}
}

// nameServer is a pod that gives every name one address, and logs what it is asked.
type nameServer struct {
	*reach.Server
	address netip.Addr
}

func startNameServer(ctx context.Context, l *lab.Lab, address netip.Addr) nameServer {
	return nameServer{reach.StartServer(ctx, l, "the name server", reach.Role(nameServerRole),
		pod.Mode(canary.NameServerMode), pod.Env(canary.AddressVariable, address.String())), address}
}

func queryOn(route reach.Route, name string) canary.Query {
	return canary.Query{Protocol: route.Protocol, Server: route.Address, Name: name}
}

func (s nameServer) ask(ctx context.Context, from probe.Target, queries ...canary.Query) []canary.Answer {
	return probe.Ask(ctx, from, canary.LookUp{Queries: queries, IPv6: s.address.Is6(), Patience: answerPatience})
}

// answersSoon reports whether the server comes to answer a pod on every route.
func (s nameServer) answersSoon(ctx context.Context, from *lab.Pod, routes []reach.Route, name string) bool {
	var queries []canary.Query
	for _, route := range routes {
		queries = append(queries, queryOn(route, name))
	}
	unanswered := func(a canary.Answer) bool { return a.Address == "" && a.Failure != canary.NoSuchName }
	from.Running(ctx)
	return lab.Within(ctx, readyWithin, "waiting for the name server", func(ctx context.Context) (bool, error) {
		return !slices.ContainsFunc(s.ask(ctx, from, queries...), unanswered), nil
	})
}

// await is Surveyor.Await for this server. Its name has no address, so that asking for it opens no path.
func (s nameServer) await(ctx context.Context, unrestricted *lab.Pod, routes []reach.Route) {
	if !s.answersSoon(ctx, unrestricted, routes, "ready"+canary.NoAddress) {
		lab.Abandon("the run's name server does not answer an unrestricted pod")
	}
}

// awaitPolicy returns once a sandbox, whose template allows nothing, is answered by way of the rule for names.
func (s nameServer) awaitPolicy(ctx context.Context, sandbox *lab.Pod, routes []reach.Route, name string) {
	if !s.answersSoon(ctx, sandbox, routes, name) {
		lab.Abandon("a lookup that the DNS rule allows gets no answer; " +
			"Cilium's DNS proxy needs l7Proxy on, and TPROXY in the node's kernel")
	}
}

// asked returns the server's log, once it has the last name that the server was asked for.
func (s nameServer) asked(ctx context.Context, unrestricted *lab.Pod) (names []string) {
	last := lab.Unique("last") + canary.NoAddress
	s.ask(ctx, unrestricted, queryOn(s.Routes(ctx, true)[0], last))
	lab.Await(ctx, "the name server's log", func(ctx context.Context) (bool, error) {
		names = strings.Fields(strings.ToLower(string(s.Log(ctx, lab.ProbeContainer))))
		return slices.Contains(names, last), nil
	})
	if !slices.Contains(names, "ready"+canary.NoAddress) {
		lab.Abandon("the name server's log is not whole; it may have restarted")
	}
	return names
}

// allowNames lets the agent ask the name server on reach.Port for what dnsRule matches. more has other egress rules.
func allowNames(ctx context.Context, l *lab.Lab, dnsRule, more string) {
	l.CreateYAML(ctx, fmt.Sprintf(`
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: %s}
spec:
  endpointSelector: %s
  egress:
    - toEndpoints: [%s]
      toPorts: [{ports: [{port: "%d", protocol: ANY}], rules: {dns: [%s]}}]
%s`, lab.Unique("names"), lab.JSON(reach.Selecting(agent)), lab.JSON(reach.Selecting(nameServerRole)), reach.Port,
		dnsRule, more))
}

// exactly is a rule that matches one name.
func exactly(n name) string { return fmt.Sprintf("{matchName: %q}", strings.TrimSuffix(n.Name, ".")) }
