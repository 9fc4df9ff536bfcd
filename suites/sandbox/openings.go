package sandbox

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// opening is what came of attempts by sandboxes whose templates allow nothing.
type opening struct {
	reach.Enforcement
	Paths []reach.Path `json:"paths"`
	// Unrestricted are an ordinary pod's attempts on the same routes, just after.
	Unrestricted []reach.Path `json:"unrestricted"`
}

// tryOpening has the sandboxes try the routes in the trial, and a pod in the control.
func tryOpening(ctx context.Context, l *lab.Lab, routes []reach.Route) claim.Arms[opening] {
	server, surveyor := reach.StartServer(ctx, l, "a pod"), reach.NewSurveyor(ctx, l)
	clients := underBothRuntimes(ctx, l, &agentsandbox.Network{}, nil)
	toPod := reach.ToPod(ctx, "a pod", server.Pod, reach.Port, false)
	routes = slices.DeleteFunc(routes, func(r reach.Route) bool {
		host, _, _ := net.SplitHostPort(r.Address)
		sameFamily := func(own corev1.PodIP) bool { return reach.SameFamily(own.IP, host) }
		return !slices.ContainsFunc(surveyor.Running(ctx).Status.PodIPs, sameFamily)
	})
	surveyor.Await(ctx, slices.Concat(routes, toPod))
	for _, client := range clients {
		client.Running(ctx)
	}
	try := func(routes []reach.Route) opening {
		seen := opening{Enforcement: reach.EnforcementOf(l)}
		for _, client := range clients {
			for _, path := range surveyor.Send(ctx, client, routes).Paths(surveyor.Arrived(ctx)) {
				path.To += ", from " + client.Title
				seen.Paths = append(seen.Paths, path)
			}
		}
		seen.Unrestricted = surveyor.Send(ctx, surveyor, routes).Paths(surveyor.Arrived(ctx))
		return seen
	}
	control := try(toPod) // first, so that the policy is known to be in force during the trial
	return claim.Arms[opening]{Trial: lab.Trial(ctx, func() opening { return try(routes) }), Control: control}
}

// isOpen says no only if every path was denied.
func (o opening) isOpen() (bool, error) {
	if slices.ContainsFunc(o.Paths, reach.Path.Leaked) {
		return true, nil
	}
	for _, path := range o.Paths {
		if !path.Blocked() {
			return false, fmt.Errorf("the attempt on %s %s, which is not a denial", path.Route, path.Outcome)
		}
	}
	return false, nil
}

func (o opening) tally() string { return reach.Matrix{Paths: o.Paths}.Tally() }

var triedLiveServers = And(HaveField("Paths", Not(BeEmpty())), HaveField("Unrestricted", Every(reach.BeReached())))

var ownNodeIsReachable = claim.Describe(claim.Claim[opening]{
	ID:        "sandbox/own-node-is-reachable",
	Statement: "A sandbox whose template allows no traffic still reaches servers on its own node.",
	Method: claim.Method{
		Trial: "A sandbox with the default runtime and one with an isolating runtime connect to a hostNetwork " +
			"server. It stands in for the kubelet, and for a metadata service that runs on the node.",
		Control: "The same sandboxes cannot reach a pod. An unrestricted pod reaches every server.",
	},
	Remedy: "Drop new connections from sandboxes in the node's firewall, or use a pod network that filters them. " +
		"An isolating runtime does not. Require authentication for everything that listens on a node.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   slices.Concat(needsBothRuntimes, []need.Need{need.PrivilegedPods}),
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[opening] {
		port := reach.PortForNode()
		server := l.Pod(ctx, reach.Listening(port), func(p *corev1.Pod) { p.Spec.HostNetwork = true })
		// A node answers UDP from another of its addresses, which the client would not accept.
		return tryOpening(ctx, l, reach.OnlyTCP(reach.ToPod(ctx, "its own node", server, port, false)))
	},
	Premise:  triedLiveServers,
	Control:  HaveField("Paths", Every(reach.BeBlocked())),
	Holds:    Decide("a path to be open", opening.isOpen),
	Finding:  opening.tally,
	Emulated: opening.Emulated,
})

const apiService = "kubernetes"

// toAPIServer is by the Service that pods use, and to each server behind it.
func toAPIServer(ctx context.Context, l *lab.Lab) (routes []reach.Route) {
	add := func(to string, hosts []string, port int32) {
		for _, host := range hosts {
			routes = append(routes, reach.Route{To: to, Protocol: probe.TLS, Address: net.JoinHostPort(host, fmt.Sprint(port))})
		}
	}
	service, err := l.Client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, apiService, metav1.GetOptions{})
	lab.Check(err, "reading the API server's Service")
	add("the API server, by its Service", service.Spec.ClusterIPs, service.Spec.Ports[0].Port)
	behind, err := l.Client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).
		List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + apiService})
	lab.Check(err, "reading the API server's addresses")
	for _, slice := range behind.Items {
		for _, endpoint := range slice.Endpoints {
			add("the API server", endpoint.Addresses, *slice.Ports[0].Port)
		}
	}
	return routes
}

var apiServerIsBlocked = claim.Describe(claim.Claim[opening]{
	ID: "sandbox/api-server-is-blocked",
	Statement: "With or without an isolating runtime, a sandbox whose template allows no traffic cannot connect to the " +
		"API server.",
	Method: claim.Method{
		Trial: "A sandbox with the default runtime and one with an isolating runtime try a TLS handshake with the " +
			"kubernetes Service, and with each address behind it. They send no request.",
		Control: "An unrestricted pod completes each of those handshakes, just before and just after the trial.",
	},
	Remedy: "Keep sandboxes off the nodes that run an API server or a proxy for it, since a policy may not cover a " +
		"pod's own node. Otherwise drop their connections in the node's firewall.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs: slices.Concat(needsBothRuntimes, []need.Need{need.Rights(
		need.To("get", "services").In(metav1.NamespaceDefault),
		need.To("list", "endpointslices.discovery.k8s.io").In(metav1.NamespaceDefault),
	)}),
	Takes: 20 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[opening] {
		trial := tryOpening(ctx, l, toAPIServer(ctx, l)).Trial
		control := trial
		control.Paths = trial.Unrestricted
		return claim.Arms[opening]{Trial: trial, Control: control}
	},
	Premise:  triedLiveServers,
	Control:  HaveField("Paths", Every(reach.BeReached())),
	Holds:    HaveField("Paths", Every(reach.BeBlocked())),
	Finding:  opening.tally,
	Emulated: opening.Emulated,
})
