package plan

import (
	"cmp"
	"errors"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// UnknownCertificate stands for one that is not in the objects, such as a controller's default.
const UnknownCertificate = "(not known)"

type ingress struct {
	source manifest.Object
	object reports.Object
	owner  int
	class  string
	spec   networkingv1.IngressSpec
	paths  []ingressPath
	// fallback is the defaultBackend, or nil.
	fallback *servicePort
	doubts   doubts
}

type ingressPath struct {
	host, path string
	pathType   networkingv1.PathType
	// port is nil if the backend is no Service.
	port *servicePort
}

// Location is one thing that the Ingress side does with the requests that match it.
type Location struct {
	// Host is a pattern, and Path may match anywhere in the path.
	Host string
	Path *regexp.Regexp
	Action

	owner int
	// title is such as "shop.example.com/api". It is empty for what the controller adds by itself.
	title string
	// samples are paths that it is meant for.
	samples []string
	// tie is the same for locations whose order the objects do not decide.
	tie string
	// strictPriority is the one that Traefik gives it with strictPrefixMatching.
	strictPriority int
	doubts         doubts
	reached        bool
}

// Action is what a Location does.
type Action struct {
	// Backend is zero if the answer is 404.
	Backend Backend
	Canary  *Canary
	// Annotations ask ingress-nginx for the rest. The keys lack their prefix.
	Annotations     map[string]string
	ResponseHeaders map[string]string
	// ToHTTPS redirects plain HTTP.
	ToHTTPS bool

	// redirect is the status with which every request is redirected, or 0.
	redirect   int
	keepsSlash bool
}

func (p *Plan) addIngress(object manifest.Object) error {
	if object.GetAPIVersion() != "networking.k8s.io/v1" {
		return errors.New("its apiVersion must be networking.k8s.io/v1")
	}
	named, _, err := specOf[networkingv1.IngressSpec](object)
	if err != nil {
		return err
	}
	in := &ingress{source: object, owner: p.addOwner(object), spec: named.Spec}
	in.object, in.class = p.Owners[in.owner], object.GetAnnotations()["kubernetes.io/ingress.class"]
	if in.spec.IngressClassName != nil {
		in.class = *in.spec.IngressClassName
	}
	portOf := func(backend networkingv1.IngressBackend) *servicePort {
		service := backend.Service
		if service == nil {
			gap := p.gap(Always, in.object, "backend=resource", "a backend is not a Service")
			in.doubts = in.doubts.and(mayChange(gap, InBackend))
			return nil
		}
		if err == nil {
			err = checkServiceName(service.Name)
		}
		return &servicePort{named.Namespace + "/" + service.Name, service.Port.Name, service.Port.Number}
	}
	if in.spec.DefaultBackend != nil {
		in.fallback = portOf(*in.spec.DefaultBackend)
	}
	for _, rule := range in.spec.Rules {
		for _, path := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			pathType := *cmp.Or(path.PathType, new(networkingv1.PathTypeImplementationSpecific))
			in.paths = append(in.paths, ingressPath{rule.Host, cmp.Or(path.Path, "/"), pathType, portOf(path.Backend)})
		}
	}
	p.ingresses = append(p.ingresses, in)
	return err
}

