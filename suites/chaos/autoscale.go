package chaos

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

var scalerFaults = []string{"keda-operator-kill", chaos.PodKill, chaos.PodKill}

type recovery struct {
	// Timeline is on the clock of Load.
	Timeline chaos.Timeline   `json:"timeline"`
	Load     serving.Timeline `json:"load"`
}

func observeRecovery(ctx context.Context, l *lab.Lab) claim.Arms[recovery] {
	r, prometheus := serving.NewRig(ctx, l), serving.StartPrometheus(ctx, l)
	scaled := serving.Deploy(ctx, l, serving.Usual(serving.Trial), 2)
	fixed := serving.Deploy(ctx, l, serving.Usual(serving.Control), 1)
	r.AwaitReady(ctx)
	trial := prometheus.Scaled(ctx, serving.Trial, scaled, serving.Scaling{Min: 2, Max: 10})

	story := chaos.Begin(ctx, l)
	strike := func(ctx context.Context) {
		listOptions := metav1.ListOptions{LabelSelector: serving.ModelLabel + "=" + serving.Trial}
		replicas, err := l.Client.CoreV1().Pods(l.Namespace).List(ctx, listOptions)
		lab.Check(err, "listing the replicas")
		story.Inject(ctx, scalerFaults[0], chaos.Target{})
		for _, replica := range replicas.Items {
			story.Inject(ctx, chaos.PodKill, chaos.Target{Pod: &replica})
		}
	}
	arms := r.Run(ctx, trial, serving.Arm{URL: fixed}, serving.Step{PerSecond: 17, Trial: 2, Control: 1},
		serving.Step{
			PerSecond: 36,
			Trial:     4,
			Control:   1,
			Prompt:    serving.Trial,
			Do:        strike,
			Event:     "KEDA's operator and every replica are killed",
		})
	story.Heal(ctx)
	return claim.Arms[recovery]{
		Trial:   recovery{story.Timeline(), arms.Trial},
		Control: recovery{story.Timeline(), arms.Control},
	}
}

// recoverInTime is needed because a step goes on for some seconds past its limit, to see that the replicas stay.
var recoverInTime = WithTransform(func(t serving.Timeline) float64 { return t.Phases[1].ReactedIn },
	BeNumerically("<=", serving.ReactsWithin.Seconds()))

var autoscalerRecovers = claim.Describe(claim.Claim[recovery]{
	ID:       "chaos/autoscaler-recovers",
	Revision: 2,
	Statement: "After KEDA's operator and every replica are killed under load, the capacity that the load requires is " +
		"available within 90 s.",
	Method: claim.Method{
		Trial: "A test server has 2 replicas at 17 requests a second. Both replicas and the operator are killed as the " +
			"load rises to 36, so replacing the two pods is not enough. It must scale to 4 replicas, and latency must recover.",
		Control: "A server with no autoscaler gets the same load, and stays saturated.",
	},
	Remedy:  "Run two replicas of KEDA's operator. A new one serves no metrics until the old one's lease expires.",
	Level:   claim.Required,
	Profile: claim.Chaos,
	Needs:   append([]need.Need{need.Prometheus, serving.Deployments}, chaos.Needs(scalerFaults[:2]...)...),
	Alone:   true,
	Timeout: timeout,
	Timed:   true,
	Observe: observeRecovery,
	Premise: And(chaos.Suffer(scalerFaults...), HaveField("Load", serving.BeLoadedAt(17, 36))),
	Control: HaveField("Load", And(serving.SettleAt(1, 1), serving.EndSaturated(1))),
	Holds:   HaveField("Load", And(serving.SettleAt(2, 4), serving.EndPromptly(1), recoverInTime)),
	Finding: func(r recovery) string {
		lost, _ := r.Load.Lost()
		return fmt.Sprintf("capacity was back after %.0f s, and %d requests were lost", r.Load.Phases[1].ReactedIn, lost)
	},
})
