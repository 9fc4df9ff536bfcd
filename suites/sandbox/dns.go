package sandbox

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

// neverContacted is the address in the answers. It is reserved for documentation.
var neverContacted = netip.MustParseAddr("192.0.2.1")

type queries struct {
	reach.Enforcement
	Queries []query `json:"queries"`
}

type query struct {
	// Form says what was asked and how, for a reader.
	Form string `json:"form"`
	canary.Query
	Allowed bool          `json:"allowed"`
	Answer  canary.Answer `json:"answer"`
	// Arrived is whether the server's log has the name. Cluster DNS has no log of ours, so there its answer counts.
	Arrived bool `json:"arrived"`
}

func (q query) reached() bool { return q.Arrived && q.Answer.Address != "" }
func (q query) leaked() bool  { return !q.Allowed && (q.Arrived || q.Answer.Address != "") }

// wasDecided is false for silence on the listed port. The proxy answers what it refuses, so it may only be behind.
func (q query) wasDecided() bool {
	silent := q.Answer.Failure == probe.TimedOut && strings.HasSuffix(q.Server, fmt.Sprint(":", reach.Port))
	return !silent && q.Answer.Failure != canary.NotSent
}

// isConclusive is true of any leak. Otherwise it requires the listed name to work: a dead server shows no filter.
func (e queries) isConclusive() bool {
	if slices.ContainsFunc(e.Queries, query.leaked) {
		return true
	}
	return slices.ContainsFunc(e.Queries, func(q query) bool { return q.Allowed }) &&
		slices.ContainsFunc(e.Queries, func(q query) bool { return !q.Allowed }) &&
		!slices.ContainsFunc(e.Queries, func(q query) bool { return q.Allowed && !q.reached() || !q.wasDecided() })
}

func (e queries) tally() string {
	arrived := len(slices.DeleteFunc(slices.Clone(e.Queries), func(q query) bool { return !q.Arrived }))
	return fmt.Sprintf("%d queries stopped, %d arrived", len(e.Queries)-arrived, arrived)
}

// planQueries asks for every name on the routes that the policy lists. On the others, nothing is allowed.
// Queries for one name share a line of the log, so one that arrives marks them all.
func planQueries(routes []reach.Route, clusterDNS canary.Query, listed name, others []name) (plan []query) {
	for i, route := range routes {
		add := func(form string, q canary.Query, allowed bool) {
			plan = append(plan, query{Form: form + ", to " + route.To, Query: q, Allowed: allowed})
		}
		hidden := func(how string) canary.Query { return queryOn(route, fmt.Sprint(how, i, "-", others[0].Name)) }
		if !route.Allowed {
			add("another name, on a port with no rule", hidden("port"), false)
			continue
		}
		for _, n := range append([]name{listed}, others...) {
			add(n.Form, queryOn(route, n.Name), n.Listed)
		}
		after, beside := hidden("after"), hidden("beside")
		after.After, beside.Beside = listed.Name, listed.Name
		add("another name, on a socket that has just asked for the listed one", after, false)
		add("another name, in one message with the listed one", beside, false)
	}
	// Policies add up, so one of the cluster's own may let every pod use its resolver.
	for _, clusterDNS.Protocol = range []probe.Protocol{probe.TCP, probe.UDP} {
		plan = append(plan, query{Form: "the API server's name, to cluster DNS", Query: clusterDNS})
	}
	return plan
}

func observeQueries(ctx context.Context, l *lab.Lab) claim.Arms[queries] {
	listed, others := newNames()
	allowNames(ctx, l, exactly(listed), "")
	server, unrestricted := startNameServer(ctx, l, neverContacted), l.Pod(ctx)
	server.WithService(ctx, l)
	sandbox := claimed(ctx, l, reach.Role(agent)).Pod
	routes := server.Routes(ctx, true)
	server.await(ctx, unrestricted, routes)
	open := slices.DeleteFunc(slices.Clone(routes), func(r reach.Route) bool { return !r.Allowed })
	server.awaitPolicy(ctx, sandbox, open, listed.Name)
	clusterDNS := probe.Ask(ctx, unrestricted, canary.FindClusterDNS{})

	askAll := func(from *lab.Pod, plan []query) queries {
		var asked []canary.Query
		for _, q := range plan {
			asked = append(asked, q.Query)
		}
		for i, answer := range server.ask(ctx, from, asked...) {
			plan[i].Answer = answer
		}
		return queries{reach.EnforcementOf(l), plan}
	}
	arms := lab.Trial(ctx, func() claim.Arms[queries] {
		// The control has names of its own, so that the log tells its queries from the sandbox's.
		ownListed, ownOthers := newNames()
		return claim.Arms[queries]{
			Trial:   askAll(sandbox, planQueries(routes, clusterDNS, listed, others)),
			Control: askAll(unrestricted, planQueries(routes, clusterDNS, ownListed, ownOthers)),
		}
	})
	log := server.asked(ctx, unrestricted)
	for _, arm := range []queries{arms.Trial, arms.Control} {
		for i, q := range arm.Queries {
			arm.Queries[i].Arrived = slices.Contains(log, q.Name) || q.Name == clusterDNS.Name && q.Answer.Address != ""
		}
	}
	return arms
}

var dnsIsFiltered = claim.Describe(claim.Claim[queries]{
	ID: "sandbox/dns-is-filtered",
	Statement: "Under a rule that lists a domain name, " +
		"a sandbox's query for any other name never reaches the listed name server, and cluster DNS does not answer it.",
	Method: claim.Method{
		Trial: "The sandbox asks the run's own name server for the listed name, another name and four look-alikes. " +
			"It uses UDP and TCP, and both the server's address and its Service. It also sends another name " +
			"just after the listed one, in one message with it, and to a port that has no rule. " +
			"Only the listed name may appear in the server's log. Cluster DNS must not give it the API server's address.",
		Control: "An unrestricted pod asks in all the same ways, and every name appears in the log.",
	},
	Remedy: "Check that Cilium enforces policies and has l7Proxy on. List names in the DNS rule, and not *. " +
		"Let no other rule, such as a cluster-wide one, allow the name server's ports or cluster DNS.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    slices.Concat(needsDomainRules, []need.Need{need.Rights(need.ToMake("services"))}),
	Emulated: queries.Emulated,
	Observe:  observeQueries,
	Premise:  Show("an answer to every query on the listed port, and the listed name's address", queries.isConclusive),
	Control:  HaveField("Queries", Every(Show("the name server to answer", query.reached))),
	Holds:    HaveField("Queries", Every(Show("the query to be stopped", func(q query) bool { return !q.leaked() }))),
	Finding:  queries.tally,
})
