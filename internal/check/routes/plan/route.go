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
	"github.com/haruspex/haruspex/reports"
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
	owner := p.Owners[common.owner]
	p.noteFields(object, unknown)
	p.useNamespace(route.Namespace)
	parents, err := p.parentsOf(&route, owner)
	if err != nil {
		return err
	}
	if len(parents) > 0 {
		common.controller, common.doubts = parents[0].controller, common.doubts.or(parents[0].doubts)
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
		if p.readMatches(&rule, own); len(rule.Matches) > 0 {
			route.Spec.Rules = append(route.Spec.Rules, rule)
		}
	}
	p.attach(route, parents, p.matches[first:])
	if len(route.Spec.Rules) > 0 {
		p.Routes = append(p.Routes, route)
	}
	return nil
}

func (p *Plan) readFilters(rule *Rule, m *routeMatch) {
	owner, given := p.Owners[m.owner], rule.Filters
	notCompared := func(filter Filter, why string) {
		gap := p.gap(Always, owner, "filter="+filter.Type, why)
		switch filter.Type {
		case "RequestMirror":
		case "CORS", "RequestHeaderModifier", "ResponseHeaderModifier":
			m.doubts.headers = gap
		default:
			m.doubts.handling = gap
		}
	}
	for i, backend := range rule.BackendRefs {
		rule.BackendRefs[i].Filters = nil
		for _, filter := range backend.Filters {
			isRepeated := slices.ContainsFunc(given, func(f Filter) bool { return f.Type == filter.Type })
			if len(rule.BackendRefs) == 1 && !isRepeated && filter.RequestRedirect == nil {
				given = append(given, filter)
			} else {
				notCompared(filter, "this filter of a backend is not compared")
			}
		}
	}
	rule.Filters = nil
	redirects := slices.ContainsFunc(given, func(f Filter) bool { return f.RequestRedirect != nil })
	for _, filter := range given {
		switch {
		case filter == Filter{Type: filter.Type}:
			notCompared(filter, "this filter is not compared")
		case redirects && filter.ResponseHeaderModifier != nil:
			notCompared(filter, "the headers of a redirect are not compared")
		case slices.ContainsFunc(filter.RequestHeaderModifier.names(), isManaged),
			slices.ContainsFunc(filter.ResponseHeaderModifier.names(), isManaged):
			notCompared(filter, "it changes a header that the proxy itself manages")
			m.doubts.handling = m.doubts.headers
		default:
			rule.Filters = append(rule.Filters, filter)
		}
		if filter.RequestHeaderModifier != nil || filter.URLRewrite != nil && filter.URLRewrite.Hostname != "" {
			p.noteRequestHeaders(owner)
		}
	}
	m.filters = rule.Filters
	request, response := m.touchedHeaders()
	p.Headers = slices.Concat(p.Headers, request, response)
}

func isManaged(header string) bool {
	return slices.Contains([]string{
		"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Te", "Expect", "X-Forwarded-For",
	}, header)
}

func (p *Plan) noteRequestHeaders(owner reports.Object) {
	p.gap(Endpoints, owner, "response=request-headers", "real backends do not show the headers that they get")
}

func (a routeAction) touchedHeaders() (request, response []string) {
	for _, filter := range a.filters {
		request = append(request, filter.RequestHeaderModifier.names()...)
		response = append(response, filter.ResponseHeaderModifier.names()...)
	}
	return request, response
}

func (h *headerModifier) names() (names []string) {
	if h == nil {
		return nil
	}
	for _, header := range slices.Concat(h.Set, h.Add) {
		names = append(names, http.CanonicalHeaderKey(header.Name))
	}
	for _, name := range h.Remove {
		names = append(names, http.CanonicalHeaderKey(name))
	}
	return names
}

func (p *Plan) readBackends(rule *Rule, m *routeMatch, namespace string) error {
	owner, given := p.Owners[m.owner], rule.BackendRefs
	m.weights, rule.BackendRefs = map[Backend]int{}, nil
	for _, reference := range given {
		if !reference.is("", "Service") {
			m.doubts.anything = p.gap(StandIn, owner, "backend="+cmp.Or(reference.Kind, "Service"), "a backend is not a Service")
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
				if isReadable = isReadable && p.compiles(p.Owners[own.owner], c.Value, own.hosts...) &&
					p.compiles(p.Owners[own.owner], conditions[i].Value, own.hosts...); isReadable {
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

func (a routeAction) redirect() *URLChange {
	for _, filter := range a.filters {
		if filter.RequestRedirect != nil {
			return filter.RequestRedirect
		}
	}
	return nil
}

// meant is the answer that a match is meant to give. It may be nil.
func (m *routeMatch) meant() Meant {
	if m == nil {
		return Meant{Status: http.StatusNotFound}
	}
	if redirect := m.redirect(); redirect != nil {
		return Meant{Status: cmp.Or(redirect.StatusCode, http.StatusFound)}
	}
	return sharing(m.weights)
}
