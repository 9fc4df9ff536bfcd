package controllers

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
)

// aggregateRoles fills in ClusterRoles such as admin, edit and view. A policy can ask the authorizer about those.
func (s *Set) aggregateRoles(ctx context.Context, _ cache.ObjectName) error {
	client := s.client.RbacV1().ClusterRoles()
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, role := range list.Items {
		if role.AggregationRule == nil {
			continue
		}
		rules := aggregatedRules(role, list.Items)
		if equality.Semantic.DeepEqual(rules, role.Rules) {
			continue
		}
		role.Rules = rules
		if _, err := client.Update(ctx, &role, metav1.UpdateOptions{}); ignoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// aggregatedRules are those of the roles that one selects, directly or by way of other aggregated roles.
func aggregatedRules(role rbacv1.ClusterRole, all []rbacv1.ClusterRole) (rules []rbacv1.PolicyRule) {
	seen := map[string]bool{role.Name: true}
	for pending := []rbacv1.ClusterRole{role}; len(pending) > 0; pending = pending[1:] {
		for _, other := range all {
			if seen[other.Name] || !selects(pending[0].AggregationRule, other) {
				continue
			}
			seen[other.Name] = true
			if other.AggregationRule != nil {
				pending = append(pending, other)
			} else {
				rules = append(rules, other.Rules...)
			}
		}
	}
	return rules
}

func selects(rule *rbacv1.AggregationRule, role rbacv1.ClusterRole) bool {
	return slices.ContainsFunc(rule.ClusterRoleSelectors, func(written metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		return err == nil && selector.Matches(labels.Set(role.Labels))
	})
}
