package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// Case is a request, and what the rules of each side say of it.
type Case struct {
	Request          traffic.Request
	Ingress, Gateway Expected
	// Owner is an index into Plan.Owners.
	Owner int
	// Rule is the title of the Ingress's rule that the request exercises, or "".
	Rule string
	// Match is the ID of the translation's match that serves it, or 0.
	// IsContested is set if another one matches too, or if one would on another listener.
	Match       int
	IsContested bool
	// IsFirst marks the first case of each pair of rules. IsProbe marks one that looks at headers and the query.
	IsFirst, IsProbe bool
	// SameCertificate is set if the two sides' certificates are not to be told apart. A gap then says why.
	SameCertificate bool
	// Doubts has, for an aspect, the gap that may explain a difference in it.
	Doubts map[Aspect]string
	// MayLackHTTPS is set if the objects give the host no HTTPS. A running controller may still serve it.
	MayLackHTTPS bool
}

// Expected is the kind of answer that a side's rules give. It is fit to be evidence.
type Expected struct {
	// Status is 200 if there are Shares, and 0 if the host has no certificate.
	Status int     `json:"status"`
	Shares []Share `json:"shares,omitempty"`
	// Certificate is the Secret, as "namespace/name".
	Certificate string `json:"certificate,omitempty"`
}

// Share is a backend's part of the requests. The zero Backend is for those that fail.
type Share struct {
	Backend
	Fraction float64 `json:"fraction"`
}

// sharing gives equal ratios exactly equal fractions.
func sharing(weights map[Backend]int) Expected {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	if total == weights[Backend{}] {
		return Expected{Status: http.StatusInternalServerError}
	}
	meant := Expected{Status: http.StatusOK}
	for backend, weight := range weights {
		if weight > 0 {
			meant.Shares = append(meant.Shares, Share{backend, float64(weight) / float64(total)})
		}
	}
	slices.SortFunc(meant.Shares, func(a, b Share) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Protocol, b.Protocol))
	})
	return meant
}

// sides are the rules that serve a request. Either may be nil.
type sides struct {
	location *Location
	match    *routeMatch
}

// redirectToFixedPath is true if either side does. The stand-in cannot show what then becomes of a query.
func (s sides) redirectToFixedPath() bool {
	addsSlash := s.location != nil && s.location.title == "" && s.location.redirect == http.StatusMovedPermanently
	return addsSlash || s.match != nil && s.match.redirect() != nil && s.match.redirect().Path.ReplaceFullPath != nil
}

func (p *Plan) addCases() {
	requested, paired := map[string]bool{}, map[string]bool{}
	p.eachRequest(func(host, path string, v variant) bool {
		v.method = cmp.Or(v.method, http.MethodGet)
		for _, tls := range []bool{false, true} {
			r := incoming{variant: v, tls: tls, host: strings.ToLower(host), path: path}
			if v.isHTTPSOnly && !tls {
				r.variant = variant{method: v.method}
			}
			key := r.request(host).String()
			if requested[key] {
				continue
			}
			requested[key] = true
			c, rules := p.caseOf(r, host)
			if c.Ingress.Status == 0 && c.Gateway.Status == 0 {
				continue
			}
			pair := fmt.Sprintf("%t %d %v %p", tls, c.Match, c.Ingress, rules.location)
			c.IsFirst, paired[pair] = !paired[pair], true
			p.Cases = append(p.Cases, c)
			if c.IsFirst {
				p.addProbe(r, host, rules)
			}
		}
		return len(p.Cases) <= MaxRequests
	})
	p.noteUnreached()
	if p.Controller == Nginx && !p.hstsIsOff && !slices.ContainsFunc(p.Locations, (*Location).setsHSTS) {
		p.Headers = slices.DeleteFunc(p.Headers, func(name string) bool { return name == hstsHeader })
	}
}

func (p *Plan) addProbe(r incoming, host string, rules sides) {
	var request, response []string
	if rules.location == nil && rules.match == nil {
		return
	}
	if !p.options.ForEndpoints && rules.redirectToFixedPath() {
		if rules.location != nil && rules.match != nil && rules.match.redirect() != nil {
			p.gap(StandIn, p.Owners[rules.location.owner], "default=redirect-query",
				"the Gateway API does not say whether a redirect to a fixed path keeps the query")
		}
		return
	}
	if rules.location != nil {
		response = slices.Sorted(maps.Keys(rules.location.ResponseHeaders))
	}
	if rules.match != nil {
		var more []string
		request, more = rules.match.touchedHeaders()
		response = append(response, more...)
	}
	r.variant = r.probing(request, response)
	probe, _ := p.caseOf(r, host)
	probe.IsProbe = true
	p.Cases = append(p.Cases, probe)
}

