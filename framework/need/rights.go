package need

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/session"
)

// Consent is a word of --allow. It matters only on a cluster that Haruspex did not create.
type Consent string

// The consents.
const (
	// Intrusive is for privileged pods and cluster-wide objects.
	Intrusive Consent = "intrusive"
	// Disruptive is for faults.
	Disruptive Consent = "disruptive"
)

// Everywhere is the Namespace of a right that is cluster-wide.
const Everywhere = "*"

// Right is a permission that a claim uses. Every claim may create, read and delete pods, exec in them and read events.
type Right struct {
	Verbs []string
	// Resource is such as "secrets", "jobs.batch" or "pods/resize", or a path such as "/metrics".
	Resource string
	// Namespace is empty for the claim's own.
	Namespace string
	// Name, if set, is the only object that it covers.
	Name string
}

// To is a right in the claim's own namespaces. verbs are separated by spaces.
func To(verbs, resource string) Right { return Right{Verbs: strings.Fields(verbs), Resource: resource} }

// ToMake is what it takes to create objects of a resource, and to find and remove them again.
func ToMake(resource string) Right { return To("create list delete", resource) }

// In moves a right to another namespace, or to Everywhere.
func (r Right) In(namespace string) Right {
	r.Namespace = namespace
	return r
}

// Rights is a claim's need for permissions beyond those of its other needs. To make anything Everywhere is Intrusive.
// `haruspex rbac` prints them, and a claim whose user lacks one is skipped.
func Rights(rights ...Right) Need {
	n := Need{Name: "rights", Rights: rights}
	deletesEverywhere := func(r Right) bool { return r.Namespace == Everywhere && slices.Contains(r.Verbs, "delete") }
	if slices.ContainsFunc(rights, deletesEverywhere) {
		n.Consent = Intrusive
	}
	return n
}

// Rights that several claims use.
var (
	ToReadNodes   = To("get list", "nodes").In(Everywhere)
	ToReadMetrics = To("get", "/metrics").In(Everywhere)
)

// OwnNamespaces is for a claim that calls lab.NewNamespace, or selects its namespace by label.
// --namespace rules it out.
var OwnNamespaces = Need{Name: "own-namespaces", OwnNamespaces: true}

// OfEachNode marks a claim about what a node does, which has no other need that says so.
var OfEachNode = Need{Name: "node", PerNode: true}

// RootPods is for a claim whose pods must run as root.
// Where the cluster refuses those, other claims' pods run restricted.
var RootPods = Need{
	Name: "root-pods", Root: true,
	Check: admitted("use a namespace at the baseline Pod Security level; on OpenShift, grant the anyuid SCC",
		func(a session.Admission) string { return a.RefusesRoot }),
}

// PrivilegedPods is for pods beyond the baseline Pod Security level, even in a dry run.
var PrivilegedPods = Need{
	Name: "privileged-pods", Root: true, Consent: Intrusive,
	Check: admitted(
		"let the run's namespaces have the privileged Pod Security level; on OpenShift, grant the privileged SCC",
		func(a session.Admission) string { return cmp.Or(a.RefusesRoot, a.RefusesPrivilege) }),
}

// UnlimitedPods is for a claim that must have a pod with no limits.
var UnlimitedPods = Need{
	Name: "unlimited-pods",
	Check: admitted("use a namespace with no quota or default for limits", func(a session.Admission) string {
		return cmp.Or(a.WantsLimits, a.AddsLimits)
	}),
}

func admitted(supply string, obstacle func(session.Admission) string) func(context.Context, Cluster) (*Missing, error) {
	return func(ctx context.Context, _ Cluster) (*Missing, error) {
		if f := session.From(ctx).Existing; f != nil && obstacle(f.Admission) != "" {
			return &Missing{Finding: obstacle(f.Admission), Supply: supply}, nil
		}
		return nil, nil
	}
}
