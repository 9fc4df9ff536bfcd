package egress

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The limits on one matrix. Every test server is a pod, and is tried on every port by TCP and UDP.
const maxServers, maxPaths = 40, 800

// firstSparePort is where the search starts for numbers that no rule names.
const firstSparePort = 20000

// namespace is a namespace as the user's selectors see it.
type namespace struct {
	Title  string     `json:"title"`
	Labels labels.Set `json:"labels"`
}

func namedNamespace(name string, known labels.Set) namespace {
	return namespace{name, labels.Merge(known, labels.Set{corev1.LabelMetadataName: name})}
}

var otherNamespace = namespace{"another namespace", labels.Set{corev1.LabelMetadataName: "haruspex-elsewhere"}}

// testServer is a pod with a destination's labels.
type testServer struct {
	namespace namespace
	// inHome is set if it shares the workload's namespace.
	inHome bool
	labels labels.Set
}

func (s testServer) String() string {
	return cmp.Or(s.labels.String(), "no labels") + " in " + s.namespace.Title
}

// port is one that every test server listens on. A name is declared for one protocol.
type port struct {
	number   int32
	name     string
	namedFor corev1.Protocol
}

func (p port) String() string { return cmp.Or(p.name, fmt.Sprint(p.number)) }

// matrix is what the probe tries: every port of every test server.
type matrix struct {
	servers []testServer
	ports   []port
}

// designMatrix has, for each peer of each rule, a test server that the peer selects and others that just miss it.
func (p plan) designMatrix(set ruleSet) (matrix, error) {
	var m matrix
	add := func(n namespace, podLabels labels.Set) {
		s := testServer{n, n.Title == p.Home.Title, podLabels}
		if !slices.ContainsFunc(m.servers, func(o testServer) bool { return o.String() == s.String() }) {
			m.servers = append(m.servers, s)
		}
	}
	for _, r := range set.rules {
		for _, peer := range r.To {
			if peer.IPBlock != nil {
				continue
			}
			selected, podLabels := p.namespaceFor(peer.NamespaceSelector), satisfying(peer.PodSelector)
			add(selected, podLabels)
			add(selected, nil)
			add(p.Home, podLabels)
			add(otherNamespace, podLabels)
			for _, other := range variations(peer.PodSelector, podLabels) {
				add(selected, other)
			}
			for _, other := range variations(peer.NamespaceSelector, satisfying(peer.NamespaceSelector)) {
				add(p.namespaceFor(&metav1.LabelSelector{MatchLabels: other}), podLabels)
			}
			if len(m.servers) > maxServers {
				return m, fmt.Errorf("the rules need more than the limit of %d test servers; check fewer policies at a time",
					maxServers)
			}
		}
	}
	add(p.Home, nil)
	add(otherNamespace, nil)
	m.ports = portsOf(set)
	if 2*len(m.servers)*len(m.ports) > maxPaths {
		return m, fmt.Errorf("the rules need more than the limit of %d paths; check fewer policies at a time", maxPaths)
	}
	return m, nil
}

// namespaceFor prefers a namespace of the user's to one that is made up.
func (p plan) namespaceFor(selector *metav1.LabelSelector) namespace {
	if selector == nil {
		return p.Home
	}
	wanted, known := satisfying(selector), append(slices.Clone(p.Namespaces), p.Home)
	if len(wanted) == 0 {
		return otherNamespace
	}
	name := wanted[corev1.LabelMetadataName]
	at := slices.IndexFunc(known, func(n namespace) bool { return n.Title == name || selects(selector, n.Labels) })
	if at >= 0 {
		return known[at]
	}
	if name != "" {
		return namespace{name, wanted}
	}
	return namespace{"a namespace with " + wanted.String(), labels.Merge(otherNamespace.Labels, wanted)}
}

// satisfying returns labels that the selector selects, if any do.
func satisfying(selector *metav1.LabelSelector) labels.Set {
	if selector == nil {
		return nil
	}
	set := labels.Merge(selector.MatchLabels, nil)
	for _, needed := range selector.MatchExpressions {
		needsKey := needed.Operator == metav1.LabelSelectorOpIn || needed.Operator == metav1.LabelSelectorOpExists
		if !needsKey || set.Has(needed.Key) {
			continue
		}
		onThisKey := &metav1.LabelSelector{}
		values := []string{"any"}
		for _, other := range selector.MatchExpressions {
			if other.Key == needed.Key {
				onThisKey.MatchExpressions = append(onThisKey.MatchExpressions, other)
				values = append(values, other.Values...)
			}
		}
		selected := func(value string) bool { return selects(onThisKey, labels.Set{needed.Key: value}) }
		if at := slices.IndexFunc(values, selected); at >= 0 {
			set[needed.Key] = values[at]
		}
	}
	return set
}

// variations returns base with each value that the selector lists or excludes.
// It stops just past maxServers, which is enough for the matrix to be rejected.
func variations(selector *metav1.LabelSelector, base labels.Set) (sets []labels.Set) {
	for _, expression := range cmp.Or(selector, &metav1.LabelSelector{}).MatchExpressions {
		values := expression.Values
		if expression.Operator == metav1.LabelSelectorOpDoesNotExist {
			values = []string{"any"}
		}
		for _, value := range values {
			if len(sets) <= maxServers {
				sets = append(sets, labels.Merge(base, labels.Set{expression.Key: value}))
			}
		}
	}
	return sets
}

// portsOf has each port that a rule names, both ends of a range and the ports beside them, and one that none names.
func portsOf(set ruleSet) []port {
	var numbers []int32
	var named []port
	var all []networkingv1.NetworkPolicyPort
	for _, r := range set.rules {
		all = append(all, r.Ports...)
	}
	all = slices.DeleteFunc(all, func(p networkingv1.NetworkPolicyPort) bool {
		return p.Port == nil || protocolOf(p) == corev1.ProtocolSCTP
	})
	for _, p := range all {
		switch {
		case len(numbers)+len(named) > maxPaths*3: // enough to be refused
		case p.Port.Type == intstr.Int && p.EndPort != nil:
			numbers = append(numbers, max(p.Port.IntVal-1, 1), p.Port.IntVal, *p.EndPort, min(*p.EndPort+1, math.MaxUint16))
		case p.Port.Type == intstr.Int:
			numbers = append(numbers, p.Port.IntVal)
		case !slices.ContainsFunc(named, func(n port) bool { return n.name == p.Port.StrVal }):
			named = append(named, port{name: p.Port.StrVal, namedFor: protocolOf(p)})
		}
		slices.Sort(numbers)
		numbers = slices.Compact(numbers)
	}
	var ports []port
	for _, number := range numbers {
		ports = append(ports, port{number: number})
	}
	spare := int32(firstSparePort)
	for _, p := range append(named, port{}) {
		for slices.Contains(numbers, spare) {
			spare++
		}
		p.number = spare
		ports = append(ports, p)
		spare++
	}
	return ports
}
