package plan

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/reports"
)

// This file reads the filters of an HTTPRoute's rule, and leaves only those that are compared.

func (p *Plan) readFilters(rule *Rule, m *routeMatch) {
	owner, given := p.Owners[m.owner], rule.Filters
	notCompared := func(filter Filter, why string) {
		gap := p.gap(Always, owner, "filter="+filter.Type, why)
		switch filter.Type {
		case "RequestMirror":
		case "CORS", "RequestHeaderModifier", "ResponseHeaderModifier":
			m.doubts = m.doubts.and(mayChange(gap, InHeaders))
		default:
			m.doubts = m.doubts.and(mayChange(gap, handling...))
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
	var host string
	for _, filter := range given {
		switch {
		case filter == Filter{Type: filter.Type}:
			notCompared(filter, "this filter is not compared")
		case redirects && filter.ResponseHeaderModifier != nil:
			notCompared(filter, "the headers of a redirect are not compared")
		case slices.ContainsFunc(filter.RequestHeaderModifier.names(), isManaged),
			slices.ContainsFunc(filter.ResponseHeaderModifier.names(), isManaged):
			p.gap(Always, owner, "filter="+filter.Type, "it changes a header that a gateway may not let a route change")
			host = cmp.Or(host, filter.RequestHeaderModifier.host())
			if rest := filter.withoutManaged(); rest != (Filter{Type: filter.Type}) {
				rule.Filters = append(rule.Filters, rest)
			}
		default:
			rule.Filters = append(rule.Filters, filter)
		}
		if filter.RequestHeaderModifier != nil || filter.URLRewrite != nil && filter.URLRewrite.Hostname != "" {
			p.noteRequestHeaders(owner)
		}
	}
	if host != "" && !redirects {
		if len(validation.IsDNS1123Subdomain(host)) == 0 {
			rule.Filters = withHostRewrite(rule.Filters, host)
		} else {
			m.doubts = m.doubts.and(mayChange("filter=RequestHeaderModifier", InURL))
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

func (f Filter) withoutManaged() Filter {
	isNamed := func(name string) bool { return isManaged(http.CanonicalHeaderKey(name)) }
	isChanged := func(c Condition) bool { return isNamed(c.Name) }
	without := func(h *headerModifier) *headerModifier {
		if !slices.ContainsFunc(h.names(), func(name string) bool { return !isManaged(name) }) {
			return nil
		}
		return &headerModifier{
			slices.DeleteFunc(slices.Clone(h.Set), isChanged), slices.DeleteFunc(slices.Clone(h.Add), isChanged),
			slices.DeleteFunc(slices.Clone(h.Remove), isNamed),
		}
	}
	f.RequestHeaderModifier, f.ResponseHeaderModifier = without(f.RequestHeaderModifier), without(f.ResponseHeaderModifier)
	return f
}

// host returns the value that Host is set to, or "".
func (h *headerModifier) host() string {
	for _, header := range cmp.Or(h, &headerModifier{}).Set {
		if strings.EqualFold(header.Name, "Host") {
			return header.Value
		}
	}
	return ""
}

// withHostRewrite sets Host in the way that every gateway supports, so that its value is compared.
func withHostRewrite(filters []Filter, host string) []Filter {
	for _, filter := range filters {
		if filter.URLRewrite != nil {
			filter.URLRewrite.Hostname = cmp.Or(filter.URLRewrite.Hostname, host)
			return filters
		}
	}
	return append(filters, Filter{Type: "URLRewrite", URLRewrite: &URLChange{Hostname: host}})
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
