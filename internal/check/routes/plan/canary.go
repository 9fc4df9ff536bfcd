package plan

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Canary is a second backend, which ingress-nginx chooses by a header, then by a cookie, then by weight.
type Canary struct {
	Backend Backend
	// Annotations are as in Action.
	Annotations map[string]string

	owner         int
	weight, total int
	header, value string
	pattern       *regexp.Regexp
	cookie        string
}

// pairCanaries returns the canary of each backend. The controller gives it to every path that has this backend.
func (p *Plan) pairCanaries(canaries []nginxIngress, servers map[string][]nginxPath) map[servicePort]*Canary {
	canaryOf := map[servicePort]*Canary{}
	for _, in := range canaries {
		paths := in.paths
		if in.fallback != nil {
			paths = append(slices.Clone(paths), ingressPath{path: "/", port: in.fallback})
		}
		for _, path := range paths {
			if path.port == nil {
				continue
			}
			giveUp := func(why string) {
				gap := p.gap(Always, in.object, "rule="+path.host+path.path, why)
				p.addDoubt(mayChange(gap, InBackend).on([]string{path.host}, ""))
			}
			at := slices.IndexFunc(servers[path.host], func(primary nginxPath) bool {
				return primary.port != nil && primary.path == path.path &&
					primary.isPrefix(path.path) == nginxPath{ingressPath: path}.isPrefix(path.path)
			})
			if at < 0 {
				giveUp("no other Ingress has this canary's host and path")
				continue
			}
			primary, canary := *servers[path.host][at].port, p.newCanary(in, *path.port)
			switch earlier := canaryOf[primary]; {
			case primary == *path.port:
			case isPrimary(servers, *path.port):
				giveUp("this canary's backend is also that of another path, which ingress-nginx may then drop")
			case earlier == nil:
				canaryOf[primary] = canary
			case earlier.Backend != canary.Backend || !maps.Equal(earlier.Annotations, canary.Annotations):
				giveUp("this path's backend has another canary, and ingress-nginx uses only one")
			}
			for _, d := range in.doubts {
				if slices.Contains(d.aspects, InBackend) {
					p.addDoubt(mayChange(d.gap, InBackend).on([]string{path.host}, ""))
				}
			}
		}
	}
	return canaryOf
}

func isPrimary(servers map[string][]nginxPath, port servicePort) bool {
	for _, paths := range servers {
		if slices.ContainsFunc(paths, func(path nginxPath) bool { return path.port != nil && *path.port == port }) {
			return true
		}
	}
	return false
}

func (p *Plan) newCanary(in nginxIngress, port servicePort) *Canary {
	c := &Canary{
		Backend: p.backendAt(in.object, port), Annotations: maps.Clone(in.values), owner: in.owner,
		total:  max(in.number("canary-weight-total"), 100),
		header: in.values["canary-by-header"], value: in.values["canary-by-header-value"],
		cookie: in.values["canary-by-cookie"],
	}
	c.weight = min(in.number("canary-weight"), c.total)
	if pattern := in.values["canary-by-header-pattern"]; pattern != "" {
		c.pattern = regexp.MustCompile(pattern)
	}
	maps.DeleteFunc(c.Annotations, func(name, _ string) bool { return !strings.HasPrefix(name, "canary") })
	return c
}

func (c *Canary) weights(primary Backend, r incoming) map[Backend]int {
	weight := c.weightFor(r)
	return map[Backend]int{primary: c.total - weight, {c.Backend.Name, primary.Protocol}: weight}
}

func (c *Canary) weightFor(r incoming) int {
	var choice string
	switch value := r.header.Get(c.header); {
	case value == "":
	case c.value != "":
		if value == c.value {
			choice = "always"
		}
	case c.pattern != nil:
		if c.pattern.MatchString(value) {
			choice = "always"
		}
	case value == "always" || value == "never":
		choice = value
	}
	if cookies := (&http.Request{Header: r.header}).CookiesNamed(c.cookie); choice == "" && len(cookies) > 0 {
		choice = cookies[0].Value
	}
	switch choice {
	case "always":
		return c.total
	case "never":
		return 0
	default:
		return c.weight
	}
}

// variants has every combination of the header and the cookie that steer it.
func (c *Canary) variants() (variants []variant) {
	headers, cookies := []string{""}, []string{""}
	if c.header != "" {
		headers = append(headers, "always", "never", otherValue)
		if c.value != "" {
			headers = append(headers, withNearValues(c.value)...)
		} else if c.pattern != nil {
			headers = append(headers, withNearValues(valueSamples(c.pattern)...)...)
		}
	}
	if c.cookie != "" {
		always := c.cookie + "=always"
		cookies = append(cookies, always, c.cookie+"=never", "a=b; "+always+"; c=d", "x"+always, always+"x")
	}
	for _, header := range headers {
		for _, cookie := range cookies {
			variants = append(variants, variant{}.withHeader(c.header, header).withHeader("Cookie", cookie))
		}
	}
	return variants
}

// steering has one variant for each way of choosing a backend: by the header or the cookie, for or against the canary.
func (c *Canary) steering() (variants []variant) {
	choosing := []string{"always", "never"}
	if c.value != "" {
		choosing = []string{c.value}
	} else if c.pattern != nil {
		choosing = valueSamples(c.pattern)
		choosing = choosing[:min(len(choosing), 1)]
	}
	if c.header != "" {
		for _, value := range choosing {
			variants = append(variants, variant{}.withHeader(c.header, value))
		}
	}
	if c.cookie != "" {
		variants = append(variants,
			variant{}.withHeader("Cookie", c.cookie+"=always"), variant{}.withHeader("Cookie", c.cookie+"=never"))
	}
	return variants
}
