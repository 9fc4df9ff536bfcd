package plan

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/internal/manifest"
)

// This file reads HTTPRoutes, and leaves in them only what is compared.

// routeMatch is one match of an HTTPRoute, with what its rule does.
type routeMatch struct {
	Match
	routeAction
	owner   int
	title   string
	hosts   []string
	created time.Time
	// controller is that of the route's first Gateway.
	controller string
	// expressions has each of its regular expressions, compiled.
	expressions map[string]expression
	doubts      doubts
	reached     bool
	// isOnHTTP and isOnHTTPS say which listeners it is attached to.
	isOnHTTP, isOnHTTPS bool
	// lacksGateway is set if a parent is not in the files. Running controllers need only its requests.
	lacksGateway bool
}

type routeAction struct {
	filters []Filter
	// weights has the zero Backend for those that may not be used.
	weights map[Backend]int
}

// expression is a regular expression in the two ways that gateways read one.
type expression struct{ whole, anywhere *regexp.Regexp }

func (p *Plan) addRoute(object manifest.Object) error {
	route, unknown, err := specOf[RouteSpec](object)
	if err != nil {
		return err
	}
	common := routeMatch{
		owner: p.addOwner(object), hosts: route.Spec.Hostnames, created: object.GetCreationTimestamp().Time,
		doubts: p.noteAnnotations(object, noAnnotation),
	}
	p.noteFields(object, unknown)
	p.useNamespace(route.Namespace)
	parents, err := p.parentsOf(&route, &common)
	if err != nil {
		return err
	}
	if len(parents) > 0 {
		common.controller, common.doubts = parents[0].controller, common.doubts.and(parents[0].doubts...)
	}
	rules := route.Spec.Rules
	if rules == nil {
		rules = []Rule{{}}
	}
	route.Spec.Rules = nil
	first := len(p.matches)
	for i, rule := range rules {
		own := common
		own.title = fmt.Sprintf("%s/%s[%d]", route.Namespace, route.Name, i)
		p.readFilters(&rule, &own)
		if err := p.readBackends(&rule, &own, route.Namespace); err != nil {
			return err
		}
		p.readMatches(&rule, own)
		if len(rule.Matches) > 0 {
			route.Spec.Rules = append(route.Spec.Rules, rule)
		}
	}
	p.attach(route, parents, p.matches[first:])
	if len(route.Spec.Rules) > 0 {
		p.Routes = append(p.Routes, route)
	}
	return nil
}

func (p *Plan) readBackends(rule *Rule, m *routeMatch, namespace string) error {
	owner, given := p.Owners[m.owner], rule.BackendRefs
	m.weights, rule.BackendRefs = map[Backend]int{}, nil
	for _, reference := range given {
		if !reference.is("", "Service") {
			gap := p.gap(StandIn, owner, "backend="+cmp.Or(reference.Kind, "Service"), "a backend is not a Service")
			m.doubts = m.doubts.and(mayChange(gap, InBackend, InProtocol))
			continue
		}
		if err := checkServiceName(reference.Name); err != nil {
			return err
		}
		there := cmp.Or(reference.Namespace, namespace)
		p.useNamespace(there)
		backend := p.gatewayBackend(owner, servicePort{service: there + "/" + reference.Name, number: reference.Port},
			m.onTraefik())
		if !p.grants("HTTPRoute", namespace, "Service", there, reference.Name) {
			backend = Backend{}
		}
		m.weights[backend] += int(*cmp.Or(reference.Weight, new(int32(1))))
		rule.BackendRefs = append(rule.BackendRefs, reference)
	}
	if m.lacksGateway && len(m.weights) > 1 {
		p.gap(Endpoints, owner, "response=weights", WhyNoWeights)
	}
	return nil
}

// readMatches fills in their defaults. A regular expression then has to match the whole value, except on Traefik.
func (p *Plan) readMatches(rule *Rule, common routeMatch) {
	given := rule.Matches
	if len(given) == 0 {
		given = []Match{{}}
	}
	rule.Matches = nil
	for _, match := range given {
		match.Path.Type, match.Path.Value = cmp.Or(match.Path.Type, PathPrefix), cmp.Or(match.Path.Value, "/")
		match.ID = len(p.matches) + 1
		own := common
		own.Match, own.expressions = match, map[string]expression{}
		isReadable := true
		anchored := func(conditions ...Condition) []Condition {
			conditions = slices.Clone(conditions)
			for i, c := range conditions {
				if c.Type != RegularExpression {
					continue
				}
				if !own.onTraefik() {
					conditions[i].Value = "^(?:" + c.Value + ")$"
				}
				compiles := func(pattern string) bool {
					return p.compiles(p.Owners[own.owner], pattern, own.Path.Value, own.hosts...)
				}
				isReadable = isReadable && compiles(c.Value) && compiles(conditions[i].Value)
				if isReadable {
					own.expressions[c.Value] = expression{regexp.MustCompile(conditions[i].Value), regexp.MustCompile(c.Value)}
				}
			}
			return conditions
		}
		match.Path = anchored(match.Path)[0]
		match.Headers, match.QueryParams = anchored(match.Headers...), anchored(match.QueryParams...)
		if isReadable {
			p.matches, rule.Matches = append(p.matches, &own), append(rule.Matches, match)
		}
	}
}

func (m *routeMatch) onTraefik() bool { return strings.Contains(m.controller, "traefik") }

// isKnownToMatchWhole is true of the gateways that are built on Envoy.
func (m *routeMatch) isKnownToMatchWhole() bool {
	return strings.Contains(m.controller, "envoy") || strings.Contains(m.controller, "istio")
}

func (a routeAction) redirect() *URLChange {
	for _, filter := range a.filters {
		if filter.RequestRedirect != nil {
			return filter.RequestRedirect
		}
	}
	return nil
}

// expected is the answer that a match is meant to give. It may be nil.
func (m *routeMatch) expected() Expected {
	if m == nil {
		return Expected{Status: http.StatusNotFound}
	}
	if redirect := m.redirect(); redirect != nil {
		return Expected{Status: cmp.Or(redirect.StatusCode, http.StatusFound)}
	}
	return sharing(m.weights)
}
