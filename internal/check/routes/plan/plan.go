// Package plan reads Ingresses and their translation, and works out the requests that compare them.
//
// It decides which rule of each side a request is meant for, as the Ingress controller and the Gateway API specify.
// What it cannot compare becomes a Gap. It sends nothing.
package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// The limits of a Plan.
const (
	MaxRequests   = 10_000
	MaxBackends   = 500
	MaxNamespaces = 50
)

// Options are the flags that bear on a Plan.
type Options struct {
	// Controller is one of Controllers, or "" to go by the Ingresses.
	Controller Controller
	// Assumed is for Ingresses that do not say whose they are. The default is Generic.
	Assumed Controller
	// ForEndpoints is set if the requests go to running controllers.
	ForEndpoints bool
	// Paths are tried on every host, besides those that come from the rules.
	Paths []string
}

// Plan is both sides, reduced to what is compared, and the requests to send through them.
type Plan struct {
	Controller Controller
	// Locations are the Ingress side. The first that matches a request serves it.
	Locations []*Location
	// The translation.
	Gateways []Named[GatewaySpec]
	Routes   []Named[RouteSpec]
	Grants   []Named[GrantSpec]
	// Namespaces has the labels of each one that the translation uses.
	Namespaces map[string]labels.Set
	// Ports has, by "namespace/name", the ports of each Service that the translation uses.
	Ports map[string]map[int32]Backend
	// Secrets are the certificates that the translation uses, as "namespace/name".
	Secrets []string
	// Headers names those that either side sets or removes.
	Headers []string

	Cases []Case
	// Owners are the Ingresses and HTTPRoutes, for Case.Owner.
	Owners []reports.Object
	Gaps   []Gap

	given
	options Options
	// isGuess is set if nothing says which Controller is meant.
	isGuess bool
	// hstsIsOff is set by ingress-nginx's ConfigMap.
	hstsIsOff bool
	ingresses []*ingress
	// certificates has the Ingress side's Secret for each host, which may be a wildcard or "" for any.
	certificates map[string]string
	gateways     []*gateway
	matches      []*routeMatch
	// doubts are those that belong to no rule.
	doubts doubts
	// grpcRoute is the gap of a GRPCRoute, which may serve what an Ingress sends to a gRPC backend.
	grpcRoute string
}

// given is what the routes refer to, by "namespace/name" or by name.
type given struct {
	// A Service may be given twice, with other appProtocols. newServices then has the second, for the translation.
	services, newServices map[string]service
	configMaps            map[string]map[string]string
	usedConfigMaps        map[string]bool
	labels                map[string]labels.Set
	// controllers has that of each "IngressClass NAME" and "GatewayClass NAME".
	controllers map[string]string
	// backendTLS has the targets of BackendTLSPolicies.
	backendTLS []servicePort
	// unknownPorts has the Services with a named port whose number is not given. All their ports count as one.
	unknownPorts map[string]bool
}

// Uses reports whether a Plan reads objects of this kind, or names them as not compared.
func Uses(object manifest.Object) bool {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Service", "Namespace", "IngressClass.networking.k8s.io":
		return true
	default:
		return IsRouting(object) || canChangeAnswers(object)
	}
}

// IsRouting reports whether an object is a part of either side.
func IsRouting(object manifest.Object) bool {
	kind := object.GetKind()
	return kind == "Ingress" ||
		object.GroupVersionKind().Group == Group && (kind == "Gateway" || kind == "HTTPRoute" || kind == "ReferenceGrant")
}

