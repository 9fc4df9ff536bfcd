package plan

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// This file follows how ingress-nginx v1.15 writes its servers and locations, and how nginx chooses among them.

// nginxIngress is an Ingress with the annotations that are compared.
type nginxIngress struct {
	*ingress
	nginxAnnotations
}

// nginxPath is a path of one of a host's Ingresses.
type nginxPath struct {
	nginxIngress
	ingressPath
	// isDefault marks the location "/" that every host gets.
	isDefault bool
}

// The precedence of locations on one host.
const (
	tierPath = iota
	tierSlashRedirect
	tierExact
	tierAppRoot
)

func (p *Plan) locateAsNginx() {
	var primaries, canaries []nginxIngress
	for _, in := range p.ingresses {
		if own := p.readNginxAnnotations(in); own.isSet("canary") {
			canaries = append(canaries, own)
		} else {
			primaries = append(primaries, own)
		}
	}
	slices.SortStableFunc(primaries, func(a, b nginxIngress) int {
		return a.source.GetCreationTimestamp().Compare(b.source.GetCreationTimestamp().Time)
	})
	hosts, servers := p.nginxServers(primaries)
	canaryOf := p.pairCanaries(canaries, servers)

	var all []ranked
	for _, host := range hosts {
		all = append(all, p.nginxLocations(host, servers[host], canaryOf)...)
	}
	p.addInOrder(all)
	for _, in := range primaries {
		for _, host := range in.hosts() {
			if in.isSet("force-ssl-redirect") && p.ingressCertificate(host) == "" {
				p.setCertificate(in.ingress, host, UnknownCertificate)
			}
		}
	}
}

// nginxServers returns each host's paths, and gives the hosts their certificates.
func (p *Plan) nginxServers(ingresses []nginxIngress) (hosts []string, servers map[string][]nginxPath) {
	servers = map[string][]nginxPath{}
	for _, in := range ingresses {
		for _, path := range in.paths {
			if path.port != nil {
				servers[path.host] = append(servers[path.host], nginxPath{nginxIngress: in, ingressPath: path})
			}
		}
		for _, host := range in.defaultHosts() {
			if !slices.Contains(hosts, host) {
				hosts = append(hosts, host)
			}
			// The catch-all server takes its default only from an Ingress with no rules.
			if host != "" || len(in.spec.Rules) == 0 {
				root := ingressPath{host, "/", networkingv1.PathTypePrefix, in.fallback}
				servers[host] = append(servers[host], nginxPath{in, root, true})
			}
			if secret, _ := in.secretFor(host); host != "" && len(in.spec.TLS) > 0 {
				p.setCertificate(in.ingress, host, secret)
			}
		}
	}
	for _, in := range ingresses {
		for _, host := range in.hosts() {
			for _, alias := range in.aliases() {
				if !slices.Contains(hosts, alias) {
					hosts, servers[alias] = append(hosts, alias), servers[host]
					if secret, isListed := in.secretFor(alias); isListed {
						p.setCertificate(in.ingress, alias, secret)
					}
				}
			}
		}
	}
	return hosts, servers
}

func (in nginxIngress) defaultHosts() []string { return orAnyHost(in.hosts()) }

