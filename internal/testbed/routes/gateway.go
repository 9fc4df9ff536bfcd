// Package routes sends requests through a gateway to servers that say who they are.
package routes

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/timescale"
)

// takesEffectWithin is how long a controller gets to act on an object.
const takesEffectWithin = 30 * time.Second

// APIVersion is the Gateway API's.
const APIVersion = "gateway.networking.k8s.io/v1"

// Yard is one pod that is every backend, and the client too. Using it takes need.Gateway.
type Yard struct {
	lab      *lab.Lab
	pod      *lab.Pod
	backends []string
	// address is the pod's, once it is ready.
	address string
}

// NewYard starts a server for each name.
func NewYard(ctx context.Context, l *lab.Lab, backends ...string) *Yard {
	return NewYardOf(ctx, l, traffic.Server{Names: backends})
}

// NewYardOf is NewYard with all of a server's settings.
func NewYardOf(ctx context.Context, l *lab.Lab, server traffic.Server) *Yard {
	return &Yard{lab: l, pod: l.Pod(ctx, echoing(server)), backends: server.Names}
}

// echoing makes a pod a server that answers at once, under each name on a port of its own.
func echoing(server traffic.Server) pod.Option {
	return func(p *corev1.Pod) {
		container := &p.Spec.Containers[0]
		container.Command = []string{traffic.Program}
		container.Args = []string{traffic.Serve, string(lab.JSON(server))}
		// With no request, a busy node would starve it first.
		container.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}
		pod.ReadyWhenListening(traffic.Port)(p)
	}
}

// Port is one port of a Service, and the backend that answers there.
type Port struct {
	Name    string `json:"name"`
	Number  int32  `json:"number"`
	Backend string `json:"backend"`
	// AppProtocol, if set, tells the gateway how to speak to it.
	AppProtocol string `json:"appProtocol,omitempty"`
}

// H2C is the AppProtocol of HTTP/2 without TLS.
const H2C = "kubernetes.io/h2c"

// Service makes one, in any namespace of the lab's.
func (y *Yard) Service(ctx context.Context, namespace, name string, ports ...Port) {
	service, endpoints := y.ServiceSpec(ctx, name, ports...)
	lab.Create(ctx, y.lab, y.lab.Client.CoreV1().Services(namespace), service)
	lab.Create(ctx, y.lab, y.lab.Client.DiscoveryV1().EndpointSlices(namespace), endpoints)
}

// ServiceSpec returns one and its endpoints, without creating them.
func (y *Yard) ServiceSpec(
	ctx context.Context, name string, ports ...Port,
) (*corev1.Service, *discoveryv1.EndpointSlice) {
	if y.address == "" {
		y.address = y.pod.Ready(ctx).Status.PodIP
	}
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}}
	family := discoveryv1.AddressTypeIPv4
	if net.ParseIP(y.address).To4() == nil {
		family = discoveryv1.AddressTypeIPv6
	}
	endpoints := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}},
		AddressType: family,
		Endpoints: []discoveryv1.Endpoint{{
			Addresses:  []string{y.address},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true)},
		}},
	}
	for _, p := range ports {
		own := corev1.ServicePort{Name: cmp.Or(p.Name, fmt.Sprint("port-", p.Number)), Port: p.Number}
		target := int32(traffic.Port + slices.Index(y.backends, p.Backend))
		own.TargetPort = intstr.FromInt32(target)
		if p.AppProtocol != "" {
			own.AppProtocol = &p.AppProtocol
		}
		service.Spec.Ports = append(service.Spec.Ports, own)
		endpoints.Ports = append(endpoints.Ports, discoveryv1.EndpointPort{
			Name:        &own.Name,
			Port:        &target,
			AppProtocol: own.AppProtocol,
		})
	}
	return service, endpoints
}

// Door is an address at which a controller takes requests.
type Door struct {
	yard    *Yard
	address string
	// Detail, if set, goes with each Fetch.
	Detail *traffic.Detail
}

// Door returns the one at an address.
func (y *Yard) Door(address string) Door { return Door{yard: y, address: address} }

// GatewayName is that of the Gateway that Gateway makes.
const GatewayName = "haruspex"

// Gateway makes one of the chosen class in the lab's namespace, with HTTP on port 80.
// Other claims' Gateways may have the same address, so give every route a Host.
func (y *Yard) Gateway(ctx context.Context) Door {
	return y.DoorOf(ctx, y.lab.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: %s, kind: Gateway, metadata: {name: %s},
spec: {gatewayClassName: %q, listeners: [{name: http, protocol: HTTP, port: 80}]}}`,
		APIVersion, GatewayName, need.GatewayClass())))
}

// DoorOf waits for a Gateway to get an address.
func (y *Yard) DoorOf(ctx context.Context, gateway lab.Object) Door {
	var status struct{ Addresses []struct{ Value string } }
	lab.Await(ctx, "the Gateway to get an address", func(ctx context.Context) (bool, error) {
		status = lab.StatusOf[struct{ Addresses []struct{ Value string } }](ctx, gateway)
		return len(status.Addresses) > 0, nil
	})
	return y.Door(status.Addresses[0].Value)
}

// Host returns a name that no other claim uses, and that resolves nowhere.
func Host() string { return lab.Unique("route") + ".haruspex.invalid" }

// Route makes an HTTPRoute or GRPCRoute for a host on the yard's Gateway. rules is a list in YAML's flow style.
func (y *Yard) Route(ctx context.Context, kind, host, rules string) lab.Object {
	return y.lab.CreateYAML(ctx, fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s},
spec: {parentRefs: [{name: %s}], hostnames: [%[3]s], rules: %[5]s}}`,
		APIVersion, kind, host, GatewayName, rules))
}

// Fetch sends each request that many times, and returns the different replies to each.
func (d Door) Fetch(ctx context.Context, repeat int, requests ...traffic.Request) [][]traffic.Reply {
	return probe.Ask(ctx, d.yard.pod.Program(traffic.Program), traffic.Fetch{
		Address:  d.address,
		Requests: requests,
		Repeat:   repeat,
		Detail:   d.Detail,
	})
}

// Call makes a gRPC call of that many messages.
func (d Door) Call(ctx context.Context, host, method string, messages int) traffic.Called {
	return probe.Ask(ctx, d.yard.pod.Program(traffic.Program), traffic.Call{
		Address:  net.JoinHostPort(d.address, "80"),
		Host:     host,
		Method:   method,
		Messages: messages,
	})
}

// ComesTo reports whether a request is soon answered with a status.
func (d Door) ComesTo(ctx context.Context, request traffic.Request, status int) bool {
	return lab.Within(ctx, takesEffectWithin, "waiting for the route", func(ctx context.Context) (bool, error) {
		return d.Fetch(ctx, 1, request)[0][0].Status == status, nil
	})
}

// Await waits for a route without which nothing can be found out, until one of the backends answers the request.
func (d Door) Await(ctx context.Context, request traffic.Request, backends ...string) {
	var reply traffic.Reply
	if !lab.Within(ctx, takesEffectWithin, "waiting for the route", func(ctx context.Context) (bool, error) {
		reply = d.Fetch(ctx, 1, request)[0][0]
		return slices.Contains(backends, reply.Backend), nil
	}) {
		lab.Abandon("after %s, %s%s at %s still answers %s",
			timescale.Stretch(takesEffectWithin), request.Host, request.Path, d.address, lab.JSON(reply))
	}
}
