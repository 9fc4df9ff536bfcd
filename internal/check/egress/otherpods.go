package egress

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// This file makes up the pods that belong to no workload: those that a rule selects, and those that it just misses.

// The names of such pods are like "other pods with app=db in other namespaces with team=data".
const otherPods, otherNamespaces = "other pods", "other namespaces"

// maxLookAlikes is how many are kept although the rules treat them as they do any other pod.
const maxLookAlikes = 2

// madeUpName is the name label of a namespace that is made up.
var madeUpName = labels.Set{corev1.LabelMetadataName: "haruspex-elsewhere"}

func withLabels(title string, set labels.Set) string {
	if len(set) == 0 {
		return title
	}
	return title + " with " + set.String()
}

func (w *world) madeUpNamespace(set labels.Set) *namespace {
	title := withLabels(otherNamespaces, set)
	if found := w.findNamespace(title); found != nil {
		return found
	}
	w.namespaces = append(w.namespaces, &namespace{title, labels.Merge(madeUpName, set), true})
	return w.namespaces[len(w.namespaces)-1]
}

func hasAll(set, wanted labels.Set) bool { return labels.SelectorFromValidatedSet(wanted).Matches(set) }

// namespacesWith prefers the user's namespaces to one that is made up.
func (w *world) namespacesWith(set labels.Set) (found []*namespace) {
	if name := set[corev1.LabelMetadataName]; name != madeUpName[corev1.LabelMetadataName] {
		return []*namespace{w.namespace(name)}
	}
	wanted := maps.Clone(set)
	delete(wanted, corev1.LabelMetadataName)
	for _, n := range w.namespaces {
		if len(wanted) > 0 && !n.isMadeUp() && !w.isUnread(n) && hasAll(n.labels, wanted) {
			found = append(found, n)
		}
	}
	if found == nil || len(w.onlyNamespaces) > 0 {
		return append(found, w.madeUpNamespace(wanted))
	}
	return found
}

// otherPodMaker adds an endpoint only where it can show something that the others do not.
type otherPodMaker struct {
	*world
	selectors  []podSelector
	ports      []corev1.ContainerPort
	lookAlikes int
}

// addOtherPods always adds the ones that expectations name. It also searches the groups that must be wholly closed.
func (w *world) addOtherPods(named, closedGroups []podTraits) error {
	m := &otherPodMaker{world: w, selectors: w.selectors(), ports: w.madeUpPorts()}
	elsewhere := w.madeUpNamespace(nil)
	for _, k := range w.workloads {
		m.add(w.namespace(k.namespace), nil)
	}
	m.add(elsewhere, nil)
	for _, pods := range named {
		m.add(pods.namespace, pods.labels)
	}
	for _, p := range w.policies {
		if !w.onlyFromSubjects && !p.isBackground && !slices.ContainsFunc(w.endpoints, p.selects) {
			m.addSelected(p.subject)
		}
	}
	for _, r := range w.askedRules() {
		for _, peer := range r.peers {
			if peer.pods != nil {
				m.addAround(*peer.pods, r.policy)
			}
			if len(w.endpoints) > flows.MaxEndpoints {
				return errTooManyEndpoints
			}
		}
	}
	for _, n := range slices.Clone(w.namespaces) {
		if w.hasWorkloads(n) {
			m.addSelectedAmong(podTraits{namespace: n})
		}
	}
	for _, group := range closedGroups {
		m.addSelectedAmong(group)
	}
	selected := selectedLabels{}
	for _, s := range m.selectors {
		selected.add(s.namespaces)
	}
	for _, group := range named {
		for key, value := range group.namespace.labels {
			if group.namespace.isMadeUp() {
				selected[key] = append(selected[key], value)
			}
		}
	}
	for _, e := range w.endpoints {
		if e.kind == flows.OtherPods {
			e.group = w.groupOf(e.pods, selected)
		}
	}
	return nil
}

// groupOf has only those labels of a real namespace that something names.
func (w *world) groupOf(pods *podTraits, named selectedLabels) (g flows.Group) {
	n := pods.namespace
	for _, key := range slices.Sorted(maps.Keys(pods.labels)) {
		g.Terms = append(g.Terms, key+"="+pods.labels[key])
	}
	if !w.hasWorkloads(n) {
		g.Terms = append(g.Terms, "in "+otherNamespaces)
	}
	if !n.isMadeUp() {
		g.Terms = append(g.Terms, "in "+n.title)
	}
	for _, key := range slices.Sorted(maps.Keys(n.labels)) {
		switch term := "in " + key + "=" + n.labels[key]; {
		case key == corev1.LabelMetadataName:
		case n.isMadeUp():
			g.Terms = append(g.Terms, term)
		case slices.Contains(named[key], n.labels[key]):
			g.Implied = append(g.Implied, term)
		}
	}
	return g
}

func (w *world) hasWorkloads(n *namespace) bool {
	return slices.ContainsFunc(w.workloads, func(k *workload) bool { return k.namespace == n.title })
}

func (n *namespace) isMadeUp() bool { return hasAll(n.labels, madeUpName) }

