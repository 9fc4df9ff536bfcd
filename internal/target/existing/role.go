package existing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
)

// Roles returns a ClusterRole, and a Role for each namespace, that have the permissions and no more.
// With subjects, each comes with its binding.
func Roles(name string, permissions []Permission, subjects []rbacv1.Subject) (objects []kruntime.Object) {
	byNamespace := map[string][]Permission{}
	for _, p := range permissions {
		everywhere := p
		everywhere.Namespace, everywhere.Name = "", ""
		if p == everywhere || !slices.Contains(permissions, everywhere) {
			byNamespace[p.Namespace] = append(byNamespace[p.Namespace], p)
		}
	}
	kind := func(name string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: name}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		// A ClusterRole and its binding have the same fields as these.
		role, meta := "Role", metav1.ObjectMeta{Name: name, Namespace: namespace}
		if namespace == "" {
			role = "ClusterRole"
		}
		objects = append(objects, &rbacv1.Role{TypeMeta: kind(role), ObjectMeta: meta, Rules: rules(byNamespace[namespace])})
		if len(subjects) > 0 {
			objects = append(objects, &rbacv1.RoleBinding{
				TypeMeta:   kind(role + "Binding"),
				ObjectMeta: meta,
				Subjects:   subjects,
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role, Name: name},
			})
		}
	}
	return objects
}

func rules(permissions []Permission) (rules []rbacv1.PolicyRule) {
	verbs := map[Permission][]string{}
	for _, p := range permissions {
		verb := p.Verb
		p.Verb = ""
		verbs[p] = append(verbs[p], verb)
	}
	for _, p := range slices.SortedFunc(maps.Keys(verbs), func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Subject(), b.Subject()))
	}) {
		rule := rbacv1.PolicyRule{
			APIGroups:     []string{p.Group},
			Resources:     []string{p.Resource},
			ResourceNames: strings.Fields(p.Name),
		}
		if p.IsPath() {
			rule = rbacv1.PolicyRule{NonResourceURLs: rule.Resources}
		}
		rule.Verbs = slices.Sorted(slices.Values(verbs[p]))
		rules = append(rules, rule)
	}
	return rules
}
