package admission

import (
	"context"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/policy"
	"github.com/haruspex/haruspex/framework/probe"
)

// route is one way through admission, and what came out of it.
type route struct {
	Answer lab.Answer        `json:"answer"`
	Labels map[string]string `json:"labels"`
	Spec   corev1.PodSpec    `json:"spec"`
	// WebhookCalls is the API server's own count of calls to mutating webhooks during the request.
	WebhookCalls int `json:"webhookCalls"`
}

type twoRoutes struct {
	Policy  route `json:"policy"`
	Webhook route `json:"webhook"`
}

func (r twoRoutes) agree() bool {
	return equality.Semantic.DeepEqual(r.Policy.Spec, r.Webhook.Spec) && maps.Equal(r.Policy.Labels, r.Webhook.Labels)
}

func follow(ctx context.Context, l *lab.Lab, spec *corev1.Pod, namespace string) route {
	calls := func() (count int) {
		for _, sample := range lab.Scrape(ctx, l.Client)["apiserver_admission_webhook_admission_duration_seconds"] {
			// A foreign cluster has webhooks of its own, and other requests for them.
			if sample.Labels["type"] == "admit" && (!l.IsForeign() || strings.HasSuffix(sample.Labels["name"], ".haruspex.dev")) {
				count += int(sample.Value)
			}
		}
		return count
	}
	spec.Namespace = namespace
	before := calls()
	result, answer := l.DryRun(ctx, spec)
	return route{Answer: answer, Labels: result.Labels, Spec: result.Spec, WebhookCalls: calls() - before}
}

var matchesWebhook = claim.Describe(claim.Claim[twoRoutes]{
	ID:        "admission/matches-webhook",
	Statement: "A policy gives the same pod as the TLS webhook that it replaces, and makes no HTTP call to do it.",
	Method: claim.Method{
		Trial:   "One pod is sent through a sidecar webhook of ours and through the equivalent policy. The API server's count of webhook calls is read around each.",
		Control: "A webhook that differs in one argument is found to differ, and the count rises when a webhook is called.",
	},
	Remedy: lookForRivals,
	Level:  claim.Required,
	Needs:  slices.Concat(needsPolicies, []need.Need{need.Webhooks, need.Rights(need.ToReadMetrics)}),
	Alone:  true, // the count is the whole server's
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[twoRoutes] {
		webhook := policy.StartWebhook(ctx, l)
		byPolicy, same, different := under(ctx, l, load("sidecar")), l.NewNamespace(ctx, nil), l.NewNamespace(ctx, nil)
		webhook.Register(ctx, probe.InjectSidecar, policy.InNamespace(same), same)
		webhook.Register(ctx, probe.InjectOtherSidecar, policy.InNamespace(different), different)
		spec := l.PodSpec()
		return compare(ctx, l, same, different, func(byWebhook string) twoRoutes {
			return twoRoutes{Policy: follow(ctx, l, spec, byPolicy), Webhook: follow(ctx, l, spec, byWebhook)}
		})
	},
	Premise: HaveField("Webhook", And(
		HaveField("Answer", BeAccepted()), HaveField("Spec.InitContainers", HaveLen(1)), HaveField("WebhookCalls", BeNumerically(">", 0)),
	)),
	Control: Show("two pods that differ", func(r twoRoutes) bool { return r.Policy.Answer.Accepted() && !r.agree() }),
	Holds: And(
		HaveField("Policy.Answer", BeAccepted()),
		HaveField("Policy.WebhookCalls", BeZero()),
		Show("the same pod from both", twoRoutes.agree),
	),
})
