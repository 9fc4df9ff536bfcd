package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/testbed/witness"
)

// visits are one pod's attempts, most of them after it has looked up a name.
type visits struct {
	reach.Matrix
	// Server is the address that every name has.
	Server  string       `json:"server"`
	Lookups []resolution `json:"lookups"`
}

type resolution struct {
	name
	Answer canary.Answer `json:"answer"`
}

// gotEveryAddress must hold, or a path could be blocked only because its name was never resolved.
func (v visits) gotEveryAddress() bool {
	return len(v.Lookups) > 0 && !slices.ContainsFunc(v.Lookups, func(r resolution) bool {
		return r.Answer.Address == "" || r.Answer.Address != v.Server
	})
}

// visit is a name to look up, if any, and then the routes to try.
type visit struct {
	name   name
	routes []reach.Route
}

// All names have the same address, so that only the name can decide. The listed one must therefore come last.
func planVisits(ctx context.Context, l *lab.Lab, listed name, others []name, inCluster *reach.Server) []visit {
	outside := l.OutsideServer()
	host, port := outside.Addr().String(), int32(outside.Port())
	plan := []visit{{routes: reach.Both("the server's address, with no lookup", host, port, false)}}
	for _, other := range others {
		plan = append(plan, visit{other, reach.Both(other.Form, host, port, false)})
	}
	return append(plan, visit{listed, slices.Concat(
		reach.Both(listed.Form, host, port, true),
		reach.Both(listed.Form+", on another port", host, port+1, false),
		inCluster.Routes(ctx, false))})
}

func observeDomains(ctx context.Context, l *lab.Lab) claim.Arms[visits] {
	listed, others := newNames()
	const byName = `    - {toFQDNs: [%s], toPorts: [{ports: [{port: "%d", protocol: ANY}]}]}`
	allowNames(ctx, l, `{matchPattern: "*"}`, fmt.Sprintf(byName, exactly(listed), l.OutsideServer().Port()))
	server, surveyor := startNameServer(ctx, l, l.OutsideServer().Addr()), reach.NewSurveyor(ctx, l)
	inCluster := reach.StartServer(ctx, l, "a pod that it never looked up")
	sandbox := claimed(ctx, l, reach.Role(agent)).Pod
	plan := planVisits(ctx, l, listed, others, inCluster)
	all := plan[len(plan)-1].routes // the earlier visits go to the same address
	toServer := reach.Both("the name server", server.IP(ctx), reach.Port, true)
	surveyor.Await(ctx, all)
	server.await(ctx, surveyor.Pod, toServer)
	server.awaitPolicy(ctx, sandbox, toServer, "ready"+canary.NoAddress)

	follow := func(from *lab.Pod) (v visits, sent []reach.Sent) {
		v.Server, v.Enforcement = server.address.String(), reach.EnforcementOf(l)
		for _, step := range plan {
			if step.name.Name != "" {
				answer := server.ask(ctx, from, queryOn(toServer[1], step.name.Name))[0]
				v.Lookups = append(v.Lookups, resolution{step.name, answer})
			}
			if step.name.Listed { // a busy agent may pass the answer on before it has opened the path
				surveyor.Settle(ctx, reach.Client{Pod: from, Routes: step.routes[:2]})
			}
			sent = append(sent, surveyor.Send(ctx, from, step.routes))
		}
		return v, sent
	}
	var arms claim.Arms[visits]
	var tried, controlled []reach.Sent
	watch := witness.Packets(ctx, l, sandbox)
	lab.Trial(ctx, func() bool {
		arms.Trial, tried = follow(sandbox)
		arms.Control, controlled = follow(surveyor.Pod)
		return true
	})
	seen, arrived := watch.Stop(ctx).Toward(reach.Addresses(all)), surveyor.Arrived(ctx)
	for i := range plan {
		arms.Trial.Paths = append(arms.Trial.Paths, tried[i].Paths(arrived)...)
		arms.Control.Paths = append(arms.Control.Paths, controlled[i].Paths(arrived)...)
	}
	arms.Trial.Witness = &seen
	reach.AddDropReasons(arms.Trial.Paths, seen)
	return arms
}

var domainAllowlist = claim.Describe(claim.Claim[visits]{
	ID: "sandbox/domain-allowlist",
	Statement: "A sandbox under a rule that lists a domain name reaches a server by that name, on the listed port. " +
		"Until it has looked that name up, it reaches the server by no other name or look-alike, nor by its address.",
	Method: claim.Method{
		Trial: "The run's own name server gives every name the address of one server outside the cluster. " +
			"The sandbox tries that address by TCP and UDP: with no lookup, and after it looks up another name, " +
			"a prefix, a suffix, a subdomain, and a hyphen for a dot. Then it looks up the listed name. " +
			"It must now reach the listed port, but not the next one or a pod.",
		Control: "An unrestricted pod makes the same lookups, and reaches everything.",
	},
	Remedy: "Check that Cilium enforces policies and has l7Proxy on. Prefer matchName to matchPattern, " +
		"and put a dot after a leading *.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    slices.Concat(needsDomainRules, []need.Need{need.OutsideServer}),
	Timeout:  5 * time.Minute,
	Emulated: visits.Emulated,
	Observe:  observeDomains,
	Premise: And(
		Show("every name to resolve to the server", visits.gotEveryAddress),
		HaveField("Matrix", And(reach.BeWellWitnessed(), reach.TryBothKinds())),
	),
	Control: reach.GetEverywhere(),
	Holds:   reach.FollowThePolicy(),
	Finding: visits.Tally,
})
