// Package need names what a claim requires of a cluster. A claim whose need is missing is skipped, never tried.
package need

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/session"
)

// Need is one requirement.
type Need struct {
	Name string
	// Check, if set, returns nil if the need is met. An error means that it could not find out, which is inconclusive.
	Check func(ctx context.Context, cluster Cluster) (*Missing, error)
	// Applies, if set, is the part of Check that takes no rights. On a cluster that Haruspex did not create, it comes
	// before Consent and Rights, so that a user need not grant those for a claim that does not apply.
	Applies func(ctx context.Context, client kubernetes.Interface) (*Missing, error)
	// Preflight, if set, is called before there is a cluster. An error is the user's to fix, and nothing runs.
	Preflight func(ctx context.Context) error
	// AddOn, if set, is installed on a cluster that Haruspex created, unless Wanted is set and returns false.
	// Package addon declares more than those of this module's own needs.
	AddOn  string
	Wanted func() bool
	// Present, if set, reports whether the cluster has something of its own that makes AddOn needless.
	Present func(ctx context.Context, client kubernetes.Interface) (bool, error)
	// Lane, if set, names something that one claim at a time may use. Other claims run beside those.
	Lane string
	// LanePart, if set, names the part of Lane that the claim uses on a cluster that lasts only for the run.
	// There, claims that use different parts do not wait for each other.
	LanePart func() string
	// PerNode is set if nodes may differ in it, so that --each-node tries the claim on each.
	PerNode bool
	// Root is set if pods must run as root, even where a cluster would assign them another user.
	Root bool

	// The rest is what the need takes on a cluster that Haruspex did not create.
	Rights        []Right
	Consent       Consent
	OwnNamespaces bool
}

// WantsAddOn reports whether the need has an add-on that the run's settings call for.
func (n Need) WantsAddOn() bool { return n.AddOn != "" && (n.Wanted == nil || n.Wanted()) }

// Cluster is what a check looks at.
type Cluster struct {
	Client kubernetes.Interface
	// Node and Namespace are where the claim's pods would run.
	Node      *corev1.Node
	Namespace string
	// Existing is set if Haruspex did not create the cluster. No substitute may be run there.
	Existing bool
	// Start starts a pod there, for what no API tells. The pod is deleted before the claim begins.
	Start func(ctx context.Context, options ...pod.Option) probe.Target
}

// Missing describes a need that is not met.
type Missing struct {
	// Finding says what was found in its place, and Supply how to get it.
	Finding, Supply string
	// NotApplicable is for a feature that this Kubernetes version lacks, or for optional
	// hardware. Otherwise a required claim counts as not checked and the run is incomplete.
	NotApplicable bool
}

// NodeAccess is the right to run the node agent, a privileged pod, and to talk to it.
var NodeAccess = Need{
	Name:    "node-access",
	PerNode: true,
	Consent: Intrusive,
	Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
		if f := session.From(ctx).Existing; f != nil && !f.Intrusive {
			return &Missing{Finding: "the node agent is a privileged pod", Supply: "give --allow intrusive"}, nil
		} else if f != nil {
			return PrivilegedPods.Check(ctx, cluster)
		}
		for _, right := range []authorizationv1.ResourceAttributes{
			{Verb: "create", Resource: "namespaces"},
			{Verb: "create", Resource: "pods"},
			{Verb: "create", Resource: "pods", Subresource: "exec"},
		} {
			review := &authorizationv1.SelfSubjectAccessReview{
				Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
			}
			review, err := cluster.Client.AuthorizationV1().SelfSubjectAccessReviews().
				Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return nil, err
			}
			if !review.Status.Allowed {
				what := right.Verb + " " + path.Join(right.Resource, right.Subresource)
				return &Missing{Finding: "this user may not " + what, Supply: "grant " + what + " in all namespaces"}, nil
			}
		}
		return nil, nil
	},
}

// MutatingPolicies is the v1 API of MutatingAdmissionPolicy.
var MutatingPolicies = Need{
	Name: "mutating-policies", Check: servesPolicies, Consent: Intrusive, OwnNamespaces: true,
	Rights: []Right{
		ToMake("mutatingadmissionpolicies.admissionregistration.k8s.io").In(Everywhere),
		ToMake("mutatingadmissionpolicybindings.admissionregistration.k8s.io").In(Everywhere),
		To("create", "configmaps"), // a dry run of one shows that a policy is loaded
	},
}

// Webhooks is for a claim that registers a mutating webhook.
var Webhooks = Need{
	Name: "webhooks", Consent: Intrusive, OwnNamespaces: true,
	Rights: []Right{
		ToMake("mutatingwebhookconfigurations.admissionregistration.k8s.io").In(Everywhere),
		ToMake("services"),
	},
}

func servesPolicies(_ context.Context, cluster Cluster) (*Missing, error) {
	served, err := cluster.Client.Discovery().ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	isPolicies := func(r metav1.APIResource) bool { return r.Name == "mutatingadmissionpolicies" }
	if err != nil || slices.ContainsFunc(served.APIResources, isPolicies) {
		return nil, err
	}
	server, err := serverVersion(cluster)
	if err != nil {
		return nil, err
	}
	if server.LessThan(version.MajorMinor(1, 36)) {
		return &Missing{
			Finding:       "Kubernetes " + server.String() + " has no v1 MutatingAdmissionPolicy",
			Supply:        "use Kubernetes 1.36 or newer",
			NotApplicable: true,
		}, nil
	}
	return &Missing{
		Finding: "the API server does not serve MutatingAdmissionPolicy",
		Supply:  "turn the MutatingAdmissionPolicy gate back on",
	}, nil
}

// Minor is a cluster of one minor version, such as 1.36, for a claim that knows what to expect of no other.
func Minor(minor string) Need { return MinorAmong("kubernetes-"+minor, minor) }

// MinorAmong is Minor for several. name must stay the same when more are added.
func MinorAmong(name string, minors ...string) Need {
	return Need{Name: name, Check: func(_ context.Context, cluster Cluster) (*Missing, error) {
		server, err := serverVersion(cluster)
		if err != nil || slices.Contains(minors, fmt.Sprintf("%d.%d", server.Major(), server.Minor())) {
			return nil, err
		}
		return &Missing{
			Finding: "the claim does not know what to expect of Kubernetes " + server.String(),
			Supply:  "use Kubernetes " + strings.Join(minors, " or "),
		}, nil
	}}
}

// Since says that the need rests on a gate which is on by default from a minor version.
// If it is missing on an earlier one, that is the reason given, and the claim is not applicable.
func (n Need) Since(minor, gate string) Need {
	check := n.Check
	n.Check = func(ctx context.Context, cluster Cluster) (*Missing, error) {
		missing, err := check(ctx, cluster)
		if missing == nil || err != nil {
			return nil, err
		}
		server, err := serverVersion(cluster)
		if err != nil || server.AtLeast(version.MustParseGeneric(minor)) {
			return missing, err
		}
		return &Missing{
			Finding:       "Kubernetes " + server.String() + " has " + gate + " off by default",
			Supply:        "turn that gate on, or use Kubernetes " + minor + " or newer",
			NotApplicable: true,
		}, nil
	}
	return n
}

func serverVersion(cluster Cluster) (*version.Version, error) {
	info, err := cluster.Client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	return version.ParseGeneric(info.GitVersion)
}
