package resilience

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/reports"
)

// plan is all that the worker is told.
type plan struct {
	scenario
	OnUsersCluster bool
	// Selector and TargetPort are where the Service sends the load.
	Selector    labels.Set
	TargetPort  intstr.IntOrString
	ServicePort int32
	// Places are the user's objects, with their files and lines.
	Places []reports.Object
	Gaps   []gap
	// Autoscalers has the name of a HorizontalPodAutoscaler in the input, by the workload that it scales.
	Autoscalers map[string]string
	// HasOurMemoryLimit is set if a container of the workload had none of its own.
	HasOurMemoryLimit bool
}

// object names one of the user's objects, with its place if it came from a file.
func (p plan) object(kind, name string) reports.Object {
	title := kind + " " + p.Namespace + "/" + name
	if i := slices.IndexFunc(p.Places, func(o reports.Object) bool { return o.Name == title }); i >= 0 {
		return p.Places[i]
	}
	return reports.Object{Name: title}
}

func (p plan) service() reports.Object { return p.object("Service", p.ServiceName) }

const mayMissVictim = ", so the load may never reach the pod that is struck"

// readService checks that load on the Service would show what happens to its pods, and chooses the port.
func (p *plan) readService(service *corev1.Service) error {
	spec, title := service.Spec, p.service().Name
	switch {
	case len(spec.Selector) == 0 || spec.Type == corev1.ServiceTypeExternalName:
		return fmt.Errorf("%s selects no pods", title)
	case spec.ClusterIP == corev1.ClusterIPNone:
		return fmt.Errorf("%s is headless, so each client chooses its own pod; name a Service with a cluster IP", title)
	case labels.SelectorFromSet(spec.Selector).Matches(p.ClientLabels):
		return fmt.Errorf("--client-label would make the load's pod an endpoint of %s", title)
	}
	if why := p.unevenRouting(service); why != "" {
		p.addGap(p.service(), excuseRouting, why+mayMissVictim)
	}
	p.Selector = spec.Selector
	return p.choosePort(spec.Ports)
}

func (p *plan) unevenRouting(service *corev1.Service) string {
	spec := service.Spec
	topologyMode := service.Annotations[corev1.AnnotationTopologyMode] +
		service.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	prefersNearby := spec.TrafficDistribution != nil || strings.Contains(strings.ToLower(topologyMode), "auto")
	switch {
	case spec.SessionAffinity == corev1.ServiceAffinityClientIP:
		return "it has sessionAffinity: ClientIP"
	case spec.InternalTrafficPolicy != nil && *spec.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal:
		return "it has internalTrafficPolicy: Local"
	case prefersNearby && p.OnUsersCluster: // on ours, the load comes from a node with no zone and none of the pods
		return "it prefers nearby pods"
	default:
		return ""
	}
}

func (p *plan) choosePort(ports []corev1.ServicePort) error {
	var matching []corev1.ServicePort
	var all []string
	for _, port := range ports {
		if port.Protocol != "" && port.Protocol != corev1.ProtocolTCP {
			continue
		}
		number := strconv.Itoa(int(port.Port))
		all = append(all, strings.TrimSpace(number+" "+port.Name))
		if p.Port == "" || p.Port == port.Name || p.Port == number {
			matching = append(matching, port)
		}
	}
	if len(all) == 0 {
		return fmt.Errorf("%s has no TCP port", p.service().Name)
	}
	if len(matching) != 1 {
		return fmt.Errorf("--port must name one TCP port of %s, which has: %s", p.service().Name, strings.Join(all, ", "))
	}
	p.ServicePort, p.TargetPort = matching[0].Port, matching[0].TargetPort
	if p.TargetPort.IntVal == 0 && p.TargetPort.StrVal == "" {
		p.TargetPort = intstr.FromInt32(p.ServicePort)
	}
	return nil
}

// aimAt uses the cluster IP, so that no failure of DNS is taken for the service's.
func (p *plan) aimAt(service *corev1.Service) {
	p.Load.Address = net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(p.ServicePort)))
}

// chooseWorkload takes those whose pods the Service selects.
func (p *plan) chooseWorkload(behind []disrupt.Workload) error {
	title, named := p.service().Name, p.Workload != disrupt.Workload{}
	switch {
	case named && !slices.Contains(behind, p.Workload):
		return fmt.Errorf("--workload: %s selects no pod of %s", title, p.Workload)
	case named:
	case len(behind) == 0:
		return fmt.Errorf("%s selects no pod of a Deployment or a StatefulSet", title)
	case len(behind) > 1:
		return fmt.Errorf("%s selects the pods of %s and of %s; name one with --workload", title, behind[0], behind[1])
	default:
		p.Workload = behind[0]
	}
	if slices.Contains(p.workloads()[1:], p.Workload) {
		return fmt.Errorf("--under: %s is the service itself, and not a dependency", p.Workload)
	}
	return nil
}