// nginxLocations has a location for every request to the host, so that none falls through to another host.
func (p *Plan) nginxLocations(host string, paths []nginxPath, canaryOf map[servicePort]*Canary) (all []ranked) {
	if slices.ContainsFunc(paths, func(path nginxPath) bool { return !path.isDefault && path.isPrefix("/") }) {
		paths = slices.DeleteFunc(slices.Clone(paths), func(path nginxPath) bool { return path.isDefault })
	}
	// One Ingress makes every path of the host a regular expression, Exact ones too.
	asRegex := slices.ContainsFunc(paths, func(path nginxPath) bool { return path.needsRegex(path.path) })
	if asRegex {
		paths = slices.Clone(paths)
		slices.SortStableFunc(paths, func(a, b nginxPath) int { return strings.Compare(b.path, a.path) })
	}
	add := func(location *Location, tier, length int) {
		all = append(all, ranked{location, []int{specificity(host), tier, length}})
	}
	for _, path := range paths {
		path.host = host
		pattern, tier := path.pattern(asRegex)
		if !p.compiles(path.object, pattern, path.path, host) {
			continue
		}
		location := path.location(path.ingressPath, pattern)
		location.Action = p.nginxAction(path, canaryOf)
		if asRegex {
			location.samples = pathSamples(regexp.MustCompile(strings.TrimPrefix(pattern, "(?i)")))
		}
		if path.isDefault {
			location.title = ""
		}
		if !path.source.GetCreationTimestamp().Time.IsZero() { // the oldest wins
			location.tie = ""
		}
		location.doubts = location.doubts.and(p.noteGRPC(path)...)
		add(location, tier, len(path.path))

		if bare := strings.TrimSuffix(path.path, "/"); !asRegex && bare != path.path && bare != "" &&
			!slices.ContainsFunc(paths, func(other nginxPath) bool { return other.path == bare }) {
			// nginx sends /docs to /docs/. In Traefik's provider, ${0} is the whole URL.
			add(path.redirecting(bare, http.StatusMovedPermanently, "permanent-redirect", "${0}/"), tierSlashRedirect, 0)
		}
		if root := path.values["app-root"]; root != "" {
			add(path.redirecting("/", http.StatusFound, "app-root", root), tierAppRoot, 0)
		}
	}
	return all
}

func (path nginxPath) isPrefix(wanted string) bool {
	return path.path == wanted && path.pathType != networkingv1.PathTypeExact
}

// pattern treats ImplementationSpecific as Prefix, as the controller does.
func (path nginxPath) pattern(asRegex bool) (pattern string, tier int) {
	switch {
	case asRegex:
		return "(?i)^" + path.path, tierPath
	case path.pathType == networkingv1.PathTypeExact:
		return exactPattern(path.path), tierExact
	case strings.HasSuffix(path.path, "/"):
		return "^" + regexp.QuoteMeta(path.path), tierPath
	default:
		return prefixPattern(path.path), tierPath
	}
}

// redirecting returns a location that the controller adds by itself.
func (path nginxPath) redirecting(from string, status int, annotation, value string) *Location {
	location := path.location(ingressPath{host: path.host, path: from}, exactPattern(from))
	location.title, location.tie = "", ""
	location.Action = Action{redirect: status, Annotations: map[string]string{annotation: value}}
	return location
}

func (p *Plan) nginxAction(path nginxPath, canaryOf map[servicePort]*Canary) Action {
	action := path.actionAt(path.path, path.port != nil)
	isSecured := path.host != "" && cmp.Or(p.certificates[path.host], p.certificates[wildcardOver(path.host)]) != ""
	if action.redirect != 0 && len(path.headers) > 0 {
		p.gap(Always, path.object, "response=redirect-headers", "the custom-headers of a redirect are not compared")
	}
	// Any other redirect comes first.
	if action.redirect == 0 && !strings.HasPrefix(path.path, "/.well-known/acme-challenge") {
		action.ToHTTPS = path.isSet("force-ssl-redirect") || isSecured && path.values["ssl-redirect"] != "false"
	}
	if path.port != nil {
		action.Backend, action.Canary = p.backendAt(path.object, *path.port), canaryOf[*path.port]
		action.Backend.Protocol = nginxProtocols[strings.ToUpper(path.values["backend-protocol"])]
	}
	for name := range action.ResponseHeaders {
		p.Headers = append(p.Headers, name)
	}
	return action
}

var nginxProtocols = map[string]string{
	"HTTP": "", "HTTPS": traffic.HTTPS, "GRPC": traffic.H2C, "GRPCS": traffic.HTTPS,
}

// noteGRPC is for a gRPC backend, which the translation may carry in a way that the plan cannot see.
func (p *Plan) noteGRPC(path nginxPath) doubts {
	if path.port == nil || !strings.HasPrefix(strings.ToUpper(path.values["backend-protocol"]), "GRPC") {
		return nil
	}
	if p.grpcRoute != "" {
		return doubts{mayChange(p.grpcRoute, anything...)}
	}
	if _, isGiven := p.services[path.port.service]; isGiven {
		return nil
	}
	gap := p.gap(StandIn, path.object, "service="+path.port.service,
		"a gateway takes the protocol from the Service, which is not in the files")
	return doubts{mayChange(gap, InProtocol)}
}