func (p *Plan) caseOf(r incoming, host string) (Case, sides) {
	c := Case{Request: r.request(host)}
	var location *Location
	var open doubts
	chosen, secret := p.routeOnGateway(r), p.ingressCertificate(r.host)
	// Without a certificate for the host, a client gets no answer that it would accept. A listener for many hosts
	// still offers it the certificate of another.
	if r.tls && secret == "" {
		switch {
		case chosen.winner == nil && !p.options.ForEndpoints:
			return c, sides{}
		case chosen.winner == nil:
			secret, c.MayLackHTTPS = UnknownCertificate, true
		case p.isOnIngress(chosen.secrets[0]):
			secret = UnknownCertificate
		}
	}
	if !r.tls || secret != "" {
		location, open = p.routeOnIngress(r)
		c.Ingress = location.expectedFor(r)
		if r.tls {
			c.Ingress.Certificate = secret
		}
	}
	if !r.tls || chosen.secrets != nil {
		c.Gateway, c.IsContested = chosen.winner.expected(), chosen.isContested
		if r.tls {
			p.chooseCertificate(&c, chosen)
		}
	}

	if match := chosen.winner; match != nil {
		match.reached, open = true, open.and(match.doubts...)
		c.Owner, c.Match = match.owner, match.ID
	}
	if location != nil {
		c.Owner, open = location.owner, open.and(location.doubts...)
		if location.Canary != nil && len(c.Ingress.Shares) > 0 && location.Canary.weightFor(r) > 0 {
			c.Owner = location.Canary.owner
		}
		if !location.sendsToHTTPS(r) {
			location.reached, c.Rule = true, location.title
		}
		if chosen.winner != nil && p.Controller == Nginx {
			open = open.and(p.noteNginxDefaults(r, c, location, chosen.winner)...)
		}
	}
	c.Doubts = slices.Concat(open, chosen.doubts, p.doubts).about(r)
	return c, sides{location, chosen.winner}
}

func (p *Plan) isOnIngress(secret string) bool {
	return slices.Contains(slices.Collect(maps.Values(p.certificates)), secret)
}

// chooseCertificate takes the Ingress's if the listener has it, since that one is known to be for the host.
// One that the Ingresses give only to other hosts is a difference. Of any other, the contents are not known.
func (p *Plan) chooseCertificate(c *Case, chosen choice) {
	before, secrets, l := c.Ingress.Certificate, chosen.secrets, chosen.listeners[0]
	at := slices.Index(secrets, before)
	if at < 0 {
		at = slices.IndexFunc(secrets, func(secret string) bool { return path.Base(secret) == path.Base(before) })
	}
	if at < 0 {
		at = slices.IndexFunc(secrets, func(secret string) bool { return !p.isOnIngress(secret) })
	}
	after := secrets[max(at, 0)]
	c.Gateway.Certificate, c.SameCertificate = after, after != before && (at >= 0 || before == UnknownCertificate)
	if before == "" || before == UnknownCertificate {
		return
	}
	if at > 0 && at < len(l.secrets) {
		p.gap(StandIn, l.gateway, "listener="+l.Name, "a gateway need only serve the first of its certificates")
	}
	if c.SameCertificate && path.Base(after) != PlaceholderSecret {
		p.gap(StandIn, l.gateway, "certificate="+after,
			"the translation has this Secret in place of "+before+", and their contents are not compared")
	}
}

// The excuses for two of ingress-nginx's defaults.
const (
	DefaultHSTS  = "default=hsts"
	DefaultSlash = "default=redirect-drops-slash"
)

const hstsHeader, nginxHSTS = "Strict-Transport-Security", "max-age=31536000; includeSubDomains"

func (l *Location) setsHSTS() bool { return l.ResponseHeaders[hstsHeader] != "" }

// noteNginxDefaults is for two things that ingress-nginx does and the stand-in does not.
func (p *Plan) noteNginxDefaults(r incoming, c Case, location *Location, match *routeMatch) doubts {
	owner := p.Owners[location.owner]
	plain := func(value string) string { return strings.ToLower(strings.ReplaceAll(value, " ", "")) }
	if r.tls && c.Ingress.Shares != nil && p.ingressCertificate(r.host) != "" && !location.setsHSTS() &&
		!p.hstsIsOff && plain(match.hstsOf()) != plain(nginxHSTS) {
		p.gap(StandIn, owner, DefaultHSTS,
			"over HTTPS, ingress-nginx adds "+hstsHeader+" (by default "+nginxHSTS+"), and the translation does not")
	}
	if location.sendsToHTTPS(r) && !location.keepsSlash && match.redirect() != nil &&
		r.path != "/" && strings.HasSuffix(r.path, "/") && len(r.query) == 0 {
		gap := p.gap(StandIn, owner, DefaultSlash,
			"when ingress-nginx redirects to HTTPS it drops a trailing slash, and a gateway keeps it")
		return doubts{mayChange(gap, InRedirect)}
	}
	return nil
}

func (p *Plan) noteUnreached() {
	const why = "no request reached this rule; another one may hide it"
	for _, location := range p.Locations {
		if !location.reached && location.title != "" {
			p.gap(Always, p.Owners[location.owner], "rule="+location.title, why)
		}
	}
	for _, match := range p.matches {
		if !match.reached && !match.lacksGateway {
			p.gap(Always, p.Owners[match.owner], "rule="+match.title, why+", or no listener may take its route")
		}
	}
}
