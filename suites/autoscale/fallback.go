package autoscale

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// A workload counts as cut off after a few polls with no value, and as left alone after several decisions.
const cutOffSeconds, leftAloneSeconds = 15, 60

var sourceLosses = []traffic.Loss{
	traffic.Refused, traffic.Nameless, traffic.Hangs, traffic.Unavailable, traffic.Unauthorized, traffic.Garbled,
	traffic.Empty,
}

func beCutOff() types.GomegaMatcher {
	return Every(Show("one replica while there was a metric, and then no metric", func(w stranded) bool {
		return w.Before == usualReplicas && w.SilentFor >= cutOffSeconds
	}))
}

func fellBack(w stranded) (bool, error) {
	if w.After == usualReplicas && w.SilentFor < leftAloneSeconds {
		return false, fmt.Errorf("%s had been without its metric for only %d s", w.name(), w.SilentFor)
	}
	return w.After == fallbackReplicas, nil
}

func haveFallenBack() types.GomegaMatcher {
	return Decide(fmt.Sprint(fallbackReplicas, " replicas"), fellBack)
}

func coverEachLoss(workloads []stranded) bool {
	return slices.EqualFunc(workloads, sourceLosses, func(w stranded, loss traffic.Loss) bool { return w.Loss == loss })
}

var fallbackOnEachLoss = claim.Describe(claim.Claim[[]stranded]{
	ID: "autoscale/keda-fallback-on-each-loss",
	Statement: "KEDA sets a workload to its fallback replica count when its metric source refuses connections, " +
		"loses its name, hangs, answers 503 or 401, or gives a garbled or an empty result.",
	Method: claim.Method{
		Trial: `Seven workloads have one replica, a fallback of 3 and ignoreNullValues: "false". ` +
			"Each reads a stand-in for Prometheus, and then loses it in one of those ways. Each must be set to 3 replicas.",
		Control: "Seven workloads with no fallback lose it in the same ways, and stay at one replica.",
	},
	Remedy:  "Look at the ScaledObject's Fallback condition and its health, and at its HorizontalPodAutoscaler's events.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   outageNeeds,
	Timeout: timeout,
	Takes:   90 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]stranded] {
		var trial, control []stranded
		for _, loss := range sourceLosses {
			trial, control = append(trial, stranded{Loss: loss, HasFallback: true}), append(control, stranded{Loss: loss})
		}
		seen := runOutage(ctx, l, slices.Concat(trial, control))
		return claim.Arms[[]stranded]{Trial: seen[:len(trial)], Control: seen[len(trial):]}
	},
	Premise: And(Show("a workload for each loss", coverEachLoss), beCutOff()),
	Control: Every(HaveField("After", BeEquivalentTo(usualReplicas))),
	Holds:   Every(haveFallenBack()),
})

var lostSecret = claim.Describe(claim.Claim[[]stranded]{
	ID:        "autoscale/lost-secret-starts-no-fallback",
	Statement: "When a trigger's token is revoked and its Secret is deleted, KEDA does not start the workload's fallback.",
	Method: claim.Method{
		Trial: "A workload has one replica and a fallback of 3. Its metric source starts to answer 401, " +
			"and the Secret with its token is deleted. It is watched for 2 minutes.",
		Control: "If the Secret stays, the same 401 sets the workload to 3 replicas.",
	},
	Remedy: "Update a trigger's Secret in place, and never delete it first. " +
		"Alert on a ScaledObject that is not Ready, because its workload is no longer scaled.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   outageNeeds,
	Timeout: timeout,
	Takes:   150 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[[]stranded] {
		seen := runOutage(ctx, l, []stranded{
			{Loss: traffic.SecretDeleted, HasFallback: true}, {Loss: traffic.Unauthorized, HasFallback: true},
		})
		return claim.Arms[[]stranded]{Trial: seen[:1], Control: seen[1:]}
	},
	Premise: And(Every(HaveField("HasFallback", true)), beCutOff()),
	Control: Every(haveFallenBack()),
	Holds:   Every(Not(haveFallenBack())),
})
