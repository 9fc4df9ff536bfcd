package run

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/reports"
)

// noPool is the pool of nodes that lack the label. No label can have this value.
const noPool = "(none)"

// NodesToTry names those of --each-node or --node-pools, and is empty without them.
func (o Options) NodesToTry(on target.Target, claims []*catalog.Claim) ([]reports.NodeVerdict, error) {
	if !o.EachNode && o.NodePools == "" {
		return nil, nil
	}
	eligible, err := on.EligibleNodes()
	if err != nil {
		return nil, fmt.Errorf("--each-node: %w", err)
	}
	chosen := o.choose(eligible)
	if len(chosen) == 1 && chosen[0].Pool == noPool {
		return nil, exit.With(exit.Usage, fmt.Errorf("--node-pools: no eligible node has the label %s", o.NodePools))
	}
	perNode := slices.DeleteFunc(slices.Clone(claims), func(c *catalog.Claim) bool { return !c.IsPerNode() })
	if len(perNode)*len(chosen) > reports.MaxNodeVerdicts {
		return nil, exit.With(exit.Usage,
			fmt.Errorf("%d claims on %d nodes are more than the %d verdicts that a report holds; "+
				"use --node-pools, --node-selector or --shard",
				len(perNode), len(chosen), reports.MaxNodeVerdicts))
	}
	return chosen, nil
}

// choose returns all the nodes or, with --node-pools, the first of each pool.
func (o Options) choose(eligible []corev1.Node) (chosen []reports.NodeVerdict) {
	seen := map[string]bool{}
	for _, node := range eligible {
		if o.NodePools == "" {
			chosen = append(chosen, reports.NodeVerdict{Node: node.Name})
			continue
		}
		pool := cmp.Or(node.Labels[o.NodePools], noPool)
		if !seen[pool] {
			seen[pool] = true
			chosen = append(chosen, reports.NodeVerdict{Node: node.Name, Pool: pool})
		}
	}
	return chosen
}
