package autoscale

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

// slowModel takes half a second a request and has room for all, so its concurrency is half its rate.
func slowModel(name string) traffic.Server {
	return traffic.Server{Names: []string{name}, Takes: 500 * time.Millisecond, Workers: 200}
}

func knativeService(ctx context.Context, l *lab.Lab) serving.Arm {
	spec := l.PodSpec(serving.Serving(slowModel(serving.Trial))).Spec
	container := spec.Containers[0]
	container.Ports = []corev1.ContainerPort{{ContainerPort: traffic.Port}}
	container.ReadinessProbe = nil
	container.SecurityContext = nil
	scaler := fmt.Sprintf(`apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: %[1]s
  labels: {networking.knative.dev/visibility: cluster-local}
spec:
  template:
    metadata:
      labels: {%[2]s: %[1]s}
      annotations:
        autoscaling.knative.dev/target: "2"
        autoscaling.knative.dev/target-utilization-percentage: "100"
        autoscaling.knative.dev/window: 6s
        autoscaling.knative.dev/max-scale: "10"
`, serving.Trial, serving.ModelLabel)
	// The pod's part names the user's registry and pull secret, so it stays out of the evidence.
	service := l.CreateYAML(ctx, scaler+fmt.Sprintf(`    spec:
      timeoutSeconds: 45
      containers: [%s]
      imagePullSecrets: %s
`, lab.JSON(container), lab.JSON(append([]corev1.LocalObjectReference{}, spec.ImagePullSecrets...))))
	type status struct {
		Conditions []metav1.Condition
		Address    struct{ URL string }
	}
	var current status
	if !lab.Within(ctx, time.Minute, "waiting for Knative", func(ctx context.Context) (bool, error) {
		current = lab.StatusOf[status](ctx, service)
		return meta.IsStatusConditionTrue(current.Conditions, "Ready"), nil
	}) {
		lab.Abandon("the Knative Service is not ready after a minute: %s", unmet(current.Conditions))
	}
	return serving.Arm{URL: current.Address.URL, Scaler: scaler}
}

// unmet leaves out the conditions' messages, which quote what admission said of the pod.
func unmet(conditions []metav1.Condition) string {
	var parts []string
	for _, c := range conditions {
		if c.Status != metav1.ConditionTrue {
			parts = append(parts, fmt.Sprintf("%s is %s (%s)", c.Type, c.Status, c.Reason))
		}
	}
	return strings.Join(parts, ", ")
}

func held(t timeline) (slowest int64) {
	for _, s := range t.Seconds {
		slowest = max(slowest, s.SlowestMs)
	}
	return slowest
}

var knativeScalesFromZero = claim.Describe(claim.Claim[timeline]{
	ID:       "autoscale/knative-scales-from-zero",
	Revision: 2,
	Statement: "Knative buffers and answers requests to a service at zero replicas, loses none, and scales the service " +
		"with its concurrency.",
	Method: claim.Method{
		Trial: "A service with a concurrency target of 2 scales to zero. It then gets 1, 5 and no concurrent requests. " +
			"It must scale to 1, 3 and 0 replicas, each within 90 s. Every request must be answered.",
		Control: "A plain Deployment at zero replicas gets the same load, and answers no request.",
	},
	Remedy:  "Check that enable-scale-to-zero is on, and that the activator and the networking layer are ready.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   []need.Need{need.Knative, serving.Deployments, need.RootPods},
	Timeout: timeout,
	Takes:   time.Minute,
	Timed:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
		r := serving.NewRig(ctx, l)
		control, trial := serving.Arm{URL: serving.Deploy(ctx, l, slowModel(serving.Control), 0)}, knativeService(ctx, l)
		r.AwaitReady(ctx)
		arms := r.Run(ctx, trial, control,
			serving.Step{},
			serving.Step{PerSecond: 2, Trial: 1},
			serving.Step{PerSecond: 10, Trial: 3},
			serving.Step{})
		lab.Check(checkKnativeNotStarved(arms.Trial), "the load did not run as designed")
		lab.Check(checkKnativeWasAwaited(arms.Trial), "the load did not run as designed")
		return arms
	},
	Premise: serving.BeLoadedAt(0, 2, 10, 0),
	Control: And(serving.SettleAt(0, 0, 0, 0), loseEveryRequest),
	Holds: And(serving.SettleAt(0, 1, 3, 0), WithTransform(func(t timeline) int {
		lost, _ := t.Lost()
		return lost
	}, Show("no request to be lost", func(lost int) bool { return lost == 0 }))),
	Finding: func(t timeline) string {
		_, sent := t.Lost()
		return fmt.Sprintf("all %d requests answered, the slowest in %d ms; %s", sent, held(t), t.Reactions())
	},
})
