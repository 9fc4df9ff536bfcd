package egress

import (
	"crypto/sha256"
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
)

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

func renamedRules(rules []networkingv1.NetworkPolicyEgressRule) (renamed []networkingv1.NetworkPolicyEgressRule) {
	for _, original := range rules {
		r := original.DeepCopy()
		for _, peer := range r.To {
			if selector := peer.NamespaceSelector; selector != nil {
				selector.MatchLabels = renamedLabels(selector.MatchLabels)
				for i, expression := range selector.MatchExpressions {
					selector.MatchExpressions[i].Key = renamedKey(expression.Key)
				}
			}
		}
		renamed = append(renamed, *r)
	}
	return renamed
}
