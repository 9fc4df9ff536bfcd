package admission

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/meter"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/perf"
)

const (
	warmUpRounds, latencyRounds, requestsPerSecond = 50, 1200, 200
	// sameRoute is the factor within which a route's median must agree with its own.
	sameRoute = 1.05
)

// race is the time that pod admission takes by way of the webhook, and by one other route.
type race struct {
	Webhook perf.Series `json:"webhook"`
	// Again is the same webhook in a second namespace.
	Again perf.Series `json:"again"`
	Other perf.Series `json:"other"`
	// Unmutated has neither a policy nor a webhook.
	Unmutated perf.Series `json:"unmutated"`
	// Unexpected counts replies of the first two with no sidecar, and of the third with one.
	Unexpected int `json:"unexpected"`
}

// Medians is the webhook's time over the other route's, round by round.
func (r race) Medians() perf.Comparison {
	return perf.Comparison{Numerator: r.Webhook, Denominator: r.Other}
}

// MediansAgain keeps a difference between two namespaces from passing for one between two routes.
func (r race) MediansAgain() perf.Comparison { return race{Webhook: r.Again, Other: r.Other}.Medians() }

// attacker is a pod that may create pods in the namespaces.
func attacker(ctx context.Context, l *lab.Lab, namespaces []string) probe.Target {
	account := lab.Create(ctx, l, l.Client.CoreV1().ServiceAccounts(l.Namespace), &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Name: "attacker"},
	})
	named := metav1.ObjectMeta{Name: account.Name}
	for _, namespace := range namespaces {
		lab.Create(ctx, l, l.Client.RbacV1().Roles(namespace), &rbacv1.Role{
			ObjectMeta: named,
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create"}}},
		})
		lab.Create(ctx, l, l.Client.RbacV1().RoleBindings(namespace), &rbacv1.RoleBinding{
			ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: account.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: l.Namespace, Name: account.Name}},
		})
	}
	return l.Pod(ctx, func(p *corev1.Pod) {
		p.Spec.ServiceAccountName, p.Spec.AutomountServiceAccountToken = account.Name, new(true)
	}).Program(meter.Program)
}

func observeRace(ctx context.Context, l *lab.Lab) claim.Arms[race] {
	const unmutated, byPolicy, byWebhook, byWebhookAgain = 0, 1, 2, 3
	webhook := policy.StartWebhook(ctx, l)
	namespaces := []string{
		l.NewNamespace(ctx, nil),
		under(ctx, l, load("sidecar")),
		l.NewNamespace(ctx, nil),
		l.NewNamespace(ctx, nil),
	}
	routes := []perf.Series{{Name: "no mutation"}, {Name: "policy"}, {Name: "webhook"}, {Name: "webhook, again"}}
	sender := attacker(ctx, l, namespaces)
	for _, namespace := range namespaces[byWebhook:] {
		webhook.Register(ctx, mutator.InjectSidecar, policy.InNamespace(namespace), namespace)
	}
	policy.Settle(ctx, l)

	attack := meter.Attack{
		Body: lab.JSON(l.PodSpec(pod.InNamespace(""))), RequestsPerPath: warmUpRounds, PerSecond: requestsPerSecond,
		Sought: fmt.Sprintf(`"name":%q`, mutator.SidecarName), Seed: l.Seed(),
	}
	for _, namespace := range namespaces {
		attack.Paths = append(attack.Paths, "/api/v1/namespaces/"+namespace+"/pods?dryRun=All")
	}
	l.AwaitQuiet(ctx)
	probe.Ask(ctx, sender, attack)
	attack.RequestsPerPath = latencyRounds
	unexpected := 0
	for route, outcome := range probe.Ask(ctx, sender, attack) {
		routes[route].Unit, routes[route].Samples = "ms", outcome.Milliseconds
		if route == unmutated {
			unexpected += outcome.Found
		} else {
			unexpected += latencyRounds - outcome.Found
		}
	}
	return claim.Arms[race]{
		Trial: race{routes[byWebhook], routes[byWebhookAgain], routes[byPolicy], routes[unmutated], unexpected},
		Control: race{
			Webhook:    routes[byWebhook],
			Other:      routes[byWebhookAgain],
			Unmutated:  routes[unmutated],
			Unexpected: unexpected,
		},
	}
}

var fasterThanWebhook = claim.Describe(claim.Claim[race]{
	ID:        "admission/faster-than-webhook",
	Statement: "Median pod admission time is lower with a policy than with the webhook that it replaces.",
	Method: claim.Method{
		Trial: "A pod runs vegeta, which sends up to 200 dry-run requests a second, one at a time. " +
			"Each round sends one to each namespace: with no mutation, with the sidecar policy, and with the sidecar webhook. " +
			"Every response is checked for the sidecar. The confidence interval of the median ratio of webhook time to policy " +
			"time must lie entirely above 1. That must hold for both namespaces with the webhook. " +
			"p99 is reported, but does not affect the verdict.",
		Control: "Times in the two namespaces with the webhook must agree within a factor of 1.05.",
	},
	Remedy: "Look for another policy or webhook that slows only some of these requests. Measure again while the " +
		"API server is idle.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs: slices.Concat(
		needsPolicies,
		[]need.Need{
			need.Webhooks,
			need.Rights(
				need.ToMake("serviceaccounts"),
				need.ToMake("roles.rbac.authorization.k8s.io"),
				need.ToMake("rolebindings.rbac.authorization.k8s.io"),
			),
		},
	),
	Alone:   true,
	Observe: observeRace,
	Premise: HaveField("Unexpected", BeZero()),
	Control: HaveField("Medians()", perf.NoEffect(sameRoute)),
	Holds:   And(HaveField("Medians()", perf.RatioAtLeast(1)), HaveField("MediansAgain()", perf.RatioAtLeast(1))),
	Finding: func(r race) string {
		return fmt.Sprintf("p50: %s, no mutation %s; p99 in that order: %.3g, %.3g and %.3g ms",
			r.Medians(), r.Unmutated, r.Webhook.Percentile(99), r.Other.Percentile(99), r.Unmutated.Percentile(99))
	},
})
