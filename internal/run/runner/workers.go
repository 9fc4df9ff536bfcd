package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/reports"
)

// InWorkers is the Experiment of claims that observe for themselves. Each gets one attempt on each of its nodes.
func InWorkers(ctx context.Context, draft *Draft, site *provision.Site, run session.Session) error {
	r := draft.runner
	nodes, err := r.NodesToTry(site, draft.claims)
	if err != nil {
		return err
	}
	c := crew{draft: draft, site: site, run: run, nodes: nodes, slots: make(chan struct{}, r.Parallel)}
	schedule(ctx, draft.claims, r.Seed, r.Parallel, func(claim *catalog.Claim) {
		task := r.Display.Start(claim.ID)
		defer task.End()
		c.try(ctx, claim, time.Now())
	})
	return nil
}

// NodesToTry names those of --each-node, and is empty without it.
func (o Options) NodesToTry(site *provision.Site, claims []*catalog.Claim) (chosen []reports.NodeVerdict, _ error) {
	if !o.EachNode && o.NodePools == "" {
		return nil, nil
	}
	eligible, err := site.EligibleNodes()
	if err != nil {
		return nil, fmt.Errorf("--each-node: %w", err)
	}
	const noPool = "(none)" // no label can have this value
	pools := map[string]bool{}
	for _, node := range eligible {
		one := reports.NodeVerdict{Node: node.Name}
		if o.NodePools != "" {
			one.Pool = cmp.Or(node.Labels[o.NodePools], noPool)
		}
		if one.Pool == "" || !pools[one.Pool] {
			chosen, pools[one.Pool] = append(chosen, one), true
		}
	}
	if len(pools) == 1 && pools[noPool] {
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

// crew keeps at most --parallel workers going, over all claims and nodes.
type crew struct {
	draft *Draft
	site  *provision.Site
	run   session.Session
	nodes []reports.NodeVerdict
	slots chan struct{}
}

func (c crew) try(ctx context.Context, claim *catalog.Claim, started time.Time) {
	if c.site.Access != nil {
		if skip, finding, err := c.site.Access.Obstacle(ctx, claim.Needs); err != nil {
			c.draft.Record(claim, worker.Observation{Failure: err.Error()}, started)
			return
		} else if skip != nil {
			c.draft.Record(claim, worker.Observation{Skip: skip, Finding: finding}, started)
			return
		}
	}
	if len(c.nodes) == 0 || !claim.IsPerNode() {
		c.draft.Record(claim, c.observe(ctx, claim, c.run.Node), started)
		return
	}
	observations := make([]worker.Observation, len(c.nodes))
	var group errgroup.Group
	if group.SetLimit(cap(c.slots)); claim.Alone {
		group.SetLimit(1)
	}
	for i, node := range c.nodes {
		group.Go(func() error {
			observations[i] = c.observe(ctx, claim, node.Node)
			return nil
		})
	}
	_ = group.Wait()
	c.draft.recordNodes(claim, c.nodes, observations, started)
}

func (c crew) observe(ctx context.Context, claim *catalog.Claim, node string) worker.Observation {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	if ctx.Err() != nil {
		return worker.Observation{Failure: "the run was interrupted"}
	}
	run := c.run
	if run.Node = node; run.Peer == node {
		run.Peer = c.run.Node
	}
	observation := worker.Observe(ctx, run, claim)
	if run.SharedNamespace() != "" { // the next claim finds the namespace, and its quota, as this one did
		if err := run.SweepAndWait(ctx); err != nil && ctx.Err() == nil {
			observation.CleanupError = cmp.Or(observation.CleanupError, err.Error())
		}
	}
	return observation
}

// recordNodes is Record for a claim that was observed on several nodes.
func (d *Draft) recordNodes(
	c *catalog.Claim, nodes []reports.NodeVerdict, observations []worker.Observation, started time.Time,
) {
	nodes, entries, files := slices.Clone(nodes), make([]reports.Claim, len(nodes)), reports.Files{}
	var probed []string
	var cleanupError string
	for i, observation := range observations {
		if observation.Evidence != nil && !slices.Contains(observation.Nodes, nodes[i].Node) {
			observation.Failure = "the claim put its pods on other nodes"
		}
		entry, evidence := d.runner.judge(c, observation)
		n := &nodes[i]
		n.Verdict = entry.Verdict
		n.Fidelity = entry.Fidelity
		n.Reason = entry.Reason
		n.Skip = entry.Skip
		n.Fault = entry.Fault
		if d.runner.redactor.All(&n.Node, &n.Pool); entry.Evidence != "" {
			n.Evidence = reports.NodeEvidencePath(c.ID, i)
			files[n.Evidence] = evidence
		}
		entries[i] = entry
		probed = append(probed, observation.Nodes...)
		cleanupError = cmp.Or(cleanupError, entry.CleanupError)
	}
	worst := entries[0].Worst(nodes)
	entry := entries[worst]
	entry.Nodes, entry.CleanupError, files[entry.Evidence] = nodes, cleanupError, files[nodes[worst].Evidence]
	if !entry.Outcome().IsGood() {
		entry.Reason = "on " + nodes[worst].Title() + ": " + entry.Reason
	}
	d.enter(c, entry, files, probed, started)
}