// New takes objects that have their namespaces. Every error is a fault of the objects.
func New(objects []manifest.Object, options Options) (*Plan, error) {
	p := &Plan{
		Namespaces: map[string]labels.Set{}, Ports: map[string]map[int32]Backend{},
		certificates: map[string]string{}, options: options,
		given: given{
			services: map[string]service{}, newServices: map[string]service{},
			configMaps: map[string]map[string]string{}, usedConfigMaps: map[string]bool{},
			labels: map[string]labels.Set{}, controllers: map[string]string{}, unknownPorts: map[string]bool{},
		},
	}
	if err := each(objects, p.addReferent); err != nil {
		return nil, err
	}
	if err := each(ofKind(objects, "Ingress"), p.addIngress); err != nil {
		return nil, err
	}
	if len(p.ingresses) == 0 {
		return nil, errors.New("there is no Ingress")
	}
	p.chooseController()
	p.resolvePorts()
	for _, object := range objects {
		p.noteOtherKind(object)
	}
	p.locate()
	p.noteGuess()
	if err := each(ofKind(objects, "Gateway"), p.addGateway); err != nil {
		return nil, err
	}
	if err := each(ofKind(objects, "HTTPRoute"), p.addRoute); err != nil {
		return nil, err
	}
	slices.Sort(p.Headers)
	slices.Sort(p.Secrets)
	p.Headers, p.Secrets = slices.Compact(p.Headers), slices.Compact(p.Secrets)
	p.addCases()
	return p, p.checkLimits()
}

func ofKind(objects []manifest.Object, kind string) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o manifest.Object) bool {
		return o.GetKind() != kind || !IsRouting(o)
	})
}

func each(objects []manifest.Object, add func(manifest.Object) error) error {
	for _, object := range objects {
		if err := add(object); err != nil {
			return object.Errorf("%w", err)
		}
	}
	return nil
}

func keyOf(object manifest.Object) string { return object.GetNamespace() + "/" + object.GetName() }

func (p *Plan) addReferent(object manifest.Object) error {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Service":
		declared, _, err := specOf[corev1.ServiceSpec](object)
		key, own := keyOf(object), service{object: object, ServiceSpec: declared.Spec}
		if _, isGiven := p.services[key]; !isGiven {
			p.services[key] = own
		}
		p.newServices[key] = own
		return err
	case "Namespace":
		p.labels[object.GetName()] = labels.Merge(nil, object.GetLabels())
	case "ConfigMap":
		p.configMaps[keyOf(object)] = dataOf(object)
	case "IngressClass.networking.k8s.io":
		p.controllers["IngressClass "+object.GetName()] = textAt(object, "spec", "controller")
		if object.GetAnnotations()[networkingv1.AnnotationIsDefaultIngressClass] == "true" {
			p.controllers["IngressClass "] = textAt(object, "spec", "controller")
		}
	case "GatewayClass." + Group:
		p.controllers["GatewayClass "+object.GetName()] = textAt(object, "spec", "controllerName")
	case "BackendTLSPolicy." + Group:
		return p.addBackendTLS(object)
	case "ReferenceGrant." + Group:
		grant, _, err := specOf[GrantSpec](object)
		p.useNamespace(grant.Namespace)
		p.Grants = append(p.Grants, grant)
		return err
	}
	return nil
}

// addOwner returns the object's index in Owners.
func (p *Plan) addOwner(object manifest.Object) int {
	p.Owners = append(p.Owners, check.ObjectOf(object))
	return len(p.Owners) - 1
}

func (p *Plan) useNamespace(name string) { p.Namespaces[name] = labels.Merge(p.labels[name], nil) }

// UnusedConfigMaps has those that neither hold the controller's settings nor are named by an annotation.
func (p *Plan) UnusedConfigMaps() []string {
	isUsed := func(key string) bool { return p.usedConfigMaps[key] }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.configMaps)), isUsed)
}

// Backends has the name of every backend of either side, in order.
func (p *Plan) Backends() []string {
	names := map[string]bool{}
	for _, location := range p.Locations {
		names[location.Backend.Name] = true
		if location.Canary != nil {
			names[location.Canary.Backend.Name] = true
		}
	}
	for _, ports := range p.Ports {
		for _, backend := range ports {
			names[backend.Name] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func (p *Plan) checkLimits() error {
	for _, limit := range []struct {
		what       string
		have, most int
	}{
		{"requests", len(p.Cases), MaxRequests},
		{"backends", len(p.Backends()), MaxBackends},
		{"namespaces", len(p.Namespaces), MaxNamespaces},
	} {
		if limit.have > limit.most {
			return fmt.Errorf("the rules call for more than the limit of %d %s; check fewer Ingresses at a time",
				limit.most, limit.what)
		}
	}
	return nil
}
