package plan

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// This file derives requests from the rules of both sides, so that what only one of them has is tried too.

const otherValue = "haruspex"

// variant is what a request has besides its host and path.
type variant struct {
	method string
	header http.Header
	query  url.Values
	// isHTTPSOnly keeps the header and the query, which may hold tokens, off plain HTTP.
	isHTTPSOnly bool
}

// withHeader does nothing for an empty value.
func (v variant) withHeader(name, value string) variant {
	if value != "" {
		v.header = with(v.header, http.CanonicalHeaderKey(name), value)
	}
	return v
}

// withParameter does nothing for an empty value.
func (v variant) withParameter(name, value string) variant {
	if value != "" {
		v.query = with(v.query, name, value)
	}
	return v
}

func with(all map[string][]string, name, value string) map[string][]string {
	more := map[string][]string{name: {value}}
	for other, values := range all {
		if other != name {
			more[other] = values
		}
	}
	return more
}

// incoming is a request as rules see it.
type incoming struct {
	variant
	tls bool
	// host is in lower case, and path is not escaped.
	host, path string
}

func (r incoming) request(host string) traffic.Request {
	request := traffic.Request{TLS: r.tls, Host: host, Path: (&url.URL{Path: r.path}).EscapedPath(), Header: r.header}
	if r.method != http.MethodGet {
		request.Method = r.method
	}
	if len(r.query) > 0 {
		request.Path += "?" + r.query.Encode()
	}
	return request
}

// target is a rule of either side, as a source of requests.
type target struct {
	host string
	// paths are those that it is meant for. There may be none.
	paths []string
	// variants match it, and just miss it. The first is the one that it is meant for.
	variants []variant
	// steering are those of them that are tried on every one of its paths.
	steering []variant
	// isHTTPSOnly is set if it serves nothing over plain HTTP.
	isHTTPSOnly bool
	// reaches is set if its variants are also to be tried on the other paths that it matches.
	reaches func(path string) bool
}

func (p *Plan) targets() (targets []target) {
	for _, location := range p.Locations {
		own := target{host: location.Host, paths: location.samples, variants: []variant{{}}, isHTTPSOnly: location.ToHTTPS}
		if location.Canary != nil {
			own.variants, own.steering = location.Canary.variants(), location.Canary.steering()
		}
		targets = append(targets, own)
	}
	for _, m := range p.matches {
		hosts := slices.Clone(m.hosts)
		if m.lacksGateway {
			hosts = orAnyHost(hosts)
		}
		for _, g := range p.gateways {
			for _, l := range g.listeners {
				if len(m.hosts) == 0 || m.covers(l.Hostname) {
					hosts = append(hosts, l.Hostname)
				}
			}
		}
		slices.Sort(hosts)
		for _, host := range slices.Compact(hosts) {
			targets = append(targets, target{
				host: host, paths: m.paths(), variants: m.variants(),
				isHTTPSOnly: !m.isOnHTTP && (m.isOnHTTPS || p.ingressCertificate(host) != ""),
				reaches:     func(path string) bool { return m.meets(m.Path, []string{path}, anyPart) },
			})
		}
	}
	return append(targets, target{paths: []string{"/"}, variants: []variant{{}}})
}

func (m *routeMatch) paths() []string {
	if m.Path.Type != RegularExpression {
		return []string{m.Path.Value}
	}
	paths := pathSamples(m.expressions[m.Path.Value].anywhere)
	if m.onTraefik() && len(paths) > 0 { // it finds an expression anywhere in the path
		paths = append(paths, "/above"+paths[0])
	}
	return paths
}

// variants has one that meets every condition, and then those that change one condition.
func (m *routeMatch) variants() []variant {
	valuesOf := func(c Condition) []string {
		if c.Type != RegularExpression {
			return append(withNearValues(c.Value), "")
		}
		return append(withNearValues(valueSamples(m.expressions[c.Value].anywhere)...), "", otherValue)
	}
	conditions := slices.Concat(m.Headers, m.QueryParams)
	var values [][]string
	for _, c := range conditions {
		values = append(values, valuesOf(c))
	}
	build := func(changed int, value string) variant {
		v := variant{method: m.Method}
		for i, c := range conditions {
			own := value
			if i != changed {
				own = values[i][0]
			}
			if i < len(m.Headers) {
				v = v.withHeader(c.Name, own)
			} else {
				v = v.withParameter(c.Name, own)
			}
		}
		return v
	}
	variants := []variant{build(-1, "")}
	for i := range conditions {
		for _, value := range values[i][1:] {
			variants = append(variants, build(i, value))
		}
	}
	if m.Method != "" {
		for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
			variants = append(variants, variant{method: method, header: variants[0].header, query: variants[0].query})
		}
	}
	return variants
}

func nearMisses(meant string) []string {
	bare := strings.TrimSuffix(meant, "/")
	return []string{
		cmp.Or(bare, "/"), bare + "/", bare + "/below", bare + "/below/A-1.b", cmp.Or(bare, "/") + "x",
		path.Dir(cmp.Or(bare, "/")), strings.ToUpper(meant), strings.ToLower(meant),
	}
}

// eachRequest calls try until it returns false. It may repeat a request.
func (p *Plan) eachRequest(try func(host, path string, v variant) bool) {
	const samplesWithNearMisses = 3
	targets := p.targets()
	pathsOn := map[string][]string{}
	for _, t := range targets {
		host, _ := hostsFor(t.host)
		pathsOn[host] = append(pathsOn[host], t.paths...)
	}
	hosts := slices.Sorted(maps.Keys(pathsOn))
	goesOn := true
	tryAll := func(hosts, paths []string, variants ...variant) {
		for _, host := range hosts {
			for _, path := range paths {
				for _, v := range variants {
					goesOn = goesOn && try(host, path, v)
				}
			}
		}
	}
	for _, t := range targets {
		if len(t.paths) == 0 || !goesOn {
			continue
		}
		for _, variants := range [][]variant{t.variants, t.steering} {
			for i := range variants {
				variants[i].isHTTPSOnly = t.isHTTPSOnly
			}
		}
		host, nearHosts := hostsFor(t.host)
		own, meant := []string{host}, t.variants[0]
		tryAll(own, t.paths, meant)
		for _, sample := range t.paths[:min(len(t.paths), samplesWithNearMisses)] {
			tryAll(own, nearMisses(sample), meant, variant{})
		}
		tryAll(own, t.paths[:1], t.variants...)
		tryAll(own, t.paths, t.steering...)
		if t.reaches != nil && len(t.variants) > 1 {
			reached := slices.DeleteFunc(slices.Clone(pathsOn[host]), func(other string) bool { return !t.reaches(other) })
			tryAll(own, reached, meant)
		}
		// A rule for many hosts competes with the rules of each.
		covered := slices.DeleteFunc(slices.Clone(hosts), func(other string) bool { return !gatewayCovers(t.host, other) })
		tryAll(slices.Concat(nearHosts, covered), t.paths[:1], meant)
	}
	tryAll(hosts, p.options.Paths, variant{})
}

// probing adds a query, and every header that the rules change, so that setting, adding and removing it all show.
func (v variant) probing(request, response []string) variant {
	v = v.withParameter(otherValue, "1")
	for _, name := range request {
		if v.header.Get(name) == "" {
			v = v.withHeader(name, otherValue)
		}
	}
	if len(response) > 0 {
		v = v.withHeader(traffic.ReturnHeader, response[0])
		v.header[traffic.ReturnHeader] = response
	}
	return v
}
