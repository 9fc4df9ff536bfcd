package plan

import "strings"

// A pattern is a host, a wildcard such as "*.example.com", or "" for any host.

// UnlistedHost is in no rule.
const UnlistedHost = "unlisted.haruspex.invalid"

func orAnyHost(hosts []string) []string {
	if len(hosts) == 0 {
		return []string{""}
	}
	return hosts
}

// wildcardOver returns the wildcard that covers a host in an Ingress, where it stands for one label.
func wildcardOver(host string) string {
	_, domain, _ := strings.Cut(host, ".")
	return "*." + domain
}

func ingressCovers(pattern, host string) bool {
	return pattern == "" || pattern == host || pattern == wildcardOver(host)
}

// gatewayCovers lets a wildcard stand for any number of labels.
func gatewayCovers(pattern, host string) bool {
	return pattern == "" || pattern == host || strings.HasPrefix(pattern, "*.") && strings.HasSuffix(host, pattern[1:])
}

// specificity ranks the patterns that cover one host.
func specificity(pattern string) int {
	const longerThanAnyHost = 256
	if pattern == "" || strings.HasPrefix(pattern, "*.") {
		return len(pattern)
	}
	return longerThanAnyHost
}

// hostsFor returns a host that a pattern is meant for, and those that nearly match it.
func hostsFor(pattern string) (meant string, near []string) {
	if domain, wildcard := strings.CutPrefix(pattern, "*."); wildcard {
		return "any." + domain, []string{domain, "two.labels." + domain}
	}
	if pattern == "" {
		return UnlistedHost, nil
	}
	return pattern, []string{"sub." + pattern, strings.ToUpper(pattern)}
}
