package egress

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/protocol/sweep"
	"github.com/haruspex/haruspex/internal/report/flows"
)

// The limits on one run. All the pods are on one node, which takes 110.
const maxPods, maxAttempts = 90, 200_000

// plan is the copy of the world that a worker makes, and the attempts that it makes there.
type plan struct {
	Namespaces []labels.Set
	Pods       []plannedPod
	Policies   []plannedPolicy
	// Area has the addresses of the stand-ins.
	Area     netip.Prefix
	Stations []station
	Attempts []plannedAttempt
	// UsesDefaultPolicy is set if the copy has agent-sandbox's default policy.
	UsesDefaultPolicy bool
}

// plannedPod and plannedPolicy have an index of a namespace.
type plannedPod struct {
	Namespace int
	Labels    labels.Set
	Ports     []corev1.ContainerPort
}

type plannedPolicy struct {
	Namespace int
	Object    *unstructured.Unstructured
}

// station is a stand-in's address or, if it has none, the index of a pod.
type station struct {
	Pod     int
	StandIn netip.Addr
}

type plannedAttempt struct {
	sweep.Attempt
	// Allowed is what the rules say. It tells the worker when the policies have come into force.
	Allowed bool
}

// sample is an attempt, and the ports that it stands for because no rule tells them apart.
type sample struct {
	attempt int
	ports   flows.Ports
}

// renamedKey is the key under which a namespace's label is set and selected. The run's namespaces cannot have the
// user's names, and a label such as pod-security.kubernetes.io/enforce must not act on them.
func renamedKey(key string) string {
	return fmt.Sprintf("haruspex.dev/label-%.8x", sha256.Sum256([]byte(key)))
}

func renamedLabels(set labels.Set) labels.Set {
	renamed := labels.Set{}
	for key, value := range set {
		renamed[renamedKey(key)] = value
	}
	return renamed
}

// planner gives endpoints the same pod if they differ in nothing that a policy looks at.
type planner struct {
	*plan
	podLabels, namespaceLabels selectedLabels
	namedPorts                 []corev1.ContainerPort

	namespaces map[*namespace]int
	stations   map[string]int
	keys       map[*endpoint]string
	attempts   map[sweep.Attempt]int
}

func (e *experiment) makePlan() error {
	e.plan = plan{Area: e.addresses.area, UsesDefaultPolicy: e.usesDefaultPolicy}
	p := &planner{
		plan: &e.plan, podLabels: e.selectedPodLabels(), namespaceLabels: selectedLabels{}, namedPorts: e.madeUpPorts(),
		namespaces: map[*namespace]int{}, stations: map[string]int{}, keys: map[*endpoint]string{},
		attempts: map[sweep.Attempt]int{},
	}
	for _, s := range e.selectors() {
		p.namespaceLabels.add(s.namespaces)
	}
	for _, f := range e.flows {
		p.addFlow(f)
		if len(p.Pods) > maxPods || len(p.Attempts) > maxAttempts {
			return fmt.Errorf("the matrix needs more than the limit of %d test pods or %d attempts; "+
				"check fewer namespaces at a time, or one workload with --as", maxPods, maxAttempts)
		}
	}
	for _, policy := range e.policies {
		copied, err := policy.copyFor(e.addresses)
		if err != nil {
			return fmt.Errorf("%s: %w", policy.Name, err)
		}
		for _, n := range e.namespaces {
			if index, hasPods := p.namespaces[n]; hasPods && (policy.namespace == n.title || policy.namespace == "") {
				p.Policies = append(p.Policies, plannedPolicy{index, copied})
			}
		}
	}
	return nil
}

func (p *planner) addFlow(f *flow) {
	from, to := p.station(f.from, ""), p.station(f.to, "")
	if from == to {
		to = p.station(f.to, "second ")
	}
	for _, ports := range f.portClasses() {
		first := ports.Spans()[0]
		attempt := sweep.Attempt{From: from, To: to, Protocol: string(first.Protocol), Port: first.First}
		if _, isPlanned := p.attempts[attempt]; !isPlanned {
			p.attempts[attempt] = len(p.Attempts)
			p.Attempts = append(p.Attempts, plannedAttempt{attempt, f.allowed.Covers(ports)})
		}
		f.samples = append(f.samples, sample{p.attempts[attempt], ports})
	}
}