// isUnread reports whether --from-namespace left the namespace out.
func (w *world) isUnread(n *namespace) bool {
	return len(w.onlyNamespaces) > 0 && !slices.Contains(w.onlyNamespaces, n.title)
}

// addSelectedAmong adds those of a group's pods that each rule selects.
func (m *otherPodMaker) addSelectedAmong(group podTraits) {
	for _, r := range m.askedRules() {
		for _, p := range r.peers {
			if p.pods == nil {
				continue
			}
			n := group.namespace
			if n.isMadeUp() {
				n = m.namespacesWith(satisfying(p.pods.namespaces, n.labels))[0]
			}
			set := satisfying(p.pods.pods, group.labels)
			if hasAll(set, group.labels) && p.pods.matches(&endpoint{pods: &podTraits{namespace: n, labels: set}}).holds {
				m.addIfDistinct(n, set)
			}
		}
	}
}

var errTooManyEndpoints = fmt.Errorf("the matrix has more than the limit of %d workloads, groups of other pods "+
	"and address ranges; check fewer namespaces at a time", flows.MaxEndpoints)

// madeUpPorts gives a number to each port that a rule names. It is the same in every run.
func (w *world) madeUpPorts() (ports []corev1.ContainerPort) {
	const first, count = 20000, 10000
	for _, r := range w.allRules() {
		for _, p := range r.ports {
			if p.name != "" && !slices.ContainsFunc(ports, func(o corev1.ContainerPort) bool { return o.Name == p.name }) {
				number := int32(first + hashOf(p.name)%count)
				ports = append(ports, corev1.ContainerPort{Name: p.name, Protocol: p.protocol, ContainerPort: number})
			}
		}
	}
	return ports
}

func (m *otherPodMaker) addSelected(s podSelector) {
	for _, n := range m.namespacesWith(satisfying(s.namespaces, madeUpName)) {
		m.addIfDistinct(n, nil)
		m.addIfDistinct(n, satisfying(s.pods, nil))
	}
}

func (m *otherPodMaker) addAround(s podSelector, of *policy) {
	m.addSelected(s)
	selected, pods := satisfying(s.namespaces, madeUpName), satisfying(s.pods, nil)
	for _, other := range variations(s.pods, pods) {
		m.addIfDistinct(m.namespacesWith(selected)[0], other)
	}
	for _, other := range variations(s.namespaces, selected) {
		m.addIfDistinct(m.namespacesWith(other)[0], nil)
		m.addIfDistinct(m.namespacesWith(other)[0], pods)
	}
	if of.namespace != "" {
		m.addIfDistinct(m.namespace(of.namespace), pods)
	}
	elsewhere := m.madeUpNamespace(nil)
	m.addIfDistinct(elsewhere, pods)
	if m.find(elsewhere, pods) == nil && m.lookAlikes < maxLookAlikes && !of.isDefault {
		m.add(elsewhere, pods)
		m.lookAlikes++
	}
}

func otherPodsName(n *namespace, set labels.Set) string {
	return withLabels(otherPods, set) + " in " + n.title
}

func (m *otherPodMaker) find(n *namespace, set labels.Set) *endpoint {
	name := otherPodsName(n, set)
	if at := slices.IndexFunc(m.endpoints, func(e *endpoint) bool { return e.name == name }); at >= 0 {
		return m.endpoints[at]
	}
	return nil
}

func (m *otherPodMaker) add(n *namespace, set labels.Set) {
	if m.find(n, set) == nil {
		m.endpoints = append(m.endpoints,
			&endpoint{name: otherPodsName(n, set), kind: flows.OtherPods, pods: &podTraits{n, set, m.ports}})
	}
}

// fallbackOf returns the nearest group with no labels. A namespace with workloads is not among the other namespaces.
func (m *otherPodMaker) fallbackOf(pods *podTraits) *endpoint {
	elsewhere := m.madeUpNamespace(nil)
	if unlabelled := m.find(pods.namespace, nil); len(pods.labels) > 0 && unlabelled != nil {
		return unlabelled
	}
	if m.hasWorkloads(pods.namespace) || pods.namespace == elsewhere && len(pods.labels) == 0 {
		return nil
	}
	return m.find(elsewhere, nil)
}

func (m *otherPodMaker) addIfDistinct(n *namespace, set labels.Set) {
	if len(m.endpoints) > flows.MaxEndpoints {
		return
	}
	candidate := &endpoint{pods: &podTraits{namespace: n, labels: set}}
	group := m.fallbackOf(candidate.pods)
	standsForIt := func(e *endpoint) bool {
		isReal := e.kind != flows.OtherPods && e.pods != nil && e.pods.namespace == n && hasAll(e.pods.labels, set)
		return (e == group || isReal && len(set) > 0) && m.areAlike(e, candidate)
	}
	if !slices.ContainsFunc(m.endpoints, standsForIt) {
		m.add(n, set)
	}
}

func (m *otherPodMaker) areAlike(a, b *endpoint) bool {
	return !slices.ContainsFunc(m.selectors, func(s podSelector) bool {
		one, other := s.matches(a), s.matches(b)
		return one.holds != other.holds || one.isSure() != other.isSure()
	})
}
