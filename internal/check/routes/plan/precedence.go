package plan

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// This file chooses the match of the translation that serves a request, as the Gateway API specifies.

// choice is how the translation takes a request.
type choice struct {
	// winner is nil if no rule serves it.
	winner *routeMatch
	// isContested is set if another rule matches too, so that a gateway could get the order wrong.
	isContested bool
	// listeners are those that take it, and secrets their certificates.
	listeners []*listener
	secrets   []string
	// doubts are the gaps for which another gateway may choose differently.
	doubts doubts
}

// extent is how much of a value a regular expression has to match.
type extent int

const (
	wholeValue extent = iota
	anyPart
)

// routeOnGateway also adds the gaps that bear on its choice.
func (p *Plan) routeOnGateway(r incoming) (c choice) {
	p.noteSharedHost(r.host)
	c.listeners = p.listenersFor(r.host, r.tls)
	var candidates, loosely []attachment
	for _, l := range c.listeners {
		c.secrets = append(c.secrets, l.secrets...)
		for _, a := range l.attached {
			if !gatewayCovers(a.host, r.host) || !a.takes(r, anyPart) {
				continue
			}
			if a.takes(r, wholeValue) {
				candidates, loosely = append(candidates, a), append(loosely, a)
			} else if !a.isKnownToMatchWhole() {
				loosely = append(loosely, a)
			}
		}
	}
	slices.SortStableFunc(candidates, p.precedence)
	slices.SortStableFunc(loosely, p.precedence)
	if len(candidates) > 0 {
		c.winner, c.doubts = candidates[0].routeMatch, p.noteOpenOrder(candidates)
	}
	if len(loosely) > 0 && (c.winner == nil || !loosely[0].hasActionOf(c.winner)) {
		gap := p.gap(StandIn, p.Owners[loosely[0].owner], "match=unanchored",
			"a regular expression matches only a part of some requests, which is enough for some gateways")
		c.doubts = c.doubts.and(mayChange(gap, anything...))
	}
	c.isContested = slices.ContainsFunc(p.matches, func(m *routeMatch) bool {
		return m != c.winner && m.covers(r.host) && m.takes(r, wholeValue)
	})
	return c
}

// listenersFor returns the most specific listener of the Gateway that a host's address would lead to.
func (p *Plan) listenersFor(host string, tls bool) (chosen []*listener) {
	var best []int
	for _, g := range p.gateways {
		var own *listener
		for _, l := range g.listeners {
			if (l.Protocol == "HTTPS") == tls && gatewayCovers(l.Hostname, host) &&
				(own == nil || specificity(l.Hostname) > specificity(own.Hostname)) {
				own = l
			}
		}
		if own == nil {
			continue
		}
		rank := []int{-1, specificity(own.Hostname)}
		for _, a := range own.attached {
			if gatewayCovers(a.host, host) {
				rank[0] = max(rank[0], specificity(a.host))
			}
		}
		if order := slices.Compare(rank, best); order > 0 {
			chosen, best = []*listener{own}, rank
		} else if rank[0] >= 0 && order == 0 {
			chosen = append(chosen, own)
		}
	}
	return chosen
}

// noteSharedHost adds a gap unless one Gateway has all of a host's routes, over both HTTP and HTTPS.
func (p *Plan) noteSharedHost(host string) {
	note := func(l, other *listener) {
		p.gap(StandIn, l.gateway, "host="+host,
			"it shares this host's routes with "+other.gateway.Name+", and a host's address leads to only one of them")
	}
	serving := func(tls bool) []*listener {
		chosen := p.listenersFor(host, tls)
		for _, l := range chosen {
			if !slices.Equal(l.matchesOn(host), chosen[0].matchesOn(host)) {
				note(l, chosen[0])
			}
		}
		return slices.DeleteFunc(chosen, func(l *listener) bool { return l.matchesOn(host) == nil })
	}
	onHTTP, onHTTPS := serving(false), serving(true)
	hasBoth := slices.ContainsFunc(onHTTP, func(l *listener) bool {
		return slices.ContainsFunc(onHTTPS, func(other *listener) bool { return l.gateway.Name == other.gateway.Name })
	})
	if len(onHTTP) > 0 && len(onHTTPS) > 0 && !hasBoth {
		note(onHTTPS[0], onHTTP[0])
	}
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

// takes reports whether a request matches, apart from its host.
func (m *routeMatch) takes(r incoming, e extent) bool {
	if !m.meets(m.Path, []string{r.path}, e) || cmp.Or(m.Method, r.method) != r.method {
		return false
	}
	lacksHeader := func(c Condition) bool { return !m.meets(c, r.header.Values(c.Name), e) }
	lacksParameter := func(c Condition) bool { return !m.meets(c, r.query[c.Name], e) }
	return !slices.ContainsFunc(m.Headers, lacksHeader) && !slices.ContainsFunc(m.QueryParams, lacksParameter)
}

func (m *routeMatch) meets(c Condition, values []string, e extent) bool {
	switch {
	case len(values) == 0:
		return false
	case c.Type == PathPrefix:
		return strings.HasPrefix(values[0]+"/", strings.TrimSuffix(c.Value, "/")+"/")
	case c.Type != RegularExpression:
		return values[0] == c.Value
	case e == anyPart:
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

func (m *routeMatch) hasActionOf(other *routeMatch) bool {
	return reflect.DeepEqual(m.routeAction, other.routeAction)
}

// noteOpenOrder takes candidates with the winner first.
func (p *Plan) noteOpenOrder(candidates []attachment) (open doubts) {
	winner := candidates[0]
	owner := p.Owners[winner.owner]
	for _, loser := range candidates[1:] {
		isTie := slices.Equal(winner.rank(), loser.rank())
		loser.reached = loser.reached || isTie && loser.hasActionOf(winner.routeMatch)
		if loser.host != winner.host || loser.hasActionOf(winner.routeMatch) {
			continue
		}
		// Envoy Gateway puts every expression before the prefixes, and Istio after them.
		onIstio := strings.Contains(winner.controller, "istio")
		isOpen := winner.Path.Type == PathPrefix && loser.Path.Type == RegularExpression && !winner.onTraefik() ||
			winner.Path.Type == RegularExpression && loser.Path.Type == PathPrefix && onIstio
		if isOpen {
			gap := p.gap(StandIn, owner, "match=order",
				"a regular expression and a prefix match the same requests, and gateways differ on which one wins")
			open = open.and(mayChange(gap, anything...))
		} else if isTie && loser.owner != winner.owner && (winner.created.IsZero() || loser.created.IsZero()) {
			gap := p.gap(StandIn, owner, tieOn(winner.host),
				"it matches the same requests as "+p.Owners[loser.owner].Name+", and the older one wins")
			open = open.and(mayChange(gap, anything...))
		}
	}
	return open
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
