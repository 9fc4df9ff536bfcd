// Package autoscale holds the claims that autoscalers follow load. docs/serving.md gives the method.
package autoscale

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

const (
	// timeout has room for every step to take as long as it may.
	timeout = 8 * time.Minute
	// fullCycle outlasts the 5 s that a rate looks back, and then a HorizontalPodAutoscaler's period or its window.
	fullCycle = 22 * time.Second
)

type timeline = serving.Timeline

// underKEDA deploys the usual model twice, with so many replicas. A nil Scaling is no scaler.
func underKEDA(
	ctx context.Context, l *lab.Lab, replicas [2]int32, scalings [2]*serving.Scaling,
) (r *serving.Rig, p *serving.Prometheus, arms [2]serving.Arm) {
	r, p = serving.NewRig(ctx, l), serving.StartPrometheus(ctx, l)
	models := [2]string{serving.Trial, serving.Control}
	for i, model := range models {
		arms[i].URL = serving.Deploy(ctx, l, serving.Usual(model), replicas[i])
	}
	r.AwaitReady(ctx)
	for i, scaling := range scalings {
		if scaling != nil {
			arms[i] = p.Scaled(ctx, models[i], arms[i].URL, *scaling)
		}
	}
	return r, p, arms
}

var followsLoad = claim.Describe(claim.Claim[timeline]{
	ID: "autoscale/keda-follows-load",
	Statement: "With a target of 10 requests a second per replica, KEDA scales up to the replicas that the load " +
		"requires, latency recovers, and it scales down when the load stops.",
	Method: claim.Method{
		Trial: "A test server may have 1 to 10 replicas. It gets 26 requests a second, then 47, then none. " +
			"It must scale to 3, 5 and 1 replicas, each within 90 s. Latency must recover before each load ends.",
		Control: "The same server with no autoscaler gets the same load at the same time, and stays saturated.",
	},
	Remedy: "Look at the ScaledObject's conditions and its HorizontalPodAutoscaler's events. " +
		"KEDA's metrics server must be the one that serves external.metrics.k8s.io.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   serving.KEDANeeds,
	Timeout: timeout,
	Takes:   time.Minute,
	Timed:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
		r, _, arms := underKEDA(ctx, l, [2]int32{1, 1}, [2]*serving.Scaling{{Min: 1, Max: 10}})
		return r.Run(ctx, arms[0], arms[1],
			serving.Step{PerSecond: 26, Trial: 3, Control: 1, Prompt: serving.Trial},
			serving.Step{PerSecond: 47, Trial: 5, Control: 1, Prompt: serving.Trial},
			serving.Step{Trial: 1, Control: 1})
	},
	Premise: serving.BeLoadedAt(26, 47, 0),
	Control: And(serving.SettleAt(1, 1, 1), serving.EndSaturated(0, 1)),
	Holds:   And(serving.SettleAt(3, 5, 1), serving.EndPromptly(0, 1)),
	Finding: timeline.Reactions,
})

var respectsBounds = claim.Describe(claim.Claim[timeline]{
	ID:       "autoscale/keda-respects-bounds",
	Revision: 2,
	Statement: "KEDA keeps a workload within its minimum and maximum replicas, under a load that requires more than the " +
		"maximum and then under no load.",
	Method: claim.Method{
		Trial: "A test server may have 2 to 3 replicas. It gets enough load for 5, and then none. " +
			"A watch records every change of its replica count.",
		Control: "With bounds of 1 and 10, the same load scales it to 5 replicas and then to 1.",
	},
	Remedy:  "Check that nothing else scales the workload, and that nothing changes the ScaledObject at admission.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   serving.KEDANeeds,
	Timeout: timeout,
	Takes:   time.Minute,
	Timed:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
		r, _, arms := underKEDA(ctx, l, [2]int32{2, 2}, [2]*serving.Scaling{{Min: 2, Max: 3}, {Min: 1, Max: 10}})
		return r.Run(ctx, arms[0], arms[1],
			serving.Step{PerSecond: 47, Trial: 3, Control: 5, Hold: fullCycle},
			serving.Step{Trial: 2, Control: 1, Hold: fullCycle})
	},
	Premise: serving.BeLoadedAt(47, 0),
	Control: serving.SettleAt(5, 1),
	Holds: And(serving.SettleAt(3, 2), WithTransform(func(t timeline) []int32 {
		fewest, most := t.Extremes()
		return []int32{fewest, most}
	}, Show("never fewer than 2 replicas, nor more than 3", func(seen []int32) bool {
		return seen[0] >= 2 && seen[1] <= 3
	}))),
})

var loseEveryRequest = serving.Ending("every request to fail", func(s serving.Second) bool {
	return s.Sent > 0 && s.Failed == s.Sent
}, 1)

