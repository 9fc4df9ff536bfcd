package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/reports"
)

// What became of a pod at admission.
const (
	mutated, unmutated = "admitted with its mutation", "admitted without its mutation"
	webhookFailed      = "refused, as the webhook failed"
	unanswered         = "not answered"
	forbidden          = "forbidden"
)

const addSidecar = `[JSONPatch{op: "add", path: "/spec/initContainers", value: []},
	JSONPatch{op: "add", path: "/spec/initContainers/-", value: Object.spec.initContainers{
		name: "` + mutator.SidecarName + `", image: object.spec.containers[0].image}}]`

func hasSidecar(p *corev1.Pod) bool { return lab.Container(p, mutator.SidecarName).Name != "" }

// creating sends pods that no scheduler will look at.
func creating(l *lab.Lab, namespace string, options metav1.CreateOptions) func(context.Context) string {
	return func(ctx context.Context) string {
		spec := l.PodSpec(pod.InNamespace(namespace), pod.NeverScheduled)
		admitted, err := l.Client.CoreV1().Pods(namespace).Create(ctx, spec, options)
		switch {
		case err == nil && hasSidecar(admitted):
			return mutated
		case err == nil:
			return unmutated
		case strings.Contains(err.Error(), "failed calling webhook"):
			return webhookFailed
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err): // no fault explains those
			return "refused as invalid"
		case apierrors.IsForbidden(err):
			// A starting API server says so too, but it may as well be a quota or a missing right.
			return forbidden
		default:
			return unanswered
		}
	}
}

type outage struct {
	// Timeline is the policy's namespace. Fail and Ignore are those of the webhook.
	Timeline chaos.Timeline `json:"timeline"`
	Fail     []chaos.Event  `json:"fail"`
	Ignore   []chaos.Event  `json:"ignore"`
}

func observeOutage(ctx context.Context, l *lab.Lab) claim.Arms[outage] {
	webhook, strict, lenient := policy.StartWebhook(ctx, l), l.NewNamespace(ctx, nil), l.NewNamespace(ctx, nil)
	policy.Install(ctx, l, policy.Patching("pods", addSidecar), policy.InNamespace(l.Namespace))
	webhook.RegisterFailing(ctx, mutator.InjectSidecar, strict, admissionv1.Fail)
	webhook.RegisterFailing(ctx, mutator.InjectSidecar, lenient, admissionv1.Ignore)

	story := chaos.Begin(ctx, l)
	watchAll := func(during func()) (logs []*chaos.Log) {
		var stops []func() *chaos.Log
		for _, namespace := range []string{l.Namespace, strict, lenient} {
			dryRun := creating(l, namespace, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			stops = append(stops, story.Watch(ctx, 200*time.Millisecond, dryRun))
		}
		during()
		for _, stop := range stops {
			logs = append(logs, stop())
		}
		return logs
	}
	before := watchAll(func() { chaos.Pause(ctx, time.Second) })
	across := watchAll(func() {
		story.Inject(ctx, chaos.ContainerKill, chaos.Target{Pod: webhook.Pod().Running(ctx)})
		chaos.Pause(ctx, 4*time.Second)
		story.Heal(ctx)
	})
	arm := func(logs []*chaos.Log) outage {
		return outage{logs[0].Timeline(), logs[1].Timeline().Events, logs[2].Timeline().Events}
	}
	return claim.Arms[outage]{Trial: arm(across), Control: arm(before)}
}

// once is what a namespace's pods met from a moment on, or "" if they did not all meet the same.
func once(events []chaos.Event, from float64) string {
	if later := (chaos.Timeline{Events: events}).Between(from, forever); len(later) == 1 {
		return later[0].What
	}
	return ""
}

func (o outage) from(moment float64) []string {
	return []string{once(o.Timeline.Events, 0), once(o.Fail, moment), once(o.Ignore, moment)}
}

var policySurvivesOutage = claim.Describe(claim.Claim[outage]{
	ID: "chaos/policy-survives-webhook-outage",
	Statement: "While a webhook is down, its failurePolicy: Fail rejects pods and Ignore admits them unmutated, but a " +
		"policy keeps mutating pods.",
	Method: claim.Method{
		Trial: "Pods in three namespaces get a sidecar: from a policy, from a webhook with Fail, and from the same " +
			"webhook with Ignore. Dry-run requests go to all three while the webhook's container is killed.",
		Control: "Before the kill, pods in all three namespaces get their sidecars.",
	},
	Remedy:  "Check that no other webhook with Fail matches the policy's namespace.",
	Level:   claim.Required,
	Profile: claim.Chaos,
	Needs:   append([]need.Need{need.MutatingPolicies, need.Webhooks}, chaos.Needs(chaos.ContainerKill)...),
	Alone:   true,
	Timeout: timeout,
	Observe: observeOutage,
	Premise: And(
		chaos.Suffer(chaos.ContainerKill),
		HaveField("Timeline.Events", Not(ContainElement(HaveField("What", unanswered)))),
	),
	Control: WithTransform(func(o outage) []string { return o.from(0) }, Equal([]string{mutated, mutated, mutated})),
	Holds: WithTransform(
		func(o outage) []string { return o.from(o.Timeline.Faults[0].LandedAt) },
		Equal([]string{mutated, webhookFailed, unmutated}),
	),
})

var controlPlaneFaults = []string{"apiserver-kill", "etcd-freeze"}

type stream struct {
	Timeline chaos.Timeline `json:"timeline"`
	// Stored and Unmutated count the pods afterwards, which includes those whose answers were lost.
	Stored    int `json:"stored"`
	Unmutated int `json:"unmutated"`
}

func observeStream(ctx context.Context, l *lab.Lab) claim.Arms[stream] {
	unbound := l.NewNamespace(ctx, nil)
	policy.Install(ctx, l, policy.Patching("pods", addSidecar), policy.InNamespace(l.Namespace))
	story := chaos.Begin(ctx, l)
	trial := story.Watch(ctx, 50*time.Millisecond, creating(l, l.Namespace, metav1.CreateOptions{}))
	control := story.Watch(ctx, 500*time.Millisecond, creating(l, unbound, metav1.CreateOptions{}))
	story.Inject(ctx, controlPlaneFaults[0], chaos.Target{})
	story.Heal(ctx)
	story.Inject(ctx, controlPlaneFaults[1], chaos.Target{})
	chaos.Pause(ctx, 4*time.Second)
	story.Heal(ctx)

	stored := func(log *chaos.Log, namespace string) stream {
		pods, err := l.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		lab.Check(err, "listing the pods")
		s := stream{Timeline: log.Timeline(), Stored: len(pods.Items)}
		s.Unmutated = len(slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return hasSidecar(&p) }))
		return s
	}
	trialLog, controlLog := trial(), control()
	return claim.Arms[stream]{Trial: stored(trialLog, l.Namespace), Control: stored(controlLog, unbound)}
}

