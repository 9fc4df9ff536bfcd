package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// This file reads Gateways, and attaches routes to their listeners.

// PlaceholderSecret is given to an HTTPS listener whose certificate comes from elsewhere.
const PlaceholderSecret = "haruspex-placeholder"

type gateway struct {
	key    string
	object reports.Object
	// controller is the name of its class's controller, or else of the class.
	controller string
	listeners  []*listener
	// moved has the usual port for each other one that was taken for it.
	moved  map[int32]int32
	doubts doubts
}

type listener struct {
	Listener
	gateway reports.Object
	// secrets is empty for plain HTTP.
	secrets  []string
	attached []attachment
}

// attachment is a match of a route, on the hosts that both the route and the listener have.
type attachment struct {
	*routeMatch
	host string
}

var usualPorts = map[string]int32{"HTTP": 80, "HTTPS": 443}

func (p *Plan) addGateway(object manifest.Object) error {
	if textAt(object, "spec", "infrastructure", "parametersRef", "name") == "" {
		object.Unstructured = object.DeepCopy()
		unstructured.RemoveNestedField(object.Object, "spec", "infrastructure") // it has only labels and annotations
	}
	named, unknown, err := specOf[GatewaySpec](object)
	if err != nil {
		return err
	}
	if len(named.Spec.Listeners) == 0 {
		return errors.New("it has no spec.listeners")
	}
	p.noteFields(object, unknown)
	p.useNamespace(named.Namespace)
	class := named.Spec.GatewayClassName
	g := &gateway{
		key: keyOf(object), object: check.ObjectOf(object), controller: cmp.Or(p.controllers["GatewayClass "+class], class),
		moved: map[int32]int32{}, doubts: p.noteAnnotations(object, noAnnotation),
	}
	given := named.Spec.Listeners
	named.Spec.Listeners = nil
	for _, spec := range given {
		if !p.takeListener(g, &spec, given) {
			continue
		}
		own := &listener{Listener: spec, gateway: g.object}
		if spec.Protocol == "HTTP" || p.readCertificates(g, own, named.Namespace) {
			g.listeners = append(g.listeners, own)
		}
		named.Spec.Listeners = append(named.Spec.Listeners, own.Listener)
	}
	p.gateways = append(p.gateways, g)
	if len(named.Spec.Listeners) > 0 {
		p.Gateways = append(p.Gateways, named)
	}
	return nil
}

// takeListener keeps HTTP on 80 and HTTPS on 443. A Gateway that has neither may be behind a Service that maps them.
func (p *Plan) takeListener(g *gateway, spec *Listener, all []Listener) bool {
	usual := usualPorts[spec.Protocol]
	if usual == spec.Port {
		return true
	}
	alike := slices.DeleteFunc(slices.Clone(all), func(l Listener) bool { return l.Protocol != spec.Protocol })
	hasUsual := slices.ContainsFunc(alike, func(l Listener) bool { return l.Port == usual })
	if usual == 0 || hasUsual || alike[0].Port != spec.Port {
		gap := p.gap(Always, g.object, "listener="+spec.Name, "an Ingress has only HTTP on port 80 and HTTPS on port 443")
		if spec.Port == usualPorts["HTTPS"] { // a load balancer or the backend may end TLS
			p.addDoubt(mayChange(gap, InCertificate).on([]string{spec.Hostname}, ""))
		}
		return false
	}
	p.gap(StandIn, g.object, "listener="+spec.Name, fmt.Sprintf("its port %d was taken for port %d", spec.Port, usual))
	g.moved[spec.Port], spec.Port = usual, usual
	return true
}

// readCertificates reports whether the listener may use them all. If not, it serves nothing.
func (p *Plan) readCertificates(g *gateway, l *listener, namespace string) bool {
	if len(l.TLS.CertificateRefs) == 0 ||
		slices.ContainsFunc(l.TLS.CertificateRefs, func(r Reference) bool { return !r.is("", "Secret") }) {
		p.gap(StandIn, g.object, "listener="+l.Name, "its certificate is not in a Secret")
		l.TLS.CertificateRefs = []Reference{{Name: PlaceholderSecret}}
	}
	isGranted := true
	for _, reference := range l.TLS.CertificateRefs {
		there := cmp.Or(reference.Namespace, namespace)
		p.useNamespace(there)
		l.secrets = append(l.secrets, there+"/"+reference.Name)
		isGranted = isGranted && p.grants("Gateway", namespace, "Secret", there, reference.Name)
	}
	p.Secrets = append(p.Secrets, l.secrets...)
	return isGranted
}

