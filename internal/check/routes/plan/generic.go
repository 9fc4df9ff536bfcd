package plan

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
)

// This file reads Ingresses as the API defines them, and as Traefik's own provider does.

const (
	traefikPrefix   = "traefik.ingress.kubernetes.io/"
	traefikMatcher  = traefikPrefix + "router.pathmatcher"
	traefikPriority = traefikPrefix + "router.priority"

	// strictPrefixMatching is the excuse for a setting of Traefik's that the objects do not show.
	strictPrefixMatching = "default=strict-prefix-matching"
)

// ranked is a location and its precedence. The greater rank wins.
type ranked struct {
	*Location
	rank []int
}

func (p *Plan) addInOrder(all []ranked) {
	slices.SortStableFunc(all, func(a, b ranked) int { return slices.Compare(b.rank, a.rank) })
	for _, one := range all {
		p.Locations = append(p.Locations, one.Location)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (p *Plan) locateByTheAPI() {
	var all []ranked
	add := func(in *ingress, one ranked, port *servicePort) {
		if one.Location == nil {
			return
		}
		if port != nil {
			one.Backend = p.backendAt(in.object, *port)
			declared, _ := p.declared(*port)
			one.Backend.Protocol, _ = protocolOf(declared, p.Controller == Traefik)
		}
		all = append(all, one)
	}
	for _, in := range p.ingresses {
		in.doubts = in.doubts.and(p.noteAnnotations(in.source, p.comparedOnTraefik)...)
		for _, host := range in.hosts() {
			if secret, isListed := in.secretFor(host); isListed {
				p.setCertificate(in, host, secret)
			}
		}
		for _, entry := range in.spec.TLS {
			for _, host := range entry.Hosts {
				secret, _ := in.secretFor(host)
				p.setCertificate(in, host, secret)
			}
		}
		for _, path := range in.paths {
			if p.Controller == Traefik {
				add(in, p.rankAsTraefik(in, path), path.port)
			} else {
				add(in, p.rankByTheAPI(in, path), path.port)
			}
		}
		// Traefik ignores the default backend of an Ingress that has rules.
		if in.fallback != nil && (p.Controller != Traefik || len(in.spec.Rules) == 0) {
			fallback := in.location(ingressPath{path: "/"}, "^/")
			fallback.title = ""
			add(in, ranked{fallback, []int{math.MinInt32}}, in.fallback)
		}
	}
	p.addInOrder(all)
}

// rankByTheAPI prefers the more specific host, then the longer path, then Exact.
func (p *Plan) rankByTheAPI(in *ingress, path ingressPath) ranked {
	if path.pathType == networkingv1.PathTypeExact {
		return ranked{in.location(path, exactPattern(path.path)), []int{specificity(path.host), len(path.path), 1}}
	}
	isOpen := path.pathType != networkingv1.PathTypePrefix
	if isOpen {
		path.path = strings.TrimSuffix(path.path, "*")
	}
	location := in.location(path, prefixPattern(path.path))
	if isOpen && path.path != "/" {
		gap := p.gap(StandIn, in.object, "match=ImplementationSpecific",
			"the controller decides what such a path matches; it was taken for a Prefix")
		isBelow := func(r incoming) bool { return r.path != path.path } // every controller matches the path itself
		location.doubts = location.doubts.and(mayChange(gap, InBackend).where(isBelow))
	}
	return ranked{location, []int{specificity(path.host), len(strings.TrimRight(path.path, "/")), 0}}
}

func (p *Plan) comparedOnTraefik(key, value string) bool {
	_, notANumber := strconv.Atoi(value)
	isMatcher := value == "Path" || value == "PathPrefix" || value == "PathRegexp"
	return p.Controller == Traefik && (key == traefikPriority && notANumber == nil || key == traefikMatcher && isMatcher)
}

// rankAsTraefik prefers the greater priority, which by default is the length of the router's rule.
func (p *Plan) rankAsTraefik(in *ingress, path ingressPath) ranked {
	annotations := in.source.GetAnnotations()
	matcher, pattern := "PathPrefix", prefixPattern(path.path)
	if path.pathType == networkingv1.PathTypeExact {
		matcher = "Path"
	} else if path.pathType != networkingv1.PathTypePrefix {
		matcher = cmp.Or(annotations[traefikMatcher], matcher)
	}
	rule := fmt.Sprintf("%s(%q)", matcher, path.path)
	strictRule := rule
	switch bare := strings.TrimSuffix(path.path, "/"); {
	case matcher == "Path":
		pattern = exactPattern(path.path)
	case matcher == "PathRegexp":
		pattern = path.path
	case bare != "":
		strictRule = fmt.Sprintf("(Path(%q) || PathPrefix(%q))", bare, bare+"/")
		p.gap(StandIn, in.object, strictPrefixMatching,
			"without strictPrefixMatching, Traefik takes /api for a prefix of /apiary; that setting was assumed")
	}
	if !p.compiles(in.object, pattern, path.path, path.host) {
		return ranked{}
	}
	var hostRule string
	if path.host != "" {
		hostRule = fmt.Sprintf("Host(%q) && ", path.host)
	}
	given, _ := strconv.Atoi(annotations[traefikPriority])
	priority, location := cmp.Or(given, len(hostRule+rule)), in.location(path, pattern)
	location.tie, location.strictPriority = strconv.Itoa(priority), cmp.Or(given, len(hostRule+strictRule))
	if matcher == "PathRegexp" {
		location.samples = pathSamples(regexp.MustCompile(pattern))
	}
	return ranked{location, []int{priority}}
}
