package autoscale

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

// A request costs 5 ms of CPU and a little for its connection, so this is 10 requests a second.
func requestingCPU(p *corev1.Pod) {
	p.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("56m")
}

// cpuScaler reads one container. A pod's CPU as a whole cannot be read if an injected sidecar has no request.
var cpuScaler = fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %[1]s}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: ContainerResource
      containerResource: {name: cpu, container: %s, target: {type: Utilization, averageUtilization: 100}}
  behavior: %s
`, serving.Trial, lab.ProbeContainer, serving.QuickBehavior)

func observeHPA(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
	r := serving.NewRig(ctx, l)
	deploy := func(name string) serving.Arm {
		model := serving.Usual(name)
		model.Burns = 5 * time.Millisecond
		return serving.Arm{URL: serving.Deploy(ctx, l, model, 1, requestingCPU)}
	}
	trial, control := deploy(serving.Trial), deploy(serving.Control)
	r.AwaitReady(ctx)
	trial.Scaler = cpuScaler
	l.CreateYAML(ctx, trial.Scaler)
	// One step that one decision can answer, because each takes a metric's window and a cycle.
	arms := r.Run(ctx, trial, control,
		serving.Step{PerSecond: 17, Trial: 2, Control: 1, Prompt: serving.Trial},
		serving.Step{Trial: 1, Control: 1})
	lab.Check(checkHPANotStarved(arms), "the load did not run as designed")
	return arms
}

var hpaFollowsCPU = claim.Describe(claim.Claim[timeline]{
	ID:       "autoscale/hpa-follows-cpu",
	Revision: 2,
	Statement: "A HorizontalPodAutoscaler scales up to the replicas that a container's CPU use requires, latency " +
		"recovers, and it scales down when the load stops.",
	Method: claim.Method{
		Trial: "A test server's CPU request covers 10 requests a second. It gets 17 a second, and then none. " +
			"It must scale to 2 replicas and then to 1, each within 90 s. Latency must recover before the load stops.",
		Control: "The same server with no autoscaler gets the same load at the same time, and stays saturated.",
	},
	Remedy:  "Check that `kubectl top pods` works, and look at the HorizontalPodAutoscaler's events.",
	Level:   claim.Required,
	Needs:   []need.Need{need.ResourceMetrics, serving.Deployments},
	Timeout: timeout,
	Timed:   true,
	Takes:   time.Minute,
	Observe: observeHPA,
	Premise: serving.BeLoadedAt(17, 0),
	Control: And(serving.SettleAt(1, 1), serving.EndSaturated(0)),
	Holds:   And(serving.SettleAt(2, 1), serving.EndPromptly(0)),
	Finding: timeline.Reactions,
})
