package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/reports"
)

// Backend is a port of a Service, and how it is spoken to. It is fit to be evidence.
type Backend struct {
	// Name is such as "shop/web port 80".
	Name string `json:"name"`
	// Protocol is traffic.HTTPS, traffic.H2C, or "" for plain HTTP.
	Protocol string `json:"protocol,omitempty"`
}

// service is one that is in the files.
type service struct {
	corev1.ServiceSpec
	object manifest.Object
}

// servicePort is a backend as a rule names it: by the number of its port, or else by the name.
type servicePort struct {
	service, name string
	number        int32
}

func checkServiceName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("the backend %q is not the name of a Service", name)
	}
	return nil
}

func (p *Plan) declared(port servicePort) (declared corev1.ServicePort, found bool) {
	return p.services[port.service].find(port)
}

func (s service) find(port servicePort) (declared corev1.ServicePort, found bool) {
	for _, own := range s.Ports {
		if own.Port == port.number || port.number == 0 && own.Name == port.name {
			return own, true
		}
	}
	return corev1.ServicePort{Name: port.name, Port: port.number}, false
}

// PortNumber looks up a named port of a Service, given as "namespace/name". It is 0 if the files lack it.
func (p *Plan) PortNumber(service, name string) int32 {
	declared, _ := p.declared(servicePort{service: service, name: name})
	return declared.Port
}

// A controller reads some annotations from the Service.
var forAController = regexp.MustCompile(`ingress|konghq|projectcontour|haproxy|backend-config|app-protocols`)

// backendAt names a port so that both sides agree, whether they give its number or its name.
func (p *Plan) backendAt(owner reports.Object, port servicePort) Backend {
	declared, found := p.declared(port)
	if given, isGiven := p.services[port.service]; isGiven {
		p.noteAnnotations(given.object, func(key, _ string) bool { return !forAController.MatchString(key) })
		if !found && given.Type != corev1.ServiceTypeExternalName {
			p.gap(StandIn, owner, "service="+port.service, "the Service lacks the port that a rule names")
		}
	}
	if p.unknownPorts[port.service] {
		return Backend{Name: port.service}
	}
	return Backend{Name: fmt.Sprint(port.service, " port ", declared.Port)}
}

// resolvePorts must be called before backendAt is.
func (p *Plan) resolvePorts() {
	for _, in := range p.ingresses {
		for _, path := range append([]ingressPath{{port: in.fallback}}, in.paths...) {
			if path.port == nil {
				continue
			}
			if p.Controller == Nginx {
				*path.port = p.byTargetPort(*path.port)
			}
			p.noteNamedPort(in.object, *path.port)
		}
	}
}

// byTargetPort follows ingress-nginx, which takes the first port with this number, name or targetPort.
func (p *Plan) byTargetPort(port servicePort) servicePort {
	wanted := cmp.Or(port.name, fmt.Sprint(port.number))
	for _, own := range p.services[port.service].Ports {
		if fmt.Sprint(own.Port) == wanted || own.Name == wanted {
			break
		}
		if own.TargetPort.String() == wanted {
			return servicePort{service: port.service, number: own.Port}
		}
	}
	return port
}

func (p *Plan) noteNamedPort(owner reports.Object, port servicePort) {
	if _, found := p.declared(port); port.number == 0 && !found {
		p.unknownPorts[port.service] = true
		p.gap(StandIn, owner, "service="+port.service,
			"a rule names a port of this Service, and no Service in the files gives its number")
	}
}

// protocolOf goes by the Service's appProtocol. Without one, Traefik guesses from the port.
func protocolOf(declared corev1.ServicePort, onTraefik bool) (protocol string, isStandard bool) {
	if declared.AppProtocol == nil {
		if onTraefik && (declared.Port == 443 || strings.HasPrefix(declared.Name, "https")) {
			return traffic.HTTPS, true
		}
		return "", true
	}
	switch name := strings.ToLower(*declared.AppProtocol); name {
	case "http", "kubernetes.io/ws":
		return "", true
	case "kubernetes.io/h2c", "h2c", "http2", "grpc":
		return traffic.H2C, name == "kubernetes.io/h2c"
	case "kubernetes.io/wss", "https":
		return traffic.HTTPS, name == "kubernetes.io/wss"
	default:
		return "", false
	}
}

func (p *Plan) addBackendTLS(object manifest.Object) error {
	policy, _, err := specOf[struct {
		TargetRefs []Reference `json:"targetRefs"`
	}](object)
	for _, target := range policy.Spec.TargetRefs {
		p.backendTLS = append(p.backendTLS,
			servicePort{service: policy.Namespace + "/" + target.Name, name: target.SectionName})
	}
	return err
}

// gatewayBackend is backendAt for the translation. It is zero for a port that is known not to exist.
func (p *Plan) gatewayBackend(owner reports.Object, port servicePort, onTraefik bool) Backend {
	given, isGiven := p.newServices[port.service]
	declared, found := given.find(port)
	isInDoubt := slices.ContainsFunc(p.Gaps, func(g Gap) bool { return g.Excuse == "service="+port.service })
	if isGiven && !found && !isInDoubt && given.Type != corev1.ServiceTypeExternalName {
		return Backend{}
	}
	backend, isStandard := p.backendAt(owner, port), true
	if slices.ContainsFunc(p.backendTLS, func(target servicePort) bool {
		return target.service == port.service && (target.name == "" || declared.Name == "" || target.name == declared.Name)
	}) {
		backend.Protocol = traffic.HTTPS
	} else {
		backend.Protocol, isStandard = protocolOf(declared, onTraefik)
	}
	if !isStandard {
		p.gap(StandIn, owner, "service="+port.service, "the Gateway API does not define this Service's appProtocol")
	}
	if p.services[port.service].Type == corev1.ServiceTypeExternalName {
		p.gap(StandIn, owner, "service="+port.service, "a gateway need not support a Service of type ExternalName")
	}
	if p.Ports[port.service] == nil {
		p.Ports[port.service] = map[int32]Backend{}
	}
	p.Ports[port.service][port.number] = backend
	return backend
}
