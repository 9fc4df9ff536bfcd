package plan

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// This file chooses the match of the translation that serves a request, as the Gateway API specifies.

// choice is how the translation takes a request.
type choice struct {
	// winner is nil if no rule serves it.
	winner *routeMatch
	// isContested is set if another rule matches too, so that a gateway could get the order wrong.
	isContested bool
	// secrets and gateway are those of the listener.
	secrets []string
	gateway reports.Object
	// doubt is the gap for which another gateway may choose differently.
	doubt string
}

func (p *Plan) throughGateway(r asked) (c choice) {
	listeners := p.listenersFor(r)
	var candidates, loosely []attachment
	for _, l := range listeners {
		c.secrets, c.gateway = append(c.secrets, l.secrets...), l.gateway
		for _, a := range l.attached {
			if !gatewayCovers(a.host, r.host) || !a.takes(r, true) {
				continue
			}
			loosely = append(loosely, a)
			if a.takes(r, false) {
				candidates = append(candidates, a)
			}
		}
	}
	slices.SortStableFunc(candidates, p.precedence)
	slices.SortStableFunc(loosely, p.precedence)
	if len(candidates) > 0 {
		c.winner, c.doubt = candidates[0].routeMatch, p.doubtAboutOrder(candidates)
	}
	if len(loosely) > 0 && (c.winner == nil || !loosely[0].doesAs(c.winner)) {
		c.doubt = p.gap(StandIn, p.Owners[loosely[0].owner], "match=unanchored",
			"a regular expression matches only a part of some requests, which is enough for some gateways")
	}
	c.isContested = slices.ContainsFunc(p.matches, func(m *routeMatch) bool {
		return m != c.winner && m.covers(r.host) && m.takes(r, false)
	})
	return c
}

// listenersFor returns the most specific listener of the Gateway that a host's address would lead to.
func (p *Plan) listenersFor(r asked) (chosen []*listener) {
	var best []int
	for _, g := range p.gateways {
		var own *listener
		for _, l := range g.listeners {
			if (l.Protocol == "HTTPS") == r.tls && gatewayCovers(l.Hostname, r.host) &&
				(own == nil || specificity(l.Hostname) > specificity(own.Hostname)) {
				own = l
			}
		}
		if own == nil {
			continue
		}
		rank := []int{-1, specificity(own.Hostname)}
		for _, a := range own.attached {
			if gatewayCovers(a.host, r.host) {
				rank[0] = max(rank[0], specificity(a.host))
			}
		}
		if order := slices.Compare(rank, best); order > 0 {
			chosen, best = []*listener{own}, rank
		} else if rank[0] >= 0 && order == 0 {
			chosen = append(chosen, own)
		}
	}
	for _, l := range chosen {
		if !slices.Equal(l.matchesOn(r.host), chosen[0].matchesOn(r.host)) {
			p.gap(StandIn, l.gateway, "host="+r.host, "it shares this host's routes with "+chosen[0].gateway.Name+
				", and a host's address leads to only one of them")
		}
	}
	return chosen
}

func (l *listener) matchesOn(host string) (ids []int) {
	for _, a := range l.attached {
		if gatewayCovers(a.host, host) {
			ids = append(ids, a.ID)
		}
	}
	return ids
}

func (m *routeMatch) covers(host string) bool {
	return len(m.hosts) == 0 || slices.ContainsFunc(m.hosts, func(own string) bool { return gatewayCovers(own, host) })
}

// takes reports whether a request matches, apart from its host. loosely lets an expression match a part of a value.
func (m *routeMatch) takes(r asked, loosely bool) bool {
	if !m.meets(m.Path, []string{r.path}, loosely) || cmp.Or(m.Method, r.method) != r.method {
		return false
	}
	lacksHeader := func(c Condition) bool { return !m.meets(c, r.header.Values(c.Name), loosely) }
	lacksParameter := func(c Condition) bool { return !m.meets(c, r.query[c.Name], loosely) }
	return !slices.ContainsFunc(m.Headers, lacksHeader) && !slices.ContainsFunc(m.QueryParams, lacksParameter)
}

func (m *routeMatch) meets(c Condition, values []string, loosely bool) bool {
	switch {
	case len(values) == 0:
		return false
	case c.Type == PathPrefix:
		return strings.HasPrefix(values[0]+"/", strings.TrimSuffix(c.Value, "/")+"/")
	case c.Type != RegularExpression:
		return values[0] == c.Value
	case loosely:
		return m.expressions[c.Value].anywhere.MatchString(values[0])
	default:
		return m.expressions[c.Value].whole.MatchString(values[0])
	}
}

// rank puts a regular expression among the prefixes by its length. The API leaves its place open.
func (a attachment) rank() []int {
	return []int{
		specificity(a.host), oneIf(a.Path.Type == Exact), len(a.Path.Value),
		oneIf(a.Method != ""), len(a.Headers), len(a.QueryParams),
	}
}

func (p *Plan) precedence(a, b attachment) int {
	return cmp.Or(slices.Compare(b.rank(), a.rank()), a.created.Compare(b.created),
		strings.Compare(p.Owners[a.owner].Name, p.Owners[b.owner].Name), a.ID-b.ID)
}

func (m *routeMatch) doesAs(other *routeMatch) bool {
	return reflect.DeepEqual(m.routeAction, other.routeAction)
}

// doubtAboutOrder takes candidates with the winner first.
func (p *Plan) doubtAboutOrder(candidates []attachment) (doubt string) {
	winner := candidates[0]
	owner := p.Owners[winner.owner]
	for _, loser := range candidates[1:] {
		isTie := slices.Equal(winner.rank(), loser.rank())
		loser.reached = loser.reached || isTie && loser.doesAs(winner.routeMatch)
		if loser.host != winner.host || loser.doesAs(winner.routeMatch) {
			continue
		}
		// Envoy Gateway puts every expression before the prefixes, and Istio after them.
		onIstio := strings.Contains(winner.controller, "istio")
		isOpen := winner.Path.Type == PathPrefix && loser.Path.Type == RegularExpression && !winner.onTraefik() ||
			winner.Path.Type == RegularExpression && loser.Path.Type == PathPrefix && onIstio
		if isOpen {
			doubt = p.gap(StandIn, owner, "match=order",
				"a regular expression and a prefix match the same requests, and gateways differ on which one wins")
		} else if isTie && loser.owner != winner.owner && (winner.created.IsZero() || loser.created.IsZero()) {
			doubt = p.gap(StandIn, owner, "tie="+cmp.Or(winner.host, "*"),
				"it matches the same requests as "+p.Owners[loser.owner].Name+", and the older one wins")
		}
	}
	return doubt
}

// hstsOf returns the value that a rule gives Strict-Transport-Security.
func (a routeAction) hstsOf() string {
	for _, filter := range a.filters {
		if modifier := filter.ResponseHeaderModifier; modifier != nil {
			for _, header := range slices.Concat(modifier.Set, modifier.Add) {
				if http.CanonicalHeaderKey(header.Name) == hstsHeader {
					return header.Value
				}
			}
		}
	}
	return ""
}