// portClasses divides all ports by every rule of the two ends, whether or not the model says that it applies.
// The ports that are served, both ends of a range and the ports beside them are classes of their own.
func (f *flow) portClasses() []flows.Ports {
	cuts := slices.Clone(f.asked)
	for _, s := range f.sides {
		for _, p := range s.end.policies {
			for _, r := range p.rules {
				if r.direction == s.direction {
					cuts = append(cuts, r.portsAt(f.to)...)
				}
			}
		}
	}
	var classes []flows.Ports
	for _, protocol := range flows.Protocols {
		classes = append(classes, flows.Every(protocol))
	}
	for _, cut := range slices.Concat(cuts, edgesOf(cuts), singles(f.to.served)) {
		for i, class := range classes {
			if inside := class.Among(cut); !inside.IsZero() && !inside.Equal(class) {
				classes[i] = class.Minus(cut)
				classes = append(classes, inside)
			}
		}
	}
	return classes
}

func edgesOf(sets []flows.Ports) (edges []flows.Ports) {
	for _, set := range sets {
		for _, s := range set.Spans() {
			if s.First == s.Last || s.First == 1 && s.Last == flows.MaxPort {
				continue
			}
			for _, port := range []int{max(s.First-1, 1), s.Last, min(s.Last+1, flows.MaxPort)} {
				edges = append(edges, flows.One(s.Protocol, port))
			}
		}
	}
	return edges
}

func singles(set flows.Ports) (ports []flows.Ports) {
	for _, s := range set.Spans() {
		for port := s.First; port <= s.Last; port++ {
			ports = append(ports, flows.One(s.Protocol, port))
		}
	}
	return ports
}

// station returns the index of an endpoint's. Another prefix gives another pod that is like it.
func (p *planner) station(e *endpoint, prefix string) int {
	if p.keys[e] == "" {
		p.keys[e] = e.name
		if e.pods != nil {
			p.keys[e] = fmt.Sprintf("%s; %s; %v",
				p.namespaceLabels.of(e.pods.namespace.labels), p.podLabels.of(e.pods.labels), p.namedPortsOf(e))
		}
	}
	key := prefix + p.keys[e]
	if _, exists := p.stations[key]; exists {
		return p.stations[key]
	}
	p.stations[key] = len(p.Stations)
	if e.pods == nil {
		p.Stations = append(p.Stations, station{StandIn: e.addresses.standIn})
		return p.stations[key]
	}
	n := e.pods.namespace
	if _, exists := p.namespaces[n]; !exists {
		p.namespaces[n], p.Namespaces = len(p.Namespaces), append(p.Namespaces, renamedLabels(n.labels))
	}
	p.Stations = append(p.Stations, station{Pod: len(p.Pods)})
	p.Pods = append(p.Pods, plannedPod{p.namespaces[n], p.labelsOf(e), p.namedPortsOf(e)})
	return p.stations[key]
}

// labelsOf renames the label of the ServiceAccount, since Cilium would set that from the test pod's own.
func (p *planner) labelsOf(e *endpoint) labels.Set {
	set := maps.Clone(e.pods.labels)
	if account, has := set[serviceAccountLabel]; has {
		delete(set, serviceAccountLabel)
		if !slices.Contains(p.podLabels[serviceAccountLabel], account) { // it may be too long for a label
			account = anyValue
		}
		set[renamedKey(serviceAccountLabel)] = account
	}
	return set
}

// namedPortsOf returns the endpoint's ports that a rule names.
func (p *planner) namedPortsOf(e *endpoint) (ports []corev1.ContainerPort) {
	for _, named := range p.namedPorts {
		if own := e.portsCalled(named.Name); len(own) > 0 {
			ports = append(ports, own[0])
		}
	}
	return ports
}

func (e *endpoint) portsCalled(name string) []corev1.ContainerPort {
	if e.pods == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.pods.ports), func(p corev1.ContainerPort) bool { return p.Name != name })
}
