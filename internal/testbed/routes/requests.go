package routes

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// rule is something that either side matches. An empty host is any.
type rule struct {
	// owner is the title of the object that has it.
	owner string
	host  string
	tls   bool
	routeMatch
}

const unlistedHost = "unlisted.haruspex.invalid"

func covers(pattern, host string) bool {
	return pattern == "" || pattern == host || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
}

// hostsFor returns a host that a pattern is meant for, and those that nearly match it.
func hostsFor(pattern string) (meant string, near []string) {
	if domain, wildcard := strings.CutPrefix(pattern, "*."); wildcard {
		return "any." + domain, []string{domain, "two.labels." + domain}
	}
	if pattern == "" {
		return unlistedHost, nil
	}
	return pattern, []string{"sub." + pattern, strings.ToUpper(pattern)}
}

var patternStart = regexp.MustCompile(`[\\(\[{|*+?$].*|\.[*+].*`)

// pathsFor returns a path that a rule is meant for, and those that nearly match it.
// Of a regular expression, it takes the plain start.
func pathsFor(pattern string) (meant string, near []string) {
	unanchored := strings.TrimPrefix(strings.TrimPrefix(pattern, "(?i)"), "^")
	meant = "/" + strings.TrimPrefix(patternStart.ReplaceAllString(unanchored, ""), "/")
	bare := strings.TrimSuffix(meant, "/")
	return meant, []string{
		cmp.Or(bare, "/"), bare + "/", bare + "/below", cmp.Or(bare, "/") + "x",
		path.Dir(cmp.Or(bare, "/")), strings.ToUpper(meant),
	}
}

// requestsFor derives requests from both sides' rules, so that what only one of them has is tried too.
// It stops just past MaxRequests.
func requestsFor(rules []rule) (requests []traffic.Request) {
	seen := map[string]bool{}
	add := func(r rule, request traffic.Request) {
		for _, request.TLS = range slices.Compact([]bool{false, r.tls}) {
			if key := fmt.Sprint(request); !seen[key] {
				seen[key], requests = true, append(requests, request)
			}
		}
	}
	hosts := []string{unlistedHost}
	for _, r := range rules {
		host, _ := hostsFor(r.host)
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	for _, r := range append(slices.Clone(rules), rule{}) {
		host, nearHosts := hostsFor(r.host)
		meant, nearPaths := pathsFor(r.Path.Value)
		add(r, r.request(host, meant))
		for _, near := range nearPaths {
			add(r, traffic.Request{Host: host, Path: escaped(near)})
		}
		// A rule for many hosts competes with the rules of each.
		covered := slices.DeleteFunc(slices.Clone(hosts), func(h string) bool { return !covers(r.host, h) })
		for _, other := range slices.Concat(nearHosts, covered) {
			add(rule{}, traffic.Request{Host: other, Path: escaped(meant)})
		}
		if len(requests) > MaxRequests {
			break
		}
	}
	return requests
}

func escaped(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// request has the method, headers and query that a rule asks for.
func (r rule) request(host, path string) traffic.Request {
	request, query := traffic.Request{Method: r.Method, Host: host, Path: escaped(path)}, url.Values{}
	for _, header := range r.Headers {
		if request.Header == nil {
			request.Header = http.Header{}
		}
		request.Header.Set(header.Name, header.Value)
	}
	for _, parameter := range r.QueryParams {
		query.Set(parameter.Name, parameter.Value)
	}
	if len(query) > 0 {
		request.Path += "?" + query.Encode()
	}
	return request
}
