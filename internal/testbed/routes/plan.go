package routes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// The limits of a Plan.
const (
	MaxRequests   = 5000
	MaxBackends   = 500
	MaxNamespaces = 50
)

// Plan is Ingresses and their translation, with the test servers that they need and the requests to send to both.
type Plan struct {
	Ingresses []networkingv1.Ingress `json:"ingresses"`
	// Translation has the Gateways, HTTPRoutes and ReferenceGrants.
	Translation []*unstructured.Unstructured `json:"translation"`
	// Namespaces has each one's labels.
	Namespaces map[string]labels.Set `json:"namespaces"`
	// Services and Secrets are by "namespace/name".
	Services    map[string][]Port `json:"services"`
	Secrets     []string          `json:"secrets"`
	Requests    []traffic.Request `json:"requests"`
	NotCompared []string          `json:"notCompared"`
	// Weighted is set if a rule has several backends, so that one request does not show them all.
	Weighted bool `json:"weighted"`

	declared map[string][]corev1.ServicePort
	gateways map[string]bool
	rules    []rule
}

// NewPlan returns a plan with nothing in it. Add the objects, and then Finish it.
func NewPlan() *Plan {
	return &Plan{
		Namespaces: map[string]labels.Set{},
		Services:   map[string][]Port{},
		declared:   map[string][]corev1.ServicePort{},
		gateways:   map[string]bool{},
	}
}

func (p *Plan) note(object metav1.Object, kind, format string, args ...any) {
	p.NotCompared = append(p.NotCompared,
		fmt.Sprintf("%s %s/%s: ", kind, object.GetNamespace(), object.GetName())+fmt.Sprintf(format, args...))
}

func (p *Plan) use(namespace, name string) (key string) {
	if p.Namespaces[namespace] == nil {
		p.Namespaces[namespace] = labels.Set{}
	}
	return namespace + "/" + name
}

