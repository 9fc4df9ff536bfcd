package autoscale

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

const (
	usualReplicas, fallbackReplicas = 1, 3
	// fallsBackWithin has room for a cached name to expire, and then for several of the autoscaler's decisions.
	fallsBackWithin = 2 * time.Minute
	sourceLabel     = "haruspex.dev/source"
)

var outageNeeds = []need.Need{need.KEDA, serving.Deployments, need.Rights(
	need.To("patch", "services"), need.ToMake("secrets"), need.ToMake("triggerauthentications.keda.sh"),
)}

// stranded is a workload that loses its metric.
type stranded struct {
	Loss        traffic.Loss `json:"loss"`
	HasFallback bool         `json:"hasFallback"`
	// Before and After are the replicas that its Deployment asks for.
	Before int32 `json:"before"`
	After  int32 `json:"after"`
	// SilentFor is the seconds, at the end, since KEDA last got a value for it.
	SilentFor int `json:"silentFor"`
}

func (w stranded) name() string {
	if w.HasFallback {
		return "fallback-" + string(w.Loss)
	}
	return "plain-" + string(w.Loss)
}

// outage is a metric source that can fail, and the workloads that KEDA scales by it.
type outage struct {
	lab    *lab.Lab
	source *lab.Pod
	// domain makes names absolute. Otherwise a resolver would try a deleted Service's name in the node's search domains.
	domain string
}

// runOutage takes the metric from all the workloads at once, and returns what became of them.
func runOutage(ctx context.Context, l *lab.Lab, workloads []stranded) []stranded {
	o := outage{lab: l, source: l.Pod(ctx, serving.Sourcing, pod.Labelled(sourceLabel, "up"))}
	o.source.Ready(ctx)
	o.domain = o.ask(ctx, traffic.DomainPath)
	for _, w := range workloads {
		o.deploy(ctx, w)
	}
	lab.Await(ctx, "KEDA to read each workload's metric", func(ctx context.Context) (bool, error) {
		return len(o.silence(ctx)) == len(workloads), nil
	})
	// A fallback that needs no loss would show in this time, and one that a slow start caused would end.
	o.hold(ctx, workloads, func(stranded) int32 { return usualReplicas })
	before := o.replicas(ctx)
	o.ask(ctx, traffic.LosePath)
	for _, w := range workloads {
		o.cutOff(ctx, w)
	}
	o.hold(ctx, workloads, func(w stranded) int32 {
		if w.HasFallback {
			return fallbackReplicas
		}
		return usualReplicas
	})
	after, silence := o.replicas(ctx), o.silence(ctx)
	seen := slices.Clone(workloads)
	for i, w := range seen {
		seen[i].Before, seen[i].After, seen[i].SilentFor = before[w.name()], after[w.name()], silence[w.name()]
	}
	return seen
}

// deploy gives each workload its own Service and Secret, so that one can lose those and the others keep theirs.
func (o outage) deploy(ctx context.Context, w stranded) {
	l, name := o.lab, w.name()
	// The autoscaler's decision does not depend on the pods' running.
	serving.Deploy(ctx, l, serving.Usual(name), usualReplicas, pod.NeverScheduled)
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "source-" + name}, Spec: corev1.ServiceSpec{
		Selector: map[string]string{sourceLabel: "up"},
		Ports:    []corev1.ServicePort{{Port: traffic.Port, TargetPort: intstr.FromInt32(traffic.Port)}},
	}}
	if w.Loss == traffic.Nameless {
		service.Spec.ClusterIP = corev1.ClusterIPNone // a cached answer must not lead to an address that is no longer ours
	}
	lab.Create(ctx, l, l.Client.CoreV1().Services(l.Namespace), service)
	lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"token": lab.Unique("token")},
	})
	l.CreateYAML(ctx, fmt.Sprintf(`apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: %[1]s}
spec: {secretTargetRef: [{parameter: bearerToken, name: %[1]s, key: token}]}
`, name))
	scaler := fmt.Sprintf(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {name: %[1]s}
  minReplicaCount: %d
  maxReplicaCount: 10
  pollingInterval: 5
  advanced: {horizontalPodAutoscalerConfig: {behavior: %s}}
  triggers:
    - type: prometheus
      authenticationRef: {name: %[1]s}
      metadata:
        serverAddress: http://%[4]s.%s.%s:%d/%s/%[1]s
        authModes: bearer
        query: load
        threshold: "10"
        ignoreNullValues: "false"
`, name, usualReplicas, serving.QuickBehavior, service.Name, l.Namespace, o.domain, traffic.Port, w.Loss)
	if w.HasFallback {
		scaler += fmt.Sprintf("  fallback: {failureThreshold: 2, replicas: %d}\n", fallbackReplicas)
	}
	l.CreateYAML(ctx, scaler)
}

// cutOff makes the change in the cluster that a loss takes, if any.
func (o outage) cutOff(ctx context.Context, w stranded) {
	object := func(kind, name string) lab.Object {
		return o.lab.Object(corev1.SchemeGroupVersion.WithKind(kind), o.lab.Namespace, name)
	}
	switch w.Loss {
	case traffic.Refused:
		object("Service", "source-"+w.name()).Merge(ctx, []byte(`{"spec": {"selector": {"`+sourceLabel+`": "gone"}}}`))
	case traffic.Nameless:
		object("Service", "source-"+w.name()).Delete(ctx)
	case traffic.SecretDeleted:
		object("Secret", w.name()).Delete(ctx)
	}
}

// hold waits until every workload has had the wanted replicas for a whole cycle, or the time is up.
func (o outage) hold(ctx context.Context, workloads []stranded, wanted func(stranded) int32) {
	since := time.Now()
	lab.Within(ctx, fallsBackWithin, "watching the replicas", func(ctx context.Context) (bool, error) {
		replicas := o.replicas(ctx)
		if slices.ContainsFunc(workloads, func(w stranded) bool { return replicas[w.name()] != wanted(w) }) {
			since = time.Now()
		}
		return time.Since(since) >= fullCycle, nil
	})
}

func (o outage) replicas(ctx context.Context) map[string]int32 {
	deployments, err := o.lab.Client.AppsV1().Deployments(o.lab.Namespace).List(ctx, o.lab.OwnPods())
	lab.Check(err, "listing the Deployments")
	byName := map[string]int32{}
	for _, d := range deployments.Items {
		byName[d.Name] = *d.Spec.Replicas
	}
	return byName
}

func (o outage) silence(ctx context.Context) (seconds map[string]int) {
	lab.Check(json.Unmarshal([]byte(o.ask(ctx, traffic.SilencePath)), &seconds), "reading the metric source's record")
	return seconds
}

func (o outage) ask(ctx context.Context, path string) (body string) {
	answer := probe.Ask(ctx, o.source, probe.Get{URL: fmt.Sprint("http://127.0.0.1:", traffic.Port, path)})
	if answer.Status != http.StatusOK {
		lab.Abandon("the metric source answered %s with the status %d %s", path, answer.Status, answer.Failure)
	}
	return answer.Body
}
