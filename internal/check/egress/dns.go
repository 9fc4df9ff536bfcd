package egress

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

var dnsPorts = flows.One(flows.TCP, 53).Plus(flows.One(flows.UDP, 53))

// findDNS takes the pods of cluster DNS from the input, or else assumes the usual ones.
func (w *world) findDNS() {
	usualLabels := labels.Set{"k8s-app": "kube-dns", serviceAccountLabel: "coredns"}
	usual := &podTraits{w.namespace(metav1.NamespaceSystem), usualLabels, []corev1.ContainerPort{
		{Name: "dns", ContainerPort: 53, Protocol: corev1.ProtocolUDP},
		{Name: "dns-tcp", ContainerPort: 53, Protocol: corev1.ProtocolTCP},
	}}
	for _, s := range w.services {
		if !slices.Contains(dnsServices, ktypes.NamespacedName{Namespace: s.namespace, Name: s.name}) {
			continue
		}
		for _, backend := range s.backends {
			if ports := s.portsOn(backend, dnsPorts); !ports.IsZero() {
				w.dns = append(w.dns, destination{backend, ports})
			}
		}
		if len(w.dns) == 0 && len(s.spec.Selector) > 0 {
			w.setDNS(&podTraits{w.namespace(s.namespace), s.spec.Selector, usual.ports}, s.dnsTargets())
		}
	}
	if len(w.dns) > 0 {
		return
	}
	isUsual := func(e *endpoint) bool {
		return e.pods.namespace == usual.namespace && e.pods.labels["k8s-app"] == "kube-dns"
	}
	if w.isLive && !slices.ContainsFunc(w.endpoints, isUsual) {
		w.gaps = append(w.gaps, w.excuses.gap(reports.Object{Name: "cluster DNS"}, excuse{unreadType, metav1.NamespaceSystem},
			"its pods were not found, so they are taken to be k8s-app=kube-dns in kube-system"))
	}
	w.setDNS(usual, dnsPorts)
}

// dnsTargets takes a named targetPort to be 53.
func (s *service) dnsTargets() (ports flows.Ports) {
	for _, p := range s.spec.Ports {
		if dnsPorts.Covers(onePort(orTCP(p.Protocol), p.Port)) {
			ports = ports.Plus(onePort(orTCP(p.Protocol), cmp.Or(p.TargetPort.IntVal, p.Port)))
		}
	}
	if ports.IsZero() {
		return dnsPorts
	}
	return ports
}

// portsOn returns the ports of a backend that some of the Service's own lead to.
func (s *service) portsOn(backend *endpoint, own flows.Ports) (ports flows.Ports) {
	for _, p := range s.ports {
		for _, d := range p.leadsTo {
			if d.endpoint == backend && own.Covers(p.own) {
				ports = ports.Plus(d.ports)
			}
		}
	}
	return ports
}

func (w *world) setDNS(pods *podTraits, ports flows.Ports) {
	e := &endpoint{name: dnsName, kind: flows.DNS, pods: pods, served: ports}
	if !dnsPorts.Covers(ports) { // in an expectation, port 53 of "dns" is the Service's
		e.name += " pods"
	}
	w.endpoints, w.dns = append(w.endpoints, e), []destination{{e, ports}}
}
