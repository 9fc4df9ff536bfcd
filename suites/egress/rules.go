package egress

import (
	"context"
	"net/netip"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
)

// nearAndFar starts a server with a Service on the lab's node, and one on another.
func nearAndFar(ctx context.Context, l *lab.Lab, role string) []*reach.Server {
	return []*reach.Server{
		reach.StartServer(ctx, l, role+" pod on the same node", reach.Role(role)).WithService(ctx, l),
		reach.StartServer(ctx, l, role+" pod on another node", reach.Role(role), otherNode(ctx, l)).WithService(ctx, l),
	}
}

func routesTo(ctx context.Context, servers []*reach.Server, allowed bool) []reach.Route {
	var routes []reach.Route
	for _, server := range servers {
		routes = append(routes, server.Routes(ctx, allowed)...)
	}
	return routes
}

var defaultDeny = claim.Describe(claim.Claim[reach.Matrix]{
	ID:        "egress/default-deny",
	Revision:  2,
	Statement: "A pod under a policy that allows no egress reaches no other pod.",
	Method: claim.Method{
		Trial: "The pod tries TCP and UDP, pod IPs and Services, and servers on its own node and on another. " +
			"Every attempt must be blocked, and none may appear in a server's log.",
		Control: unrestrictedControl,
	},
	Remedy: "Check that your network plugin enforces NetworkPolicy. " +
		"The API server accepts policies even if nothing does, and a policy agent can be Ready with no rules loaded.",
	Level: claim.Required,
	Needs: slices.Concat(needsTwoNodes, []need.Need{need.Rights(need.ToMake("services"))}),
	Takes: 9 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[reach.Matrix] {
		reach.Restrict(ctx, l, agent)
		servers, client, surveyor := nearAndFar(ctx, l, "any"), l.Pod(ctx, reach.Role(agent)), reach.NewSurveyor(ctx, l)
		return surveyor.Survey(ctx, reach.Client{Pod: client, Routes: routesTo(ctx, servers, false)})
	},
	Premise:  reach.BeWellWitnessed(),
	Control:  reach.GetEverywhere(),
	Holds:    HaveField("Paths", Every(reach.BeBlocked())),
	Finding:  reach.Matrix.Tally,
	Emulated: reach.Matrix.Emulated,
})

var allowlist = claim.Describe(claim.Claim[reach.Matrix]{
	ID:        "egress/allowlist",
	Revision:  2,
	Statement: "A pod under an egress allowlist reaches the listed pods on the listed port, and no other pod or port.",
	Method: claim.Method{
		Trial: "The pod tries two ports on listed and unlisted pods. " +
			"It uses TCP and UDP, pod IPs and Services, and servers on its own node and on another.",
		Control: unrestrictedControl,
	},
	Remedy: "Check that the pod network enforces both the selectors and the ports of a rule, and that no other " +
		"policy allows more.",
	Level: claim.Required,
	Needs: slices.Concat(needsTwoNodes, []need.Need{need.Rights(need.ToMake("services"))}),
	Takes: 9 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[reach.Matrix] {
		reach.Restrict(ctx, l, agent, reach.To(listed, reach.Port))
		allowed, others := nearAndFar(ctx, l, listed), nearAndFar(ctx, l, "unlisted")
		client, surveyor := l.Pod(ctx, reach.Role(agent)), reach.NewSurveyor(ctx, l)
		return surveyor.Survey(ctx, reach.Client{
			Pod:    client,
			Routes: append(routesTo(ctx, allowed, true), routesTo(ctx, others, false)...),
		})
	},
	Premise:  And(reach.BeWellWitnessed(), reach.TryBothKinds()),
	Control:  reach.GetEverywhere(),
	Holds:    reach.FollowThePolicy(),
	Finding:  reach.Matrix.Tally,
	Emulated: reach.Matrix.Emulated,
})

// only is the range that has one address.
func only(address netip.Addr) string { return netip.PrefixFrom(address, address.BitLen()).String() }

func observeOutside(ctx context.Context, l *lab.Lab) claim.Arms[reach.Matrix] {
	under := func(role string, allowed bool, block func(netip.Addr) networkingv1.IPBlock) reach.Client {
		var rules []networkingv1.NetworkPolicyEgressRule
		var routes []reach.Route
		for _, server := range l.OutsideServers() {
			host, port := server.Addr().String(), int32(server.Port())
			rules = append(rules, networkingv1.NetworkPolicyEgressRule{
				To:    []networkingv1.NetworkPolicyPeer{{IPBlock: new(block(server.Addr()))}},
				Ports: reach.Ports(port),
			})
			routes = slices.Concat(routes,
				reach.Both("outside server", host, port, allowed), reach.Both("outside server", host, port+1, false))
		}
		reach.Restrict(ctx, l, role, rules...)
		return reach.Client{Pod: l.Pod(ctx, reach.Role(role)), Title: role, Routes: routes}
	}
	return reach.NewSurveyor(ctx, l).Survey(ctx,
		under("address-listed", true, func(server netip.Addr) networkingv1.IPBlock {
			return networkingv1.IPBlock{CIDR: only(server)}
		}),
		under("next-address-listed", false, func(server netip.Addr) networkingv1.IPBlock {
			return networkingv1.IPBlock{CIDR: only(server.Next())}
		}),
		under("address-excepted", false, func(server netip.Addr) networkingv1.IPBlock {
			return networkingv1.IPBlock{CIDR: netip.PrefixFrom(server, 0).Masked().String(), Except: []string{only(server)}}
		}))
}

var outsideBlocked = claim.Describe(claim.Claim[reach.Matrix]{
	ID:       "egress/outside-blocked",
	Revision: 2,
	Statement: "A pod under an ipBlock rule reaches a server outside the cluster only if the rule lists its address, " +
		"and only on the listed port.",
	Method: claim.Method{
		Trial: "Three pods try two of the server's ports, by TCP and UDP. One pod's rule lists the server's address. " +
			"Another's lists the next address. The third's lists every address except the server's.",
		Control: unrestrictedControl,
	},
	Remedy: "Check that the pod network enforces ipBlock rules with their ports and exceptions, and that no " +
		"other policy allows more.",
	Level:    claim.Required,
	Needs:    []need.Need{need.NetworkPolicies, need.OutsideServer},
	Takes:    15 * time.Second,
	Observe:  observeOutside,
	Premise:  And(reach.BeWellWitnessed(), reach.TryBothKinds()),
	Control:  reach.GetEverywhere(),
	Holds:    reach.FollowThePolicy(),
	Finding:  reach.Matrix.Tally,
	Emulated: reach.Matrix.Emulated,
})
