package policy

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
)

// Webhook is a mutating webhook of ours: the probe in a pod, behind TLS and a Service.
// An API server behind Konnectivity reaches into the cluster only for a webhook that names a Service.
type Webhook struct {
	lab     *lab.Lab
	pod     *lab.Pod
	service string
}

const serviceLabel = "haruspex.dev/webhook"

// StartWebhook starts the server. It is called for nothing until Register.
func StartWebhook(ctx context.Context, l *lab.Lab) *Webhook {
	name := lab.Unique("webhook")
	lab.Create(ctx, l, l.Client.CoreV1().Services(l.Namespace), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{serviceLabel: name},
			Ports:    []corev1.ServicePort{{Name: "https", Port: 443, TargetPort: intstr.FromInt32(mutator.Port)}},
		},
	})
	server := l.Pod(ctx, pod.Mode(mutator.Mode), pod.ReadyWhenListening(mutator.Port), pod.Labelled(serviceLabel, name),
		pod.Env(mutator.HostVariable, name+"."+l.Namespace+".svc"))
	return &Webhook{lab: l, pod: server, service: name}
}

// Register has the API server send new pods of the selected namespaces to the
// webhook, and returns once a dry run in the namespace witness gets there from every API server.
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
	w.pod.Ready(ctx)
	name := lab.Unique("haruspex")
	configuration := &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: name + ".haruspex.dev",
			ClientConfig: admissionv1.WebhookClientConfig{
				Service: &admissionv1.ServiceReference{
					Namespace: l.Namespace, Name: w.service, Path: new("/" + string(behaviour)),
				},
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
	awaitCalls(ctx, l, behaviour, witness)
}

var errNotCalled = errors.New("an API server admits pods without it")

func awaitCalls(ctx context.Context, l *lab.Lab, behaviour mutator.Behaviour, namespace string) {
	const doing = "waiting for the API server to call the webhook"
	servers, body := l.APIServers(), lab.JSON(l.PodSpec(pod.InNamespace(namespace)))
	calls := func(ctx context.Context, server kubernetes.Interface) error {
		result := server.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").
			Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body(body).
			WarningHandler(rest.NoWarnings{}).Do(ctx)
		isOurs := func(warning utilnet.WarningHeader) bool { return warning.Text == behaviour.Warning() }
		if slices.ContainsFunc(result.Warnings(), isOurs) {
			return nil
		}
		if result.Error() != nil {
			return result.Error()
		}
		return errNotCalled
	}
	var obstacle error
	lab.Within(ctx, settleWithin, doing, func(ctx context.Context) (bool, error) {
		obstacle = servers.Ask(ctx, calls)
		// A call fails until the Service leads to the pod.
		return !errors.Is(obstacle, errNotCalled) && !apierrors.IsInternalError(obstacle), nil
	})
	lab.Check(obstacle, doing)
}