var scalesFromZero = claim.Describe(claim.Claim[timeline]{
	ID:        "autoscale/keda-scales-from-zero",
	Statement: "KEDA scales an idle workload to zero replicas, and scales it up again when there is demand.",
	Method: claim.Method{
		Trial: "A test server with a minimum of zero replicas is idle, gets 6 requests a second, and is idle again. " +
			"The metric comes from the client, since there is no replica to count requests.",
		Control: "A server at zero replicas with no autoscaler answers no request.",
	},
	Remedy: "Scale on a metric that exists at zero replicas, such as one from a gateway or a queue. " +
		"KEDA does not buffer requests, so they fail until the first replica is ready.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   serving.KEDANeeds,
	Timeout: timeout,
	Takes:   time.Minute,
	Timed:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
		r, _, arms := underKEDA(ctx, l, [2]int32{1, 0}, [2]*serving.Scaling{{Max: 10, Metric: traffic.SentMetric}})
		return r.Run(ctx, arms[0], arms[1],
			serving.Step{},
			serving.Step{PerSecond: 6, Trial: 1, Prompt: serving.Trial},
			serving.Step{})
	},
	Premise: serving.BeLoadedAt(0, 6, 0),
	Control: And(serving.SettleAt(0, 0, 0), loseEveryRequest),
	Holds:   And(serving.SettleAt(0, 1, 0), serving.EndPromptly(1)),
	Finding: timeline.Reactions,
})

var fallback = claim.Describe(claim.Claim[timeline]{
	ID:        "autoscale/keda-fallback",
	Statement: "While Prometheus is down, KEDA scales a workload from zero to its fallback replica count.",
	Method: claim.Method{
		Trial:   "An idle test server with a fallback of 2 replicas scales to zero. Its Prometheus is then deleted.",
		Control: "The same server with no fallback stays at zero.",
	},
	Remedy:  "Upgrade KEDA: earlier releases left a workload at zero when its scaler failed.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   serving.KEDANeeds,
	Timeout: timeout,
	Takes:   time.Minute,
	Timed:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
		r, prometheus, arms := underKEDA(ctx, l, [2]int32{1, 1}, [2]*serving.Scaling{{Max: 10, Fallback: 2}, {Max: 10}})
		return r.Run(ctx, arms[0], arms[1],
			serving.Step{},
			serving.Step{Trial: 2, Do: prometheus.Delete, Event: "Prometheus is deleted"})
	},
	Premise: And(serving.BeLoadedAt(0, 0), startFrom(0)),
	Control: serving.SettleAt(0, 0),
	Holds:   serving.SettleAt(0, 2),
	Finding: timeline.Reactions,
})

// startFrom is a Premise for a claim whose first phase only sets the stage.
func startFrom(replicas int32) types.GomegaMatcher {
	return WithTransform(
		timeline.Sizes,
		Show(fmt.Sprintf("the first phase to end with %d replicas", replicas), func(sizes []int32) bool {
			return sizes[0] == replicas
		}),
	)
}

// endsScaledDown says no only of a workload that kept its replicas, since that reads as "hazard absent".
func endsScaledDown(t timeline) (bool, error) {
	size := t.Sizes()[1]
	if size < 0 {
		return false, errors.New("the replicas did not settle after the metric was lost")
	}
	return size < 3, nil
}

var lostMetric = claim.Describe(claim.Claim[timeline]{
	ID:        "autoscale/lost-metric-scales-down",
	Revision:  2,
	Statement: "By default KEDA counts an empty query result as no load, and scales a busy workload down.",
	Method: claim.Method{
		Trial: "A test server has 3 replicas at 26 requests a second. " +
			"A selector is then changed so that Prometheus no longer scrapes its pods. The load continues.",
		Control: `With ignoreNullValues: "false" and a fallback of 3, it keeps its replicas and its latency stays low.`,
	},
	Remedy:  `Set ignoreNullValues: "false" on the Prometheus trigger, and give the ScaledObject a fallback.`,
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   serving.KEDANeeds,
	Timeout: timeout,
	Takes:   time.Minute,
	Timed:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[timeline] {
		r, prometheus, arms := underKEDA(ctx, l, [2]int32{1, 1}, [2]*serving.Scaling{
			{Min: 1, Max: 10},
			{Min: 1, Max: 10, EmptyIsAnError: true, Fallback: 3},
		})
		return r.Run(ctx, arms[0], arms[1], serving.Step{PerSecond: 26, Trial: 3, Control: 3},
			serving.Step{
				PerSecond: 26,
				Trial:     1,
				Control:   3,
				Prompt:    serving.Control,
				Hold:      fullCycle,
				Do:        prometheus.LoseModels,
				Event:     "Prometheus loses the models' pods",
			})
	},
	Premise: And(serving.BeLoadedAt(26, 26), startFrom(3)),
	Control: And(serving.SettleAt(3, 3), serving.EndPromptly(1)),
	Holds:   Decide("fewer than 3 replicas", endsScaledDown),
	Finding: timeline.Reactions,
})