// Add takes one object, which must have a namespace if its kind has. It reports whether the kind bears on routing.
// Of a Service, only the names and numbers of its ports are used.
func (p *Plan) Add(object *unstructured.Unstructured) (used bool, err error) {
	object = object.DeepCopy()
	switch group, kind := object.GroupVersionKind().Group, object.GetKind(); {
	case kind == "Ingress" && object.GetAPIVersion() != "networking.k8s.io/v1":
		return true, errors.New("its apiVersion must be networking.k8s.io/v1")
	case kind == "Ingress":
		return true, p.addIngress(object)
	case kind == "Service" && group == "":
		spec, err := specOf[corev1.ServiceSpec](object)
		p.declared[object.GetNamespace()+"/"+object.GetName()] = spec.Ports
		return true, err
	case kind == "Namespace" && group == "":
		p.Namespaces[object.GetName()] = labels.Merge(nil, object.GetLabels())
		return true, nil
	case group != "gateway.networking.k8s.io":
		return false, nil
	case kind == "Gateway":
		err = p.addGateway(object)
	case kind == "HTTPRoute":
		err = p.addRoute(object)
	case kind != "ReferenceGrant":
		p.note(object, kind, "only HTTPRoutes are compared")
		return true, nil
	}
	p.use(object.GetNamespace(), "")
	bare := &unstructured.Unstructured{
		Object: map[string]any{"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(), "spec": object.Object["spec"]},
	}
	bare.SetName(object.GetName())
	bare.SetNamespace(object.GetNamespace())
	p.Translation = append(p.Translation, bare)
	return true, err
}

func (p *Plan) addGateway(object *unstructured.Unstructured) error {
	spec, err := specOf[gatewaySpec](object)
	p.gateways[object.GetNamespace()+"/"+object.GetName()] = true
	for _, listener := range spec.Listeners {
		if port := fmt.Sprint(listener.Protocol, ":", listener.Port); port != "HTTP:80" && port != "HTTPS:443" {
			p.note(object, "Gateway", "the listener %s, since an Ingress has only HTTP on 80 and HTTPS on 443", listener.Name)
		}
		for _, certificate := range listener.TLS.CertificateRefs {
			p.Secrets = append(p.Secrets, p.use(cmp.Or(certificate.Namespace, object.GetNamespace()), certificate.Name))
		}
	}
	// These are about the user's own network.
	unstructured.RemoveNestedField(object.Object, "spec", "addresses")
	unstructured.RemoveNestedField(object.Object, "spec", "infrastructure")
	if err == nil && len(spec.Listeners) == 0 {
		return errors.New("it has no spec.listeners")
	}
	return err
}

func (p *Plan) addRoute(object *unstructured.Unstructured) error {
	spec, err := specOf[httpRouteSpec](object)
	for _, parent := range spec.ParentRefs {
		key := p.use(cmp.Or(parent.Namespace, object.GetNamespace()), parent.Name)
		if parent.is("Gateway") && !p.gateways[key] {
			p.gateways[key] = false
		}
	}
	for _, r := range spec.Rules {
		p.Weighted = p.Weighted || len(r.BackendRefs) > 1
		for _, backend := range r.BackendRefs {
			if backend.is("Service") {
				p.addPort(p.use(cmp.Or(backend.Namespace, object.GetNamespace()), backend.Name), Port{Number: backend.Port})
			}
		}
		if len(r.Matches) == 0 {
			r.Matches = []routeMatch{{}}
		}
		for _, m := range r.Matches {
			for _, host := range orAnyHost(spec.Hostnames) {
				p.rules = append(p.rules, rule{owner: titleOf(object), host: host, routeMatch: m})
			}
		}
	}
	return err
}

func orAnyHost(hosts []string) []string {
	if len(hosts) == 0 {
		return []string{""}
	}
	return hosts
}

func (p *Plan) addPort(service string, port Port) {
	if !slices.Contains(p.Services[service], port) {
		p.Services[service] = append(p.Services[service], port)
	}
}

// Finish works out the test servers and the requests. Every error is a fault of the objects.
func (p *Plan) Finish() error {
	if len(p.Ingresses) == 0 {
		return errors.New("there is no Ingress")
	}
	if !slices.ContainsFunc(p.Translation, func(o *unstructured.Unstructured) bool { return o.GetKind() == "HTTPRoute" }) {
		return errors.New("the translation has no HTTPRoute")
	}
	for _, key := range slices.Sorted(maps.Keys(p.gateways)) {
		if !p.gateways[key] {
			return fmt.Errorf(
				"an HTTPRoute names the Gateway %s, which is not in the files; its listeners decide what is served, so add it", key)
		}
	}
	for _, service := range slices.Sorted(maps.Keys(p.Services)) {
		if _, name, _ := strings.Cut(service, "/"); len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("the backend %q is not the name of a Service", name)
		}
		p.resolvePorts(service)
	}
	slices.Sort(p.Secrets)
	p.Secrets, p.Requests = slices.Compact(p.Secrets), requestsFor(p.rules)
	for _, limit := range []struct {
		what       string
		have, most int
	}{
		{"requests", len(p.Requests), MaxRequests},
		{"backends", len(p.backends()), MaxBackends},
		{"namespaces", len(p.Namespaces), MaxNamespaces},
	} {
		if limit.have > limit.most {
			return fmt.Errorf("the rules call for more than the limit of %d %s; check fewer Ingresses at a time",
				limit.most, limit.what)
		}
	}
	return nil
}

// resolvePorts gives each port a number and a backend.
// Where a port's name cannot be looked up, all of the Service's are one backend.
func (p *Plan) resolvePorts(service string) {
	var ports []Port
	unknown := false
	for _, port := range p.Services[service] {
		for _, declared := range p.declared[service] {
			if port.Number == declared.Port || port.Number == 0 && port.Name == declared.Name {
				port.Name, port.Number = declared.Name, declared.Port
			}
		}
		if port.Number == 0 {
			port.Number, unknown = int32(math.MaxUint16-len(ports)), true
		}
		if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	for i := range ports {
		ports[i].Backend = fmt.Sprint(service, ":", ports[i].Number)
		if unknown {
			ports[i].Backend = service
		}
	}
	p.Services[service] = ports
	if unknown {
		p.NotCompared = append(p.NotCompared, "Service "+service+": which of its ports answers, "+
			"since one is named and no Service in the files has that name's number")
	}
}

func (p *Plan) backends() (names []string) {
	for _, ports := range p.Services {
		for _, port := range ports {
			names = append(names, port.Backend)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