// feltEachFault is true if creates failed during each fault, and worked before and after it.
func (s stream) feltEachFault() bool {
	t := s.Timeline
	admitted := func(from, to float64) bool { return t.Saw(mutated, from, to) || t.Saw(unmutated, from, to) }
	_, times := t.Lasted(mutated)
	return s.Stored >= times && !slices.ContainsFunc(t.Faults, func(f reports.Fault) bool {
		return !admitted(0, f.StruckAt) || !t.Saw(unanswered, f.StruckAt, f.RecoveredAt) || !admitted(f.UndoneAt, forever)
	})
}

var noUnmutatedPod = claim.Describe(claim.Claim[stream]{
	ID:        "chaos/no-unmutated-pod-across-restart",
	Statement: "Across an API server restart and an etcd freeze, no pod is admitted without its policy's mutation.",
	Method: claim.Method{
		Trial: "Pods are created 50 ms apart while the API server is killed, and then while etcd is frozen for 4 s. " +
			"Every response and every stored pod is checked for the mutation.",
		Control: "In a namespace that the policy is not bound to, the same check finds unmutated pods.",
	},
	Remedy:  "Add a ValidatingAdmissionPolicy that rejects pods without the mutation.",
	Level:   claim.Required,
	Profile: claim.Chaos,
	Needs:   append([]need.Need{need.MutatingPolicies}, chaos.Needs(controlPlaneFaults...)...),
	Alone:   true,
	Timeout: timeout,
	Observe: observeStream,
	Premise: And(
		chaos.Suffer(controlPlaneFaults...),
		spanTheFaults,
		Show("creates that failed during each fault, and succeeded before and after", stream.feltEachFault),
	),
	Control: And(only(unmutated, unanswered, forbidden), HaveField("Unmutated", BeNumerically(">", 0))),
	Holds:   And(only(mutated, unanswered, forbidden), HaveField("Unmutated", 0)),
	Finding: func(s stream) string {
		seconds, _ := s.Timeline.Lasted(unanswered)
		return fmt.Sprintf("all %d pods were mutated; creates failed for %g s in total", s.Stored, seconds)
	},
})
