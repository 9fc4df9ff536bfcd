package run

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/reports"
)

// Suites is the Experiment of the claims that suites have registered. Each is observed by a worker process,
// and gets one attempt on each of its nodes.
type Suites struct{ Selection catalog.Selection }

// Select applies the profile and the patterns.
func (s Suites) Select() ([]*catalog.Claim, error) { return s.Selection.Claims() }

// Observe keeps at most --parallel workers going, over all claims and nodes.
func (Suites) Observe(ctx context.Context, setup Setup) iter.Seq2[Observed, error] {
	return func(yield func(Observed, error) bool) {
		nodes, err := setup.Options.NodesToTry(setup.Target, setup.Claims)
		if err != nil {
			yield(Observed{}, err)
			return
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop() // if the caller has had enough, no more workers start
		pool := workerPool{Setup: setup, nodes: nodes, slots: make(chan struct{}, setup.Options.workers()), pauses: &pauses{}}
		all := setup.Printer.Start("try the claims")
		defer all.End()
		results := make(chan Observed, len(setup.Claims))
		go func() {
			defer close(results)
			scheduler{
				seed: setup.Options.Seed, parallel: cap(pool.slots), isReady: pool.isReady,
				onNewCluster: setup.Session.Kind.Disposable,
				try:          func(claim *catalog.Claim) { results <- pool.try(ctx, claim) },
			}.run(ctx, setup.Claims)
		}()
		done := 0
		for observed := range results {
			done++
			all.Detail(fmt.Sprintf("%d of %d are done", done, len(setup.Claims)))
			if !yield(observed, nil) {
				return
			}
		}
	}
}

type workerPool struct {
	Setup
	// nodes are those of --each-node.
	nodes  []reports.NodeVerdict
	slots  chan struct{}
	pauses *pauses
}

// isReady has a claim that must be alone wait for every add-on, and any other for its own.
func (p workerPool) isReady(claim *catalog.Claim) bool {
	switch {
	case p.pauses.isPaused():
		return false
	case p.supplier == nil:
		return true
	case claim.Alone:
		return p.supplier.IsReadyFor(catalog.Needs(p.Claims))
	default:
		return p.supplier.IsReadyFor(claim.Needs)
	}
}

func (p workerPool) try(ctx context.Context, claim *catalog.Claim) Observed {
	defer p.Printer.Start(claim.ID).End()
	observed, started := Observed{Claim: claim}, time.Now()
	skip, finding, err := p.Target.Obstacle(ctx, claim.Needs)
	switch {
	case err != nil:
		observed.Observation = worker.Observation{Failure: err.Error()}
	case skip != nil:
		observed.Observation = worker.Observation{Skip: skip, Finding: finding}
	case len(p.nodes) > 0 && claim.IsPerNode():
		observed.perNode = p.observeOnEachNode(ctx, claim)
	default:
		observed.Observation = p.observe(ctx, claim, p.Session.Nodes.Main)
	}
	observed.Duration = time.Since(started) - observed.Observation.PausedFor
	return observed
}

func (p workerPool) observeOnEachNode(ctx context.Context, claim *catalog.Claim) []nodeObservation {
	observations := make([]nodeObservation, len(p.nodes))
	var group errgroup.Group
	group.SetLimit(cap(p.slots))
	if claim.Alone {
		group.SetLimit(1)
	}
	for i, node := range p.nodes {
		group.Go(func() error {
			observations[i] = nodeObservation{node, p.observe(ctx, claim, node.Node)}
			return nil
		})
	}
	_ = group.Wait() // none fails
	return observations
}

func (p workerPool) observe(ctx context.Context, claim *catalog.Claim, node string) worker.Observation {
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	p.pauses.awaitEnd() // with --each-node, a claim starts again for each node
	if ctx.Err() != nil {
		return worker.Observation{Failure: "the run was interrupted"}
	}
	s := p.Session
	if p.supplier != nil {
		s = p.supplier.Supply(s)
	}
	if node == s.Nodes.Peer {
		s.Nodes.Peer = s.Nodes.Main
	}
	s.Nodes.Main = node
	var pause func(worker.Observation)
	if p.Options.Pause {
		pause = func(seen worker.Observation) { p.pauses.hold(ctx, p.Printer.runner, claim, s, seen) }
	}
	observation := worker.ObserveAndPause(ctx, s, claim, pause)
	if s.SharedNamespace() != "" { // the next claim finds the namespace, and its quota, as this one did
		if err := s.SweepAndWait(ctx); err != nil && ctx.Err() == nil {
			observation.CleanupError = cmp.Or(observation.CleanupError, err.Error())
		}
	}
	return observation
}