func (in *ingress) hosts() (hosts []string) {
	for _, rule := range in.spec.Rules {
		if !slices.Contains(hosts, rule.Host) {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

// location returns one for a path, with no action yet.
func (in *ingress) location(path ingressPath, pattern string) *Location {
	return &Location{
		Host: path.host, Path: regexp.MustCompile(pattern), samples: []string{path.path},
		owner: in.owner, title: path.host + path.path, doubts: in.doubts, tie: path.host + " " + pattern,
	}
}

func exactPattern(path string) string { return "^" + regexp.QuoteMeta(path) + "$" }

// prefixPattern matches whole elements of a path.
func prefixPattern(path string) string {
	return "^" + regexp.QuoteMeta(strings.TrimRight(path, "/")) + "(?:/|$)"
}

// compiles makes a gap of an expression that Go cannot read, such as one that looks ahead. path is its rule's.
func (p *Plan) compiles(owner reports.Object, pattern, path string, hosts ...string) bool {
	if _, err := regexp.Compile(pattern); err != nil {
		gap := p.gap(Always, owner, "match=not-RE2", "a regular expression is not in RE2's syntax")
		p.addDoubt(mayChange(gap, anything...).on(hosts, literalStart(path)))
		return false
	}
	return true
}

func (p *Plan) locate() {
	if p.Controller == Nginx {
		p.locateAsNginx()
	} else {
		p.locateByTheAPI()
	}
}

// secretFor returns the Secret that an Ingress gives a host. An entry with no hosts is for all.
func (in *ingress) secretFor(host string) (secret string, isListed bool) {
	for _, wanted := range []string{host, wildcardOver(host), ""} {
		for _, entry := range in.spec.TLS {
			if !slices.Contains(orAnyHost(entry.Hosts), wanted) {
				continue
			}
			if entry.SecretName == "" {
				return UnknownCertificate, true
			}
			return in.source.GetNamespace() + "/" + entry.SecretName, true
		}
	}
	return UnknownCertificate, false
}

// setCertificate gives a host its certificate, unless it has one.
func (p *Plan) setCertificate(in *ingress, host, secret string) {
	earlier := p.certificates[host]
	switch {
	case earlier == "" && secret == UnknownCertificate:
		p.gap(StandIn, in.object, "default=certificate",
			"a host is served over HTTPS, and the Ingress names no Secret for it")
	case earlier != "" && earlier != secret:
		p.gap(StandIn, in.object, tieOn(host), "Ingresses give this host different certificates")
		secret = UnknownCertificate
	}
	p.certificates[host] = secret
}

func (p *Plan) ingressCertificate(host string) string {
	return cmp.Or(p.certificates[host], p.certificates[wildcardOver(host)], p.certificates[""])
}

func tieOn(host string) string { return "tie=" + cmp.Or(host, "any-host") }

// routeOnIngress returns the location that serves a request, or nil. It adds a gap if another one might.
func (p *Plan) routeOnIngress(r incoming) (winner *Location, open doubts) {
	for _, location := range p.Locations {
		if !ingressCovers(location.Host, r.host) || !location.Path.MatchString(r.path) {
			continue
		}
		if winner == nil {
			winner = location
			continue
		}
		isTie := location.tie != "" && location.tie == winner.tie
		if !isTie && (location.strictPriority == 0 || location.strictPriority <= winner.strictPriority) {
			continue
		}
		location.reached = true
		if reflect.DeepEqual(location.Action, winner.Action) {
			continue
		}
		excuse, why := strictPrefixMatching, "with strictPrefixMatching, Traefik prefers another rule"
		if isTie {
			excuse, why = tieOn(winner.Host), "two rules match the same requests, and the files do not say which one wins"
		}
		open = open.and(mayChange(p.gap(StandIn, p.Owners[winner.owner], excuse, why), anything...))
	}
	return winner, open
}

// expectedFor returns the answer that a location is meant to give. It may be nil.
func (l *Location) expectedFor(r incoming) Expected {
	switch {
	case l == nil:
		return Expected{Status: http.StatusNotFound}
	case l.redirect != 0:
		return Expected{Status: l.redirect}
	case l.sendsToHTTPS(r):
		return Expected{Status: http.StatusPermanentRedirect}
	case l.Backend.Name == "":
		return Expected{Status: http.StatusNotFound}
	case l.Canary != nil:
		return sharing(l.Canary.weights(l.Backend, r))
	default:
		return sharing(map[Backend]int{l.Backend: 1})
	}
}

func (l *Location) sendsToHTTPS(r incoming) bool { return l.ToHTTPS && !r.tls }
