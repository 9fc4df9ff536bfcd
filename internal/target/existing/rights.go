package existing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/reports"
)

// BaseRights are those without which no claim can run.
func BaseRights(f *session.Existing) []need.Right {
	rights := []need.Right{need.To("create get list delete", "pods")}
	if len(f.Workloads) == 0 { // a run that strikes workloads reads only a log
		rights = append(rights, need.To("create get", "pods/exec")) // it opens with a GET, and takes both verbs
	}
	rights = append(rights, need.To("get", "pods/log"), need.To("list", "events"))
	if f.Namespace != "" {
		return rights
	}
	rights = append(rights, need.ToMake("namespaces").In(need.Everywhere))
	if secret := f.PullSecret; secret.Name != "" {
		rights = append(rights, need.To("create", "secrets"),
			need.Right{Verbs: []string{"get"}, Resource: "secrets", Namespace: secret.Namespace, Name: secret.Name})
	}
	return rights
}

// DescribingRights only let the report say which cluster and nodes were tried.
var DescribingRights = []need.Right{
	need.ToReadNodes,
	{Verbs: []string{"get"}, Resource: "namespaces", Namespace: need.Everywhere, Name: metav1.NamespaceSystem},
}

// Permission is one verb of a right. An empty Namespace is all of them.
type Permission struct {
	Verb, Group, Resource, Namespace, Name string
}

// Permissions spells rights out, each once. A run that makes its own namespaces needs their rights everywhere.
func Permissions(f *session.Existing, rights ...need.Right) (all []Permission) {
	for _, right := range rights {
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		resource, group, _ := strings.Cut(resource, ".")
		p := Permission{
			Group:     group,
			Resource:  strings.TrimSuffix(resource+"/"+subresource, "/"),
			Namespace: cmp.Or(right.Namespace, f.Namespace),
			Name:      right.Name,
		}
		if p.Namespace == need.Everywhere {
			p.Namespace = ""
		}
		for _, p.Verb = range right.Verbs {
			if !slices.Contains(all, p) {
				all = append(all, p)
			}
		}
	}
	return all
}

// IsPath reports whether Resource is a path, such as /metrics.
func (p Permission) IsPath() bool { return strings.HasPrefix(p.Resource, "/") }

// Subject is such as "jobs.batch in shop".
func (p Permission) Subject() string {
	text := strings.TrimSpace(strings.TrimSuffix(p.Resource+"."+p.Group, ".") + " " + p.Name)
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}

// Describe is such as "create/list jobs.batch in shop, get nodes".
func Describe(permissions []Permission) string {
	var subjects []string
	verbs := map[string][]string{}
	for _, p := range permissions {
		if verbs[p.Subject()] = append(verbs[p.Subject()], p.Verb); len(verbs[p.Subject()]) == 1 {
			subjects = append(subjects, p.Subject())
		}
	}
	for i, subject := range subjects {
		subjects[i] = strings.Join(verbs[subject], "/") + " " + subject
	}
	return strings.Join(subjects, ", ")
}

// Withheld returns the skip of a claim that the user's own terms rule out, and why. It asks no cluster.
func Withheld(f *session.Existing, needs []need.Need) (skip *reports.Skip, finding string) {
	for _, n := range needs {
		skip = &reports.Skip{Kind: reports.NotChecked, Need: n.Name, Supply: "give --allow " + string(n.Consent)}
		switch {
		case n.OwnNamespaces && f.Namespace != "":
			skip.Supply = "leave out --namespace"
			return skip, "the claim needs namespaces of its own"
		case n.Consent == need.Intrusive && !f.Intrusive:
			return skip, "the claim takes privileged pods, cluster-wide objects or much of a node"
		case n.Consent == need.Disruptive && !f.Disruptive:
			return skip, "the claim injects a fault"
		}
	}
	return nil, ""
}

// Access asks the API server what the user may do, once for each permission.
type Access struct {
	Terms  *session.Existing
	Client kubernetes.Interface

	// peer is set once that cluster has been contacted.
	peer    *Access
	mu      sync.Mutex
	allowed map[Permission]bool
}

// Lacks returns those of the rights that the user does not have.
func (a *Access) Lacks(ctx context.Context, rights ...need.Right) (lacking []Permission, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.allowed == nil {
		a.allowed = map[Permission]bool{}
	}
	for _, p := range Permissions(a.Terms, rights...) {
		if _, known := a.allowed[p]; !known {
			answer, err := a.Client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, p.review(), metav1.CreateOptions{})
			if err != nil {
				return nil, fmt.Errorf("asking whether this user may %s %s: %w", p.Verb, p.Subject(), err)
			}
			a.allowed[p] = answer.Status.Allowed
		}
		if !a.allowed[p] {
			lacking = append(lacking, p)
		}
	}
	return lacking, nil
}

func (p Permission) review() *authorizationv1.SelfSubjectAccessReview {
	review := &authorizationv1.SelfSubjectAccessReview{}
	if resource, subresource, _ := strings.Cut(p.Resource, "/"); p.IsPath() {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.Resource}
	} else {
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb:        p.Verb,
			Group:       p.Group,
			Resource:    resource,
			Subresource: subresource,
			Namespace:   p.Namespace,
			Name:        p.Name,
		}
	}
	return review
}

// GrantThem is how to supply a right.
const GrantThem = "grant the role that `haruspex rbac` prints for the same flags"

// Obstacle returns the skip of a claim that does not apply, that is Withheld, or whose rights the user lacks.
func (a *Access) Obstacle(ctx context.Context, needs []need.Need) (skip *reports.Skip, finding string, err error) {
	for _, n := range needs {
		if n.Applies == nil {
			continue
		}
		if missing, err := n.Applies(ctx, a.Client); err != nil {
			return nil, "", err
		} else if missing != nil {
			return &reports.Skip{Kind: reports.NotApplicable, Need: n.Name, Supply: missing.Supply}, missing.Finding, nil
		}
	}
	if skip, finding = Withheld(a.Terms, needs); skip != nil {
		return skip, finding, nil
	}
	for _, on := range a.ClustersOf(needs) {
		for _, n := range needs {
			if lacking, err := on.Lacks(ctx, n.Rights...); err != nil {
				return nil, "", err
			} else if len(lacking) > 0 {
				skip := &reports.Skip{Kind: reports.NotChecked, Need: n.Name, Supply: GrantThem}
				return skip, on.Refusal(lacking), nil
			}
		}
	}
	return nil, "", nil
}

// ClustersOf returns those on which a claim takes its rights. One that lacks its peer cluster takes none:
// it is skipped for that.
func (a *Access) ClustersOf(needs []need.Need) []*Access {
	switch {
	case !has(needs, need.PeerCluster):
		return []*Access{a}
	case a.peer == nil:
		return nil
	default:
		return []*Access{a, a.peer}
	}
}

// Refusal is such as "this user may not get nodes".
func (a *Access) Refusal(lacking []Permission) string {
	if a.Terms.IsPeer {
		return "on the peer cluster, this user may not " + Describe(lacking)
	}
	return "this user may not " + Describe(lacking)
}

// CheckBase fails unless the user has the BaseRights.
func (a *Access) CheckBase(ctx context.Context) error {
	lacking, err := a.Lacks(ctx, BaseRights(a.Terms)...)
	if len(lacking) == 0 {
		return err
	}
	if a.Terms.Namespace == "" {
		return fmt.Errorf("this user may not %s throughout the cluster; keep to one namespace with --namespace, or %s",
			Describe(lacking), GrantThem)
	}
	return fmt.Errorf("this user may not %s; %s", Describe(lacking), GrantThem)
}
