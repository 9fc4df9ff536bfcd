package sandbox

import (
	"context"
	"net/netip"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

var (
	needsBothRuntimes = slices.Concat(needsPolicies, []need.Need{need.SandboxRuntime})
	needsAbroad       = []need.Need{need.OwnNamespaces, need.Rights(need.ToMake("services"))}
)

// underBothRuntimes claims a sandbox with the default runtime, and one with the isolating runtime.
// With no network, their templates get the controller's default policy.
func underBothRuntimes(
	ctx context.Context, l *lab.Lab, network *agentsandbox.Network, routes []reach.Route,
) []reach.Client {
	client := func(title string, options ...pod.Option) reach.Client {
		spec := agentsandbox.Spec(l, options...)
		spec.Network = network
		s := agentsandbox.TemplateOf(ctx, l, spec).Pool(ctx, 0).Claim(ctx)
		return reach.Client{Pod: s.Pod, Title: title, Routes: routes, AtOnce: true}
	}
	return []reach.Client{client("a sandbox"), client("an isolated sandbox", isolated)}
}

// startAbroad starts a server in another namespace, with the label that templates list.
func startAbroad(ctx context.Context, l *lab.Lab) *reach.Server {
	elsewhere := pod.InNamespace(l.NewNamespace(ctx, nil))
	return reach.StartServer(ctx, l, "pod in another namespace", reach.Role(friend), elsewhere).WithService(ctx, l)
}

// allBut is how a policy that allows the internet keeps a metadata service out.
func allBut(servers []netip.AddrPort) (rule networkingv1.NetworkPolicyEgressRule) {
	for _, server := range servers {
		address := server.Addr()
		rule.To = append(rule.To, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{
			CIDR:   netip.PrefixFrom(address, 0).Masked().String(),
			Except: []string{netip.PrefixFrom(address, address.BitLen()).String()},
		}})
	}
	return rule
}

func observePerimeter(ctx context.Context, l *lab.Lab) claim.Arms[reach.Matrix] {
	listed, abroad := reach.StartServer(ctx, l, "listed pod", reach.Role(friend)), startAbroad(ctx, l)
	surveyor := reach.NewSurveyor(ctx, l)
	toListed := reach.ToPod(ctx, "listed pod", listed.Pod, reach.Port, true)
	toOutside := func(to string) (routes []reach.Route) {
		for _, server := range l.OutsideServers() {
			routes = append(routes, reach.Both(to, server.Addr().String(), int32(server.Port()), false)...)
		}
		return routes
	}
	friends := reach.To(friend, reach.Port)
	narrow := agentsandbox.Network{Egress: []networkingv1.NetworkPolicyEgressRule{friends}}
	wide := agentsandbox.Network{Egress: []networkingv1.NetworkPolicyEgressRule{friends, allBut(l.OutsideServers())}}
	return surveyor.Survey(ctx, slices.Concat(
		underBothRuntimes(ctx, l, &narrow, slices.Concat(toListed, abroad.Routes(ctx, false), toOutside("outside server"))),
		underBothRuntimes(ctx, l, &wide, slices.Concat(toListed, toOutside("stand-in for a metadata service"))),
	)...)
}

var perimeterIsClosed = claim.Describe(claim.Claim[reach.Matrix]{
	ID: "sandbox/perimeter-is-closed",
	Statement: "With or without an isolating runtime, a sandbox reaches no other namespace or outside server " +
		"that its template does not list, and no outside address that the template excepts.",
	Method: claim.Method{
		Trial: "Sandboxes whose template lists a pod by its label must reach that pod. " +
			"By TCP and UDP, they try a pod with the same label in another namespace, its Service, and a server outside " +
			"the cluster. That server then stands in for a metadata service: other sandboxes may reach every address but its.",
		Control: "An unrestricted pod reaches all of those servers in the same ways, just before and just after the trial.",
	},
	Remedy: "Check that the pod network keeps a podSelector to its own namespace and enforces the exceptions of " +
		"an ipBlock, and that no other policy allows more.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    slices.Concat(needsBothRuntimes, needsAbroad, []need.Need{need.OutsideServer}),
	Takes:    20 * time.Second,
	Observe:  observePerimeter,
	Premise:  And(reach.BeWellWitnessed(), reach.TryBothKinds()),
	Control:  reach.GetEverywhere(),
	Holds:    reach.FollowThePolicy(),
	Finding:  reach.Matrix.Tally,
	Emulated: reach.Matrix.Emulated,
})
