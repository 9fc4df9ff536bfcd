// Package reach finds out which servers a pod can reach. Every server is a canary that the run
// started, and keeps its own log. A path is blocked only if the client failed for a cause that a
// policy gives, the server saw nothing, and an unrestricted pod reached it just before and just after.
package reach

import (
	"context"
	"fmt"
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
	title     string
	serviceIP string
}

// StartServer creates one. title is for a reader.
func StartServer(ctx context.Context, l *lab.Lab, title string, options ...pod.Option) *Server {
	return &Server{
		Pod:   l.Pod(ctx, append([]pod.Option{Listening(Port, OtherPort), selectable}, options...)...),
		title: title,
	}
}

const nameLabel = "haruspex.dev/name"

func selectable(p *corev1.Pod) { p.Labels[nameLabel] = p.Name }

// WithService puts a Service in front of both ports.
func (s *Server) WithService(ctx context.Context, l *lab.Lab) *Server {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{nameLabel: s.Name}},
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
	s.serviceIP = lab.Create(ctx, l, l.Client.CoreV1().Services(s.Namespace), service).Spec.ClusterIP
	return s
}

// IP is the pod's address.
func (s *Server) IP(ctx context.Context) string { return s.Running(ctx).Status.PodIP }

// Routes are all the ways to the server. allowed says whether those to Port are; those to OtherPort never are.
func (s *Server) Routes(ctx context.Context, allowed bool) []Route {
	routes := slices.Concat(Both(s.title, s.IP(ctx), Port, allowed), Both(s.title, s.IP(ctx), OtherPort, false))
	if s.serviceIP == "" {
		return routes
	}
	by := s.title + ", by its Service"
	indirect := slices.Concat(Both(by, s.serviceIP, Port, allowed), Both(by, s.serviceIP, OtherPort, false))
	for i := range indirect {
		indirect[i].Backend = routes[i].Address
	}
	return append(routes, indirect...)
}
