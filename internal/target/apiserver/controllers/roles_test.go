package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRulesAreAggregatedThroughOtherRolesAndCirclesEnd(t *testing.T) {
	// Each role allows a verb of its own name, and has a label that names the role to which it adds.
	role := func(name, addsTo string, aggregates bool) rbacv1.ClusterRole {
		r := rbacv1.ClusterRole{Rules: []rbacv1.PolicyRule{{Verbs: []string{name}}}}
		r.Name, r.Labels = name, map[string]string{"to": addsTo}
		if aggregates {
			selector := metav1.LabelSelector{MatchLabels: map[string]string{"to": name}}
			r.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{selector}}
		}
		return r
	}
	edit, view, circle := role("edit", "", true), role("view", "edit", true), role("circle", "back", true)
	all := []rbacv1.ClusterRole{
		edit, view, role("update", "edit", false), role("get", "view", false), role("delete", "", false),
		circle, role("back", "circle", true), role("watch", "back", false),
	}
	verbs := func(of rbacv1.ClusterRole) (verbs []string) {
		for _, rule := range aggregatedRules(of, all) {
			verbs = append(verbs, rule.Verbs...)
		}
		return verbs
	}
	g := NewWithT(t)
	g.Expect(verbs(view)).To(ConsistOf("get"))
	g.Expect(verbs(edit)).To(ConsistOf("get", "update"))
	g.Expect(verbs(circle)).To(ConsistOf("watch"))
}
