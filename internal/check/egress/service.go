package egress

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// apiServiceName is that of the API server's Service and EndpointSlice, in the namespace default.
const apiServiceName = "kubernetes"

// dnsServices are where cluster DNS usually is.
var dnsServices = []ktypes.NamespacedName{
	{Namespace: metav1.NamespaceSystem, Name: "kube-dns"},
	{Namespace: metav1.NamespaceSystem, Name: "rke2-coredns-rke2-coredns"},
	{Namespace: "openshift-dns", Name: "dns-default"},
}

// service is a name for ports of some pods. A policy sees a packet only after the Service has translated it.
type service struct {
	reports.Object
	namespace, name string
	labels          labels.Set
	spec            corev1.ServiceSpec
	selector        podSelector
	ports           []servicePort
	// backends are the endpoints that it selects.
	backends []*endpoint
	// unknown says why its pods are not known, if they are not.
	unknown string
}

// servicePort is one of a Service's own ports, and where it leads.
type servicePort struct {
	name    string
	own     flows.Ports
	leadsTo []destination
}

func (w *world) addService(object manifest.Object) error {
	typed, err := decode[corev1.Service](object)
	if err != nil {
		return err
	}
	for i, p := range typed.Spec.Ports {
		for _, number := range []int32{p.Port, cmp.Or(p.TargetPort.IntVal, p.Port)} {
			if err := validateNumberedPort(orTCP(p.Protocol), number); err != nil {
				return fmt.Errorf("spec.ports[%d]: %w", i, err)
			}
		}
	}
	s := &service{Object: check.ObjectOf(object), namespace: typed.Namespace, name: typed.Name, spec: typed.Spec}
	s.labels = typed.Labels
	if s.selector, err = newPodSelector(s.namespace, nil, metav1.SetAsLabelSelector(s.spec.Selector)); err != nil {
		return fmt.Errorf("spec.selector: %w", err)
	}
	w.services = append(w.services, s)
	return nil
}

// addEndpointSlice learns the API server's addresses, unless --api-server has them.
func (w *world) addEndpointSlice(object manifest.Object) error {
	if object.GetNamespace() != metav1.NamespaceDefault || object.GetName() != apiServiceName || len(w.apiServers) > 0 {
		return nil
	}
	slice, err := decode[discoveryv1.EndpointSlice](object)
	for _, e := range slice.Endpoints {
		for _, text := range e.Addresses {
			address, unparsed := netip.ParseAddr(text)
			for _, p := range slice.Ports {
				if unparsed == nil && p.Port != nil && validateNumberedPort(corev1.ProtocolTCP, *p.Port) == nil {
					w.apiServers = append(w.apiServers, netip.AddrPortFrom(address, uint16(*p.Port)))
				}
			}
		}
	}
	return err
}

func (s *service) findBackends(w *world) {
	switch {
	case s.spec.Type == corev1.ServiceTypeExternalName:
		s.unknown = "it is of type ExternalName, so its addresses are not known; name their range instead"
		return
	case len(s.spec.Selector) == 0:
		s.unknown = "it has no selector, so its addresses are not known; name their range instead"
		return
	}
	for _, k := range w.workloads {
		onNode := func(p podTraits) bool { return s.selector.matches(&endpoint{pods: &p}).holds }
		if k.hostNetwork && slices.ContainsFunc(k.pods, onNode) {
			s.unknown = "it selects " + k.Name + ", which has hostNetwork: true"
		}
	}
	for _, e := range w.endpoints {
		if match := s.selector.matches(e); match.doubt != nil {
			s.unknown = match.doubt.why
		} else if match.holds {
			s.backends = append(s.backends, e)
		}
	}
	if len(s.backends) == 0 && s.unknown == "" {
		s.unknown = "it selects no workload in the input"
	}
	for _, p := range s.spec.Ports {
		port := servicePort{name: p.Name, own: onePort(orTCP(p.Protocol), p.Port)}
		for _, backend := range s.backends {
			if target := targetOf(p, backend); !target.IsZero() {
				port.leadsTo, backend.served = append(port.leadsTo, destination{backend, target}), backend.served.Plus(target)
			}
		}
		s.ports = append(s.ports, port)
	}
}

// targetOf is empty if the pod lacks a port of that name. The Service then leaves the pod out.
func targetOf(p corev1.ServicePort, backend *endpoint) flows.Ports {
	if p.TargetPort.Type == intstr.String && p.TargetPort.StrVal != "" {
		return backend.namedPort(p.TargetPort.StrVal, orTCP(p.Protocol))
	}
	return onePort(orTCP(p.Protocol), cmp.Or(p.TargetPort.IntVal, p.Port))
}

func (p servicePort) podPorts() (ports flows.Ports) {
	for _, d := range p.leadsTo {
		ports = ports.Plus(d.ports)
	}
	return ports
}

// translations is such as "80/TCP is its pods' 9090/TCP".
func (s *service) translations() string {
	var all []string
	for _, p := range s.ports {
		if pods := p.podPorts(); !pods.IsZero() && !pods.Equal(p.own) {
			all = append(all, fmt.Sprintf("%s is its pods' %s", p.own, pods))
		}
	}
	return strings.Join(all, ", ")
}
