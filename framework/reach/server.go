// Package reach finds out which servers a pod can reach. Every server is a canary that the run
// started, and keeps its own log. A path is blocked only if the client failed for a cause that a
// policy gives, the server saw nothing, and an unrestricted pod reached it just before and just after.
package reach

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/canary"
)

// The two ports of a Server.
const (
	Port      = canary.Port
	OtherPort = Port + 1
)

// PortForNode is for a hostNetwork server. It lies below the node ports and the ephemeral ports.
// The choice ignores the seed, so that two runs do not collide.
func PortForNode() int32 { return 20000 + rand.Int32N(10000) }

// roleLabel is what policies select pods by.
const roleLabel = "haruspex.dev/role"

// Role labels a pod.
func Role(role string) pod.Option { return pod.Labelled(roleLabel, role) }

// Listening makes a pod a canary server on these ports.
func Listening(ports ...int32) pod.Option {
	return func(p *corev1.Pod) {
		pod.Mode(canary.Mode)(p)
		pod.Env(canary.PortsVariable, strings.Trim(fmt.Sprint(ports), "[]"))(p)
	}
}

// Route is one way to one port of a canary.
type Route struct {
	// To names the server and the way, for a reader.
	To       string         `json:"to"`
	Protocol probe.Protocol `json:"protocol"`
	Address  string         `json:"address"`
	// Allowed is whether the policies are meant to let the client through.
	Allowed bool `json:"allowed"`
	// Backend is the pod's address, if Address is a Service's.
	Backend string `json:"backend,omitempty"`
}

// Both returns the routes to a port by TCP and by UDP.
func Both(to, host string, port int32, allowed bool) []Route {
	address := net.JoinHostPort(host, fmt.Sprint(port))
	return []Route{
		{To: to, Protocol: probe.TCP, Address: address, Allowed: allowed},
		{To: to, Protocol: probe.UDP, Address: address, Allowed: allowed},
	}
}

// ToPod returns the routes to a port of a pod by TCP and by UDP, in each of its address families.
// A policy may close one family and leave the other open.
func ToPod(ctx context.Context, to string, p *lab.Pod, port int32, allowed bool) []Route {
	var routes []Route
	for _, address := range p.Running(ctx).Status.PodIPs {
		routes = append(routes, Both(to, address.IP, port, allowed)...)
	}
	return routes
}

// OnlyTCP leaves out the other routes.
func OnlyTCP(routes []Route) []Route {
	return slices.DeleteFunc(slices.Clone(routes), func(r Route) bool { return r.Protocol != probe.TCP })
}

// SameFamily reports whether two addresses are both IPv4 or both IPv6.
func SameFamily(a, b string) bool { return strings.Contains(a, ":") == strings.Contains(b, ":") }

// Addresses returns each route's, and its backend's.
func Addresses(routes []Route) []string {
	var addresses []string
	for _, route := range routes {
		addresses = append(addresses, route.Address)
		if route.Backend != "" {
			addresses = append(addresses, route.Backend)
		}
	}
	return addresses
}

// Server is a canary pod on Port and OtherPort.
type Server struct {
	*lab.Pod
	title      string
	labels     map[string]string
	serviceIPs []string
}

// StartServer creates one. title is for a reader.
func StartServer(ctx context.Context, l *lab.Lab, title string, options ...pod.Option) *Server {
	s := &Server{title: title}
	selectable := func(p *corev1.Pod) {
		p.Labels[nameLabel] = p.Name
		s.labels = maps.Clone(p.Labels)
	}
	s.Pod = l.Pod(ctx, slices.Concat([]pod.Option{Listening(Port, OtherPort)}, options, []pod.Option{selectable})...)
	return s
}

const nameLabel = "haruspex.dev/name"

// WithService puts a Service in front of both ports.
func (s *Server) WithService(ctx context.Context, l *lab.Lab) *Server {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		// The AWS VPC CNI lets a rule reach a Service only if the Service's selector has the rule's labels.
		Spec: corev1.ServiceSpec{Selector: s.labels, IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack)},
	}
	for _, port := range []int32{Port, OtherPort} {
		for _, protocol := range []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP} {
			service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
				Name:     strings.ToLower(fmt.Sprint(protocol, port)),
				Protocol: protocol,
				Port:     port,
			})
		}
	}
	s.serviceIPs = lab.Create(ctx, l, l.Client.CoreV1().Services(s.Namespace), service).Spec.ClusterIPs
	return s
}

// IP is the pod's first address. To show that a server cannot be reached, use Routes or ToPod.
func (s *Server) IP(ctx context.Context) string { return s.Running(ctx).Status.PodIP }

// Routes are all the ways to the server. allowed says whether those to Port are; those to OtherPort never are.
func (s *Server) Routes(ctx context.Context, allowed bool) []Route {
	bothPorts := func(to, ip string) []Route {
		return slices.Concat(Both(to, ip, Port, allowed), Both(to, ip, OtherPort, false))
	}
	var routes []Route
	for _, own := range s.Running(ctx).Status.PodIPs {
		direct := bothPorts(s.title, own.IP)
		routes = append(routes, direct...)
		at := slices.IndexFunc(s.serviceIPs, func(ip string) bool { return SameFamily(ip, own.IP) })
		if at < 0 {
			continue
		}
		for i, indirect := range bothPorts(s.title+", by its Service", s.serviceIPs[at]) {
			indirect.Backend = direct[i].Address
			routes = append(routes, indirect)
		}
	}
	return routes
}
