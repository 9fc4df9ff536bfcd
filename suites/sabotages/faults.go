package sabotages

import (
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/fault"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID: "faults-do-nothing",
	Description: "Every native fault runs all its steps except the one that breaks something. " +
		"Claims must not pass when nothing was broken.",
	Apply: fault.MakeDuds,
	Obscures: []string{
		"chaos/userns-survives-restarts", "chaos/policy-survives-webhook-outage", "chaos/no-unmutated-pod-across-restart",
		"chaos/egress-holds-without-agent", "chaos/sandbox-expires-after-outage", "chaos/gpu-books-survive-restart",
		"chaos/autoscaler-recovers", "chaos/watch-list-is-complete", "userns/full-pool-stays-disjoint",
	},
})