func (p *Plan) grants(fromKind, fromNamespace, kind, namespace, name string) bool {
	if fromNamespace == namespace {
		return true
	}
	for _, grant := range p.Grants {
		for _, from := range grant.Spec.From {
			for _, to := range grant.Spec.To {
				if grant.Namespace == namespace && from.Group == Group && from.Kind == fromKind &&
					from.Namespace == fromNamespace && to.Group == "" && to.Kind == kind && cmp.Or(to.Name, name) == name {
					return true
				}
			}
		}
	}
	return false
}

// parentsOf returns the Gateway of each of a route's parents, and removes the parents of other kinds.
func (p *Plan) parentsOf(route *Named[RouteSpec], common *routeMatch) (parents []*gateway, err error) {
	owner, given := p.Owners[common.owner], route.Spec.ParentRefs
	route.Spec.ParentRefs = nil
	for _, parent := range given {
		if !parent.is(Group, "Gateway") {
			gap := p.gap(StandIn, owner, "kind="+cmp.Or(parent.Kind, "Gateway"), "a parent of this kind is not compared")
			p.addDoubt(mayChange(gap, anything...).on(route.Spec.Hostnames, ""))
			continue
		}
		key := cmp.Or(parent.Namespace, route.Namespace) + "/" + parent.Name
		at := slices.IndexFunc(p.gateways, func(g *gateway) bool { return g.key == key })
		if at < 0 && p.options.ForEndpoints {
			common.lacksGateway = true
			continue
		}
		if at < 0 {
			return nil, fmt.Errorf(
				"it names the Gateway %s, which is not in the files; its listeners decide what is served, so add it", key)
		}
		parent.Port = cmp.Or(p.gateways[at].moved[parent.Port], parent.Port)
		parents, route.Spec.ParentRefs = append(parents, p.gateways[at]), append(route.Spec.ParentRefs, parent)
	}
	return parents, nil
}

func (p *Plan) attach(route Named[RouteSpec], parents []*gateway, matches []*routeMatch) {
	for i, parent := range route.Spec.ParentRefs {
		for _, l := range parents[i].listeners {
			if cmp.Or(parent.SectionName, l.Name) != l.Name || cmp.Or(parent.Port, l.Port) != l.Port ||
				!p.allows(parents[i], l, route) {
				continue
			}
			for _, host := range orAnyHost(route.Spec.Hostnames) {
				if gatewayCovers(host, l.Hostname) {
					host = l.Hostname
				} else if !gatewayCovers(l.Hostname, host) {
					continue
				}
				for _, match := range matches {
					l.attached = append(l.attached, attachment{match, host})
					match.isOnHTTP = match.isOnHTTP || l.Protocol == "HTTP"
					match.isOnHTTPS = match.isOnHTTPS || l.Protocol == "HTTPS"
				}
			}
		}
	}
}

// TakesHTTPRoutes goes by the kinds that the listener allows.
func (l Listener) TakesHTTPRoutes() bool {
	kinds := l.AllowedRoutes.Kinds
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(k routeKind) bool { return k.Kind == "HTTPRoute" })
}

func (p *Plan) allows(g *gateway, l *listener, route Named[RouteSpec]) bool {
	allowed := l.AllowedRoutes
	if !l.TakesHTTPRoutes() {
		return false
	}
	switch allowed.Namespaces.From {
	case "All":
		return true
	case "Selector":
		selector, err := metav1.LabelSelectorAsSelector(allowed.Namespaces.Selector)
		if err != nil {
			return false
		}
		own, isGiven := p.labels[route.Namespace]
		requirements, _ := selector.Requirements()
		if !isGiven && slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return r.Key() != corev1.LabelMetadataName
		}) {
			gap := p.gap(StandIn, g.object, "namespace="+route.Namespace,
				"a listener selects by labels, and this Namespace is not in the files")
			p.addDoubt(mayChange(gap, anything...).on(route.Spec.Hostnames, ""))
		}
		return selector.Matches(labels.Merge(own, labels.Set{corev1.LabelMetadataName: route.Namespace}))
	default:
		return strings.HasPrefix(g.key, route.Namespace+"/")
	}
}
