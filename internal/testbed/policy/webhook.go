package policy

import (
	"context"
	"net"
	"slices"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
)

// Webhook is a mutating webhook of ours: the probe in a pod, behind TLS.
type Webhook struct {
	lab *lab.Lab
	pod *lab.Pod
}

// StartWebhook starts the server. It is called for nothing until Register.
func StartWebhook(ctx context.Context, l *lab.Lab) *Webhook {
	return &Webhook{
		lab: l,
		pod: l.Pod(ctx, pod.Mode(mutator.Mode), pod.ReadyWhenListening(mutator.Port), func(p *corev1.Pod) {
			p.Spec.Containers[0].Env = append(p.Spec.Containers[0].Env, corev1.EnvVar{
				Name:      mutator.AddressVariable,
				ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}},
			})
		}),
	}
}

// Register has the API server send new pods of the selected namespaces to the
// webhook, and returns once a dry run in the namespace witness is seen to get there.
func (w *Webhook) Register(
	ctx context.Context, behaviour mutator.Behaviour, namespaces *metav1.LabelSelector, witness string,
) {
	w.register(ctx, behaviour, namespaces, witness, func(*admissionv1.MutatingWebhook) {})
}

// RegisterFailing is Register for one namespace, with a failure policy and a time-out of a second.
func (w *Webhook) RegisterFailing(
	ctx context.Context, behaviour mutator.Behaviour, namespace string, failure admissionv1.FailurePolicyType,
) {
	w.register(ctx, behaviour, InNamespace(namespace), namespace, func(hook *admissionv1.MutatingWebhook) {
		hook.FailurePolicy, hook.TimeoutSeconds = &failure, new(int32(1))
	})
}

// Pod is the server's.
func (w *Webhook) Pod() *lab.Pod { return w.pod }

func (w *Webhook) register(
	ctx context.Context,
	behaviour mutator.Behaviour,
	namespaces *metav1.LabelSelector,
	witness string,
	adjust func(*admissionv1.MutatingWebhook),
) {
	l := w.lab
	address := net.JoinHostPort(w.pod.Ready(ctx).Status.PodIP, strconv.Itoa(mutator.Port))
	name := lab.Unique("haruspex")
	configuration := &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: name + ".haruspex.dev",
			ClientConfig: admissionv1.WebhookClientConfig{
				URL:      new("https://" + address + "/" + string(behaviour)),
				CABundle: probe.Ask(ctx, w.pod, mutator.Certificate{}),
			},
			Rules:                   []admissionv1.RuleWithOperations{mutation.OnCreate("pods")},
			NamespaceSelector:       withinRun(l, namespaces),
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			// A policy may run again after the webhook, and the webhook must still have the last word.
			ReinvocationPolicy: new(admissionv1.IfNeededReinvocationPolicy),
		}},
	}
	adjust(&configuration.Webhooks[0])
	lab.Create(ctx, l, l.Client.AdmissionregistrationV1().MutatingWebhookConfigurations(), configuration)
	lab.Await(ctx, "the API server to call the webhook", func(ctx context.Context) (bool, error) {
		_, answer := l.DryRun(ctx, l.PodSpec(pod.InNamespace(witness)))
		return slices.Contains(answer.Warnings, mutator.Warning), nil
	})
}
