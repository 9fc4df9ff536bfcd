package admission

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

// route is one way through admission, and what came out of it.
type route struct {
	Pod admitted `json:"pod"`
	// WebhookCalls counts the warnings in the response. Each of Haruspex's webhooks gives one if it is called.
	// A metric would not do: the next request may reach another API server.
	WebhookCalls int `json:"webhookCalls"`
}

type twoRoutes struct {
	Policy  route `json:"policy"`
	Webhook route `json:"webhook"`
	// Differences are the fields in which the two pods differ, apart from what the cluster adds to every pod.
	Differences []string `json:"differences"`
}

// lane is a namespace, and what the cluster made of a pod there before anything of ours applied to it.
type lane struct{ sent, plain *corev1.Pod }

func newLane(ctx context.Context, l *lab.Lab, spec *corev1.Pod) lane {
	sent := spec.DeepCopy()
	sent.Namespace = l.NewNamespace(ctx, nil)
	plain, answer := l.DryRun(ctx, sent)
	if !answer.Accepted() {
		lab.Abandon("the cluster refuses a plain pod with status %d: %s", answer.Status, answer.Keeping().Message)
	}
	return lane{sent, plain}
}

func (n lane) namespace() string { return n.sent.Namespace }

func (n lane) follow(ctx context.Context, l *lab.Lab) (route, *corev1.Pod) {
	result, answer := l.DryRun(ctx, n.sent)
	seen := route{Pod: summarise(result, answer)}
	for _, warning := range answer.Warnings {
		if strings.HasPrefix(warning, mutator.WarningPrefix) {
			seen.WebhookCalls++
		}
	}
	return seen, withoutInjected(result, n.plain, n.sent)
}

func (n lane) unmutated() *corev1.Pod { return withoutInjected(n.plain, n.plain, n.sent) }

func followBoth(ctx context.Context, l *lab.Lab, byPolicy, byWebhook lane) twoRoutes {
	policyRoute, policyPod := byPolicy.follow(ctx, l)
	webhookRoute, webhookPod := byWebhook.follow(ctx, l)
	// Some clusters give each namespace its own values, such as a range of user ids.
	anyway := differences(byPolicy.unmutated(), byWebhook.unmutated())
	anyway = append(anyway, filledInSidecar(byPolicy.sent, byPolicy.unmutated())...)
	found := slices.DeleteFunc(differences(policyPod, webhookPod), func(path string) bool {
		return slices.ContainsFunc(anyway, func(field string) bool { return isWithin(path, field) })
	})
	return twoRoutes{Policy: policyRoute, Webhook: webhookRoute, Differences: found}
}

func observeRoutes(ctx context.Context, l *lab.Lab) claim.Arms[twoRoutes] {
	webhook, spec := policy.StartWebhook(ctx, l), l.PodSpec()
	byPolicy, same, different := newLane(ctx, l, spec), newLane(ctx, l, spec), newLane(ctx, l, spec)
	policy.Bind(ctx, l, policy.Create(ctx, l, load("sidecar")), policy.InNamespace(byPolicy.namespace()), nil)
	webhook.Register(ctx, mutator.InjectSidecar, policy.InNamespace(same.namespace()), same.namespace())
	webhook.Register(ctx, mutator.InjectOtherSidecar, policy.InNamespace(different.namespace()), different.namespace())
	policy.Settle(ctx, l)
	return claim.Arms[twoRoutes]{
		Trial:   lab.Trial(ctx, func() twoRoutes { return followBoth(ctx, l, byPolicy, same) }),
		Control: followBoth(ctx, l, byPolicy, different),
	}
}

var matchesWebhook = claim.Describe(claim.Claim[twoRoutes]{
	ID:       "admission/matches-webhook",
	Revision: 3,
	Statement: "A sidecar policy produces the same pod as the TLS webhook that it replaces, " +
		"and that webhook is not called.",
	Method: claim.Method{
		Trial: "The same pod is submitted through Haruspex's sidecar webhook and through the equivalent policy. " +
			"The results are compared, ignoring what the cluster adds to every pod. " +
			"Whenever the webhook is called, it adds a warning to the response.",
		Control: "The comparison detects a webhook that differs in one argument, " +
			"and the response has that webhook's warning.",
	},
	Remedy:  lookForRivals,
	Level:   claim.Required,
	Needs:   slices.Concat(needsPolicies, []need.Need{need.Webhooks}),
	Observe: observeRoutes,
	Premise: HaveField("Webhook", And(
		HaveField("Pod", haveOurSidecar()), HaveField("WebhookCalls", BeNumerically(">", 0)),
	)),
	Control: And(HaveField("Policy.Pod.Answer", BeAccepted()), HaveField("Differences", Not(BeEmpty()))),
	Holds: And(
		HaveField("Policy.Pod", haveOurSidecar()),
		HaveField("Policy.WebhookCalls", BeZero()),
		HaveField("Differences", BeEmpty()),
	),
})
