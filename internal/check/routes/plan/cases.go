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
	Ingress, Gateway Meant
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
	// Doubt is the ID of a gap that may explain any difference. HeaderDoubt may explain only other headers.
	Doubt, HeaderDoubt string
}

// Meant is the kind of answer that a side's rules give. It is fit to be evidence.
type Meant struct {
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
func sharing(weights map[Backend]int) Meant {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	if total == weights[Backend{}] {
		return Meant{Status: http.StatusInternalServerError}
	}
	meant := Meant{Status: http.StatusOK}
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

func (p *Plan) addCases(extraPaths []string) {
	requested, paired := map[string]bool{}, map[string]bool{}
	p.eachRequest(extraPaths, func(host, path string, v variant) bool {
		v.method = cmp.Or(v.method, http.MethodGet)
		for _, tls := range []bool{false, true} {
			r := asked{variant: v, tls: tls, host: strings.ToLower(host), path: path}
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
	if p.Controller == Nginx && !slices.ContainsFunc(p.Locations, (*Location).setsHSTS) {
		p.Headers = slices.DeleteFunc(p.Headers, func(name string) bool { return name == hstsHeader })
	}
}

func (p *Plan) addProbe(r asked, host string, rules sides) {
	var request, response []string
	if rules.location == nil && rules.match == nil {
		return
	}
	if rules.location != nil {
		// The stand-in would put the slash after the query.
		if rules.location.title == "" && rules.location.redirect == http.StatusMovedPermanently {
			return
		}
		response = slices.Sorted(maps.Keys(rules.location.ResponseHeaders))
	}
	if rules.match != nil {
		// The Gateway API does not say what becomes of the query then.
		if redirect := rules.match.redirect(); redirect != nil && redirect.Path.ReplaceFullPath != nil {
			return
		}
		var more []string
		request, more = rules.match.touchedHeaders()
		response = append(response, more...)
	}
	r.variant = r.probing(request, response)
	probe, _ := p.caseOf(r, host)
	probe.IsProbe = true
	p.Cases = append(p.Cases, probe)
}

func (p *Plan) caseOf(r asked, host string) (Case, sides) {
	c := Case{Request: r.request(host)}
	var location *Location
	var doubt string
	chosen, secret := p.throughGateway(r), p.ingressCertificate(r.host)
	// Without a certificate for the host, a client gets no answer that it would accept. A listener for many hosts
	// still offers it the certificate of another.
	if r.tls && secret == "" {
		if chosen.winner == nil {
			return c, sides{}
		}
		if slices.Contains(slices.Collect(maps.Values(p.certificates)), chosen.secrets[0]) {
			secret = UnknownCertificate
		}
	}
	if !r.tls || secret != "" {
		location, doubt = p.throughIngress(r)
		c.Ingress = location.meantFor(r)
		if r.tls {
			c.Ingress.Certificate = secret
		}
	}
	if !r.tls || chosen.secrets != nil {
		c.Gateway, c.IsContested = chosen.winner.meant(), chosen.isContested
		if r.tls {
			p.chooseCertificate(&c, chosen)
		}
	}

	var own doubts
	if match := chosen.winner; match != nil {
		match.reached, own = true, match.doubts
		c.Owner, c.Match = match.owner, match.ID
	}
	if location != nil {
		c.Owner, own = location.owner, own.or(location.doubts)
		if location.Canary != nil && len(c.Ingress.Shares) > 0 && location.Canary.weightFor(r) > 0 {
			c.Owner = location.Canary.owner
		}
		if !location.sendsToHTTPS(r) {
			location.reached, c.Rule = true, location.title
		}
		if chosen.winner != nil && p.Controller == Nginx {
			doubt = cmp.Or(doubt, p.noteNginxDefaults(r, c, location, chosen.winner))
		}
	}
	if chosen.winner == nil && c.Ingress.Shares != nil || c.haveOtherBackends() {
		own.handling = "" // no way of handling a request explains a lost rule, or another backend
	}
	c.Doubt = cmp.Or(p.blindSpotAt(r.host), doubt, chosen.doubt, own.anything, own.handling)
	c.HeaderDoubt = own.headers
	return c, sides{location, chosen.winner}
}

func (c Case) haveOtherBackends() bool {
	return c.Ingress.Shares != nil && c.Gateway.Shares != nil &&
		!slices.EqualFunc(c.Ingress.Shares, c.Gateway.Shares, func(a, b Share) bool {
			return a.Name == b.Name && a.Fraction == b.Fraction
		})
}

// chooseCertificate takes the Ingress's if the listener has it, since that one is known to be for the host.
func (p *Plan) chooseCertificate(c *Case, chosen choice) {
	before, secrets := c.Ingress.Certificate, chosen.secrets
	if c.Gateway.Certificate = before; slices.Contains(secrets, before) {
		return
	}
	c.Gateway.Certificate = secrets[0]
	copied := slices.IndexFunc(secrets, func(secret string) bool { return path.Base(secret) == path.Base(before) })
	if copied >= 0 {
		c.Gateway.Certificate = secrets[copied]
		p.gap(StandIn, chosen.gateway, "certificate="+secrets[copied],
			"the translation has this Secret in place of "+before+", and their contents are not compared")
	}
	c.SameCertificate = copied >= 0 || before == UnknownCertificate || path.Base(secrets[0]) == PlaceholderSecret
}

const hstsHeader, nginxHSTS = "Strict-Transport-Security", "max-age=31536000; includeSubDomains"

func (l *Location) setsHSTS() bool { return l.ResponseHeaders[hstsHeader] != "" }

// noteNginxDefaults is for two things that ingress-nginx does and the stand-in does not. It returns any doubt.
func (p *Plan) noteNginxDefaults(r asked, c Case, location *Location, match *routeMatch) string {
	owner := p.Owners[location.owner]
	plain := func(value string) string { return strings.ToLower(strings.ReplaceAll(value, " ", "")) }
	if r.tls && c.Ingress.Shares != nil && p.ingressCertificate(r.host) != "" && !location.setsHSTS() &&
		plain(match.hstsOf()) != plain(nginxHSTS) {
		p.gap(StandIn, owner, "default=hsts",
			"over HTTPS, ingress-nginx adds "+hstsHeader+": "+nginxHSTS+", and the translation does not")
	}
	if location.sendsToHTTPS(r) && !location.keepsSlash && match.redirect() != nil &&
		r.path != "/" && strings.HasSuffix(r.path, "/") && len(r.query) == 0 {
		return p.gap(StandIn, owner, "default=redirect-drops-slash",
			"when ingress-nginx redirects to HTTPS it drops a trailing slash, and a gateway keeps it")
	}
	return ""
}

func (p *Plan) noteUnreached() {
	const why = "no request reached this rule; another one may hide it"
	for _, location := range p.Locations {
		if !location.reached && location.title != "" {
			p.gap(Always, p.Owners[location.owner], "rule="+location.title, why)
		}
	}
	for _, match := range p.matches {
		if !match.reached {
			p.gap(Always, p.Owners[match.owner], "rule="+match.title, why+", or no listener may take its route")
		}
	}
}
