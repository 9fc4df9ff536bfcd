package policy

import (
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/manifest"
)

// What no file defines is created with only a name. This file finds the policies to which the rest could matter.

var (
	namespaceObjectUse = regexp.MustCompile(`\bnamespaceObject\b`)
	namespaceNameUse   = regexp.MustCompile(`\bnamespaceObject\.\??metadata\.\??name\b`)
	// copiedToPods matches the fields that admission gives a pod from an object of each kind.
	copiedToPods = map[string]*regexp.Regexp{
		"PriorityClass":  regexp.MustCompile(`\.\??(priority|preemptionPolicy)\b`),
		"RuntimeClass":   regexp.MustCompile(`\.\??(overhead|nodeSelector|tolerations)\b`),
		"ServiceAccount": regexp.MustCompile(`\.\??imagePullSecrets\b`),
	}
)

// isOnEveryCluster is true of what Kubernetes creates by itself. Its stub is no guess.
func isOnEveryCluster(object manifest.Object) bool {
	if object.GetKind() == "ServiceAccount" {
		return object.GetName() == "default"
	}
	return object.GetKind() == "Namespace" && slices.Contains([]string{
		metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease,
	}, object.GetName())
}

// requirementsOf returns none for an invalid selector, which the server refuses.
func requirementsOf(selector *metav1.LabelSelector) labels.Requirements {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	requirements, _ := parsed.Requirements()
	return requirements
}

func (p *policy) readsNamespaceObject() bool {
	return namespaceObjectUse.MatchString(namespaceNameUse.ReplaceAllString(p.source, ""))
}

func (p *policy) selectsNamespacesBy(test func(key string) bool) bool {
	return slices.ContainsFunc(p.scopes(), func(scope *admissionv1.MatchResources) bool {
		return slices.ContainsFunc(requirementsOf(scope.NamespaceSelector), func(r labels.Requirement) bool {
			return test(r.Key())
		})
	})
}

func (p *policy) readsNamespaceLabels() bool {
	isNoName := func(key string) bool { return key != corev1.LabelMetadataName }
	return p.acts() && (p.readsNamespaceObject() || p.selectsNamespacesBy(isNoName))
}

// needsLabelsOf reports whether the policy reads a namespace, or passes it over only because it has no labels.
func (p *policy) needsLabelsOf(namespace string) bool {
	own := labels.Set{corev1.LabelMetadataName: namespace}
	// unmet says whether a scope leaves the namespace out for its name, and whether for another label.
	unmet := func(scope *admissionv1.MatchResources) (name, other bool) {
		if scope == nil {
			return false, false
		}
		for _, r := range requirementsOf(scope.NamespaceSelector) {
			isName := r.Key() == corev1.LabelMetadataName
			name, other = name || isName && !r.Matches(own), other || !isName && !r.Matches(own)
		}
		return name, other
	}
	byName, byLabel := unmet(p.spec.MatchConstraints)
	return !byName && slices.ContainsFunc(p.bindings, func(b binding) bool {
		boundByName, boundByLabel := unmet(b.spec.MatchResources)
		return !boundByName && (byLabel || boundByLabel || p.readsNamespaceObject())
	})
}

// stubsReadBy returns the titles of the stubs whose real content could change what the policy does with the inputs.
func (h *harness) stubsReadBy(p *policy, used *usage) (titles []string) {
	for _, object := range h.stubs {
		var isRead bool
		switch {
		case isOnEveryCluster(object):
		case object.GetKind() == "Namespace":
			isRead = used.namespaces[object.GetName()] && p.needsLabelsOf(object.GetName())
		default:
			isRead = used.onPods && copiedToPods[object.GetKind()].MatchString(p.source)
		}
		if isRead {
			titles = append(titles, object.Title())
		}
	}
	return titles
}
