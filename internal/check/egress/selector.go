package egress

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podSelector selects the pods that meet some requirements, in the namespaces that meet others.
type podSelector struct{ namespaces, pods labels.Requirements }

// newPodSelector selects in the namespace own, unless there is a selector for namespaces.
func newPodSelector(own string, namespaces, pods *metav1.LabelSelector) (s podSelector, err error) {
	if namespaces == nil {
		namespaces = metav1.SetAsLabelSelector(labels.Set{corev1.LabelMetadataName: own})
	}
	if s.namespaces, err = requirementsOf(namespaces); err != nil {
		return s, err
	}
	s.pods, err = requirementsOf(pods)
	return s, err
}

func requirementsOf(selector *metav1.LabelSelector) (labels.Requirements, error) {
	if selector == nil {
		return nil, nil
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, err
	}
	requirements, _ := compiled.Requirements()
	return requirements, nil
}

func meets(set labels.Set, requirements labels.Requirements) bool {
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return !r.Matches(set) })
}

// match is whether something holds in the copy. With a doubt, the user's cluster may have it the other way.
type match struct {
	holds bool
	doubt *doubt
}

func (m match) isSure() bool     { return m.holds && m.doubt == nil }
func (m match) isPossible() bool { return m.holds || m.doubt != nil }

func (s podSelector) matches(e *endpoint) match {
	if e.pods == nil {
		return match{}
	}
	m, n := match{holds: true}, e.pods.namespace
	for _, r := range s.namespaces {
		if n.isKnown || r.Key() == corev1.LabelMetadataName {
			if !r.Matches(n.labels) {
				return match{}
			}
			continue
		}
		m = match{m.holds && r.Matches(n.labels), &doubt{
			fmt.Sprintf("a rule selects namespaces by their labels, and the input has no Namespace %s", n.title),
			excuse{namespaceType, n.title},
		}}
	}
	for _, r := range s.pods {
		k := e.workload
		if k == nil || k.unpredictable == nil || e.pods.labels.Has(r.Key()) || !k.unpredictable.MatchString(r.Key()) {
			if !r.Matches(e.pods.labels) {
				return match{}
			}
			continue
		}
		m = match{m.holds && r.Matches(e.pods.labels), &doubt{
			fmt.Sprintf("the label %s of %s is set by its controller, and the input has none of its pods", r.Key(), k.Name),
			excuseFor(workloadType, k.namespace, k.name),
		}}
	}
	return m
}

// anyValue is for a label that a selector only needs to be there.
const anyValue = "any"

// satisfying returns the fewest labels, besides those of base, that meet the requirements. It does its best if none do.
func satisfying(requirements labels.Requirements, base labels.Set) labels.Set {
	set := labels.Merge(base, nil)
	for _, r := range requirements {
		onThisKey := slices.DeleteFunc(slices.Clone(requirements), func(o labels.Requirement) bool {
			return o.Key() != r.Key()
		})
		for _, value := range valuesOf(r) {
			if !meets(set, onThisKey) && meets(labels.Set{r.Key(): value}, onThisKey) {
				set[r.Key()] = value
			}
		}
	}
	return set
}

func valuesOf(r labels.Requirement) []string {
	if r.Operator() == selection.Exists || r.Operator() == selection.DoesNotExist {
		return []string{anyValue}
	}
	return slices.Sorted(slices.Values(r.ValuesUnsorted()))
}

// variations returns base with each value that the requirements list or exclude.
func variations(requirements labels.Requirements, base labels.Set) (sets []labels.Set) {
	for _, r := range requirements {
		for _, value := range valuesOf(r) {
			if r.Operator() != selection.Exists || !base.Has(r.Key()) {
				sets = append(sets, labels.Merge(base, labels.Set{r.Key(): value}))
			}
		}
	}
	return sets
}

// selectedLabels has, for each key that a selector looks at, the values that one names.
type selectedLabels map[string][]string

func (s selectedLabels) add(requirements labels.Requirements) {
	for _, r := range requirements {
		s[r.Key()] = append(s[r.Key()], r.ValuesUnsorted()...)
	}
}

// of is the same for two sets of labels only if none of the selectors can tell them apart.
func (s selectedLabels) of(set labels.Set) string {
	seen := maps.Clone(set)
	for key, value := range set {
		if named, isSelected := s[key]; !isSelected {
			delete(seen, key)
		} else if !slices.Contains(named, value) {
			seen[key] = "*"
		}
	}
	return seen.String()
}

// selectors are all that the policies have.
func (w *world) selectors() (all []podSelector) {
	for _, p := range w.policies {
		all = append(all, p.subject)
		for _, r := range p.rules {
			for _, peer := range r.peers {
				if peer.pods != nil {
					all = append(all, *peer.pods)
				}
			}
		}
	}
	return all
}

func (w *world) selectedPodLabels() selectedLabels {
	selected := selectedLabels{}
	for _, s := range w.selectors() {
		selected.add(s.pods)
	}
	return selected
}
