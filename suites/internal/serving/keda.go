package serving

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/timescale"
)

// KEDANeeds are those of StartPrometheus and Scaled.
var KEDANeeds = []need.Need{need.KEDA, need.Prometheus, Deployments}

const prometheusPort = 9090

// Prometheus is a server of the claim's own, which reads the rig's pods every second.
type Prometheus struct {
	*lab.Pod
	lab *lab.Lab
}

// StartPrometheus starts one. It finds the pods through a headless Service, and so needs no rights.
func StartPrometheus(ctx context.Context, l *lab.Lab) *Prometheus {
	lab.Create(ctx, l, l.Client.CoreV1().Services(l.Namespace), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "scraped"},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{ScrapedLabel: "true"}},
	})
	config := lab.Create(ctx, l, l.Client.CoreV1().ConfigMaps(l.Namespace), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "prometheus"},
		Data: map[string]string{"prometheus.yml": fmt.Sprintf(`global: {scrape_interval: 1s}
scrape_configs:
  - job_name: models
    dns_sd_configs: [{names: [scraped], type: A, port: %d, refresh_interval: 1s}]
`, traffic.Port)},
	})
	source := corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: config.Name}},
	}
	return &Prometheus{
		lab: l,
		Pod: l.Pod(ctx, l.Running(need.Prometheus), punctual, pod.Volume("config", source), pod.EmptyDir("data"),
			pod.ReadyWhenListening(prometheusPort),
			pod.Doing([]string{
				"--config.file=" + pod.MountPath("config") + "/prometheus.yml",
				"--storage.tsdb.path=" + pod.MountPath("data"),
			})),
	}
}

// URL waits for it to listen.
func (p *Prometheus) URL(ctx context.Context) string {
	return "http://" + net.JoinHostPort(p.Ready(ctx).Status.PodIP, strconv.Itoa(prometheusPort))
}

// LoseModels changes a selector, so that Prometheus runs on and finds only the generator.
func (p *Prometheus) LoseModels(ctx context.Context) {
	p.lab.Object(corev1.SchemeGroupVersion.WithKind("Service"), p.Namespace, "scraped").
		Merge(ctx, fmt.Appendf(nil, `{"spec": {"selector": {%q: "generator"}}}`, ModelLabel))
}

// Scaling is what a ScaledObject says, beyond 10 requests a second for each replica.
type Scaling struct {
	Min, Max int32
	// Metric defaults to traffic.ArrivedMetric.
	Metric string
	// Fallback is the replicas to have while the query fails. Zero is no fallback.
	Fallback int32
	// EmptyIsAnError sets ignoreNullValues to false.
	EmptyIsAnError bool
}

// QuickBehavior is a HorizontalPodAutoscaler's behavior that delays no decision at the default sync period, in YAML.
// A metric dips for some seconds after each change of size. With a shorter period and no window, the autoscaler would
// answer that dip, and flap.
const QuickBehavior = `{scaleDown: {stabilizationWindowSeconds: 12}, ` +
	`scaleUp: {stabilizationWindowSeconds: 0, policies: [{type: Pods, value: 10, periodSeconds: 1}]}}`

// Scaled puts a model under a ScaledObject whose trigger is this Prometheus.
func (p *Prometheus) Scaled(ctx context.Context, model, url string, s Scaling) Arm {
	scaler := fmt.Sprintf(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {name: %[1]s}
  minReplicaCount: %d
  maxReplicaCount: %d
  pollingInterval: 1
  cooldownPeriod: 3
  advanced: {horizontalPodAutoscalerConfig: {behavior: %s}}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: %s
        query: sum(rate(%s{model=%[1]q}[5s]))
        threshold: "10"
        ignoreNullValues: "%[7]t"
`, model, s.Min, s.Max, QuickBehavior, p.URL(ctx),
		cmp.Or(s.Metric, traffic.ArrivedMetric), !s.EmptyIsAnError)
	if s.Fallback > 0 {
		scaler += fmt.Sprintf("  fallback: {failureThreshold: 2, replicas: %d}\n", s.Fallback)
	}
	object := p.lab.CreateYAML(ctx, scaler)
	// With no operator nothing would be found out about scaling, and the wait would be long.
	if !lab.Within(ctx, operatorActsWithin, "waiting for KEDA", func(ctx context.Context) (bool, error) {
		return lab.StatusOf[struct{ HPAName string }](ctx, object).HPAName != "", nil
	}) {
		lab.Abandon("waited %s for KEDA's operator to take up the ScaledObject", timescale.Stretch(operatorActsWithin))
	}
	return Arm{URL: url, Scaler: scaler}
}

const operatorActsWithin = 30 * time.Second
