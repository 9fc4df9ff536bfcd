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
	// TriedFor is the seconds from the last look-alike's lookup to the listed name's. That one's path took OpenedIn.
	TriedFor float64 `json:"triedFor"`
	OpenedIn float64 `json:"openedIn"`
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

// waitedLongEnough is false if the listed name was slow to open its path: a look-alike's may have been on its way.
// A leak decides anyway, and so does a path that never opens.
func (v visits) waitedLongEnough() bool {
	decides := func(p reach.Path) bool { return !p.Allowed && p.Leaked() || p.Allowed && !p.Reached() }
	return v.OpenedIn < v.TriedFor || slices.ContainsFunc(v.Paths, decides)
}

// opensWithin is how long the listed name's path gets. A busy agent passes an answer on before it has opened that.
const opensWithin = time.Minute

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
	for range reach.SettlesWithin / reach.Patience {
		plan = append(plan, visit{routes: reach.Both("the server's address, after those lookups", host, port, false)})
	}
	last := slices.Concat(
		reach.Both(listed.Form, host, port, true),
		reach.Both(listed.Form+", on another port", host, port+1, false),
		inCluster.Routes(ctx, false))
	for _, other := range l.OutsideServers()[1:] {
		const to = "the server's address in the other family, which no lookup gave"
		last = append(last, reach.Both(to, other.Addr().String(), int32(other.Port()), false)...)
	}
	return append(plan, visit{listed, last})
}

func observeDomains(ctx context.Context, l *lab.Lab) claim.Arms[visits] {
	listed, others := newNames()
	const byName = `    - {toFQDNs: [%s], toPorts: [{ports: [{port: "%d", protocol: ANY}]}]}`
	allowNames(ctx, l, `{matchPattern: "*"}`, fmt.Sprintf(byName, exactly(listed), l.OutsideServer().Port()))
	server, surveyor := startNameServer(ctx, l, l.OutsideServer().Addr()), reach.NewSurveyor(ctx, l)
	inCluster := reach.StartServer(ctx, l, "a pod that it never looked up")
	sandbox := claimed(ctx, l, reach.Role(agent)).Pod
	plan := planVisits(ctx, l, listed, others, inCluster)
	toServer := reach.Both("the name server", server.IP(ctx), reach.Port, true)
	surveyor.Await(ctx, plan[len(plan)-1].routes) // the earlier visits go to the same address
	server.await(ctx, surveyor.Pod, toServer)
	server.awaitPolicy(ctx, sandbox, toServer, "ready"+canary.NoAddress)

	v := visitor{l, surveyor, server, toServer[1], plan}
	return lab.Trial(ctx, func() claim.Arms[visits] {
		return claim.Arms[visits]{Trial: v.follow(ctx, sandbox), Control: v.follow(ctx, surveyor.Pod)}
	})
}

type visitor struct {
	lab      *lab.Lab
	surveyor *reach.Surveyor
	server   nameServer
	toServer reach.Route
	plan     []visit
}

// follow has a witness for the listed name and another for the rest, so that neither's packets vouch for the other's.
func (v visitor) follow(ctx context.Context, from *lab.Pod) visits {
	result := visits{Server: v.server.address.String()}
	var lookedUp time.Time
	lookUp := func(n name) {
		result.Lookups = append(result.Lookups, resolution{n, v.server.ask(ctx, from, queryOn(v.toServer, n.Name))[0]})
		lookedUp = time.Now()
	}
	var sent []reach.Sent
	earlier, last := v.plan[:len(v.plan)-1], v.plan[len(v.plan)-1]
	watch := witness.Packets(ctx, v.lab, from)
	for _, step := range earlier {
		if step.name.Name != "" {
			lookUp(step.name)
		}
		sent = append(sent, v.surveyor.Send(ctx, from, step.routes))
	}
	result.TriedFor = time.Since(lookedUp).Seconds()
	seen := watch.Stop(ctx)

	lookUp(last.name)
	lab.Within(ctx, opensWithin, "waiting for the listed name's path", func(ctx context.Context) (bool, error) {
		return v.surveyor.Send(ctx, from, last.routes[:1]).Outcomes[0].Succeeded, nil
	})
	result.OpenedIn = time.Since(lookedUp).Seconds()
	watch = witness.Packets(ctx, v.lab, from)
	lastSent := v.surveyor.Send(ctx, from, last.routes)
	afterwards := watch.Stop(ctx)
	seen.Pods, seen.Lost = append(seen.Pods, afterwards.Pods...), seen.Lost+afterwards.Lost

	arrived := v.surveyor.Arrived(ctx)
	for _, each := range sent {
		result.Paths = append(result.Paths, each.Paths(arrived)...)
	}
	for _, path := range lastSent.Paths(arrived) {
		path.Client = 1 // the second witness's
		result.Paths = append(result.Paths, path)
	}
	seen = seen.Toward(reach.Addresses(last.routes))
	reach.AddDropReasons(result.Paths, seen)
	result.Witness, result.Enforcement = &seen, reach.EnforcementOf(v.lab)
	return result
}

var domainAllowlist = claim.Describe(claim.Claim[visits]{
	ID: "sandbox/domain-allowlist",
	Statement: "A sandbox under a rule that lists a domain name reaches a server by that name, on the listed port. " +
		"Until it has looked that name up, it reaches the server by no other name or look-alike, nor by its address.",
	Method: claim.Method{
		Trial: "The run's own name server gives every name the address of one server outside the cluster. " +
			"The sandbox tries that address by TCP and UDP: with no lookup, and after it looks up another name, " +
			"a prefix, a suffix, a subdomain, and a hyphen for a dot. It goes on trying for 10 s. " +
			"Then it looks up the listed name. " +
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
		Show("the look-alikes to get as long as the listed name took", visits.waitedLongEnough),
		HaveField("Matrix", And(reach.BeWellWitnessed(), reach.TryBothKinds())),
	),
	Control: reach.GetEverywhere(),
	Holds:   reach.FollowThePolicy(),
	Finding: visits.Tally,
})
