package checkegress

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

// The limits on one matrix. Every stand-in is a pod, and is tried on every port by TCP and UDP.
const maxStandIns, maxPaths = 40, 800

// firstSparePort is where the search starts for numbers that no rule names.
const firstSparePort = 20000

// namespace is one as the user's selectors see it.
type namespace struct {
	Title  string     `json:"title"`
	Labels labels.Set `json:"labels"`
}

func namedNamespace(name string, known labels.Set) namespace {
	return namespace{name, labels.Merge(known, labels.Set{corev1.LabelMetadataName: name})}
}

var elsewhere = namespace{"another namespace", labels.Set{corev1.LabelMetadataName: "haruspex-elsewhere"}}

// standIn is a canary with a destination's labels.
type standIn struct {
	namespace namespace
	atHome    bool
	labels    labels.Set
}

func (s standIn) String() string {
	return cmp.Or(s.labels.String(), "no labels") + " in " + s.namespace.Title
}

// port is one that every stand-in listens on. A name is declared for one protocol.
type port struct {
	number   int32
	name     string
	namedFor corev1.Protocol
}

func (p port) String() string { return cmp.Or(p.name, fmt.Sprint(p.number)) }

type design struct {
	standIns []standIn
	ports    []port
}

// design has, for each peer of each rule, a stand-in that it selects and those that it only just should not.
func (p plan) design(set ruleSet) (design, error) {
	var d design
	add := func(n namespace, podLabels labels.Set) {
		s := standIn{n, n.Title == p.Home.Title, podLabels}
		if !slices.ContainsFunc(d.standIns, func(o standIn) bool { return o.String() == s.String() }) {
			d.standIns = append(d.standIns, s)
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
			add(elsewhere, podLabels)
			for _, other := range variations(peer.PodSelector, podLabels) {
				add(selected, other)
			}
			for _, other := range variations(peer.NamespaceSelector, satisfying(peer.NamespaceSelector)) {
				add(p.namespaceFor(&metav1.LabelSelector{MatchLabels: other}), podLabels)
			}
			if len(d.standIns) > maxStandIns {
				return d, fmt.Errorf("the rules take more than the limit of %d stand-ins; check the policies a few at a time",
					maxStandIns)
			}
		}
	}
	add(p.Home, nil)
	add(elsewhere, nil)
	if d.ports = portsOf(set); 2*len(d.standIns)*len(d.ports) > maxPaths {
		return d, fmt.Errorf("the rules take more than the limit of %d paths; check the policies a few at a time", maxPaths)
	}
	return d, nil
}

// namespaceFor prefers a namespace of the user's to one that is made up.
func (p plan) namespaceFor(selector *metav1.LabelSelector) namespace {
	if selector == nil {
		return p.Home
	}
	wanted, known := satisfying(selector), append(slices.Clone(p.Namespaces), p.Home)
	if len(wanted) == 0 {
		return elsewhere
	}
	name := wanted[corev1.LabelMetadataName]
	at := slices.IndexFunc(known, func(n namespace) bool { return n.Title == name || selects(selector, n.Labels) })
	if at >= 0 {
		return known[at]
	}
	if name != "" {
		return namespace{name, wanted}
	}
	return namespace{"a namespace with " + wanted.String(), labels.Merge(elsewhere.Labels, wanted)}
}

// satisfying returns labels that the selector selects, if any do.
func satisfying(selector *metav1.LabelSelector) labels.Set {
	if selector == nil {
		return nil
	}
	set := labels.Merge(selector.MatchLabels, nil)
	for _, needed := range selector.MatchExpressions {
		if needed.Operator != metav1.LabelSelectorOpIn && needed.Operator != metav1.LabelSelectorOpExists ||
			set.Has(needed.Key) {
			continue
		}
		onThisKey := &metav1.LabelSelector{}
		values := []string{"any"}
		for _, other := range selector.MatchExpressions {
			if other.Key == needed.Key {
				onThisKey.MatchExpressions, values = append(onThisKey.MatchExpressions, other), append(values, other.Values...)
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
// There are never many more than can be used.
func variations(selector *metav1.LabelSelector, base labels.Set) (sets []labels.Set) {
	for _, expression := range cmp.Or(selector, &metav1.LabelSelector{}).MatchExpressions {
		values := expression.Values
		if expression.Operator == metav1.LabelSelectorOpDoesNotExist {
			values = []string{"any"}
		}
		for _, value := range values {
			if len(sets) <= maxStandIns {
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
		p.number, spare = spare, spare+1
		ports = append(ports, p)
	}
	return ports
}
