package runner

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/provision"
	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/framework/internal/worker"
)

// InWorkers is the Experiment of claims that observe for themselves. Each gets one attempt.
func InWorkers(ctx context.Context, draft *Draft, _ *provision.Site, run session.Session) error {
	r := draft.runner
	schedule(ctx, draft.claims, r.Seed, r.Parallel, func(c *catalog.Claim) {
		task, started := r.Display.Start(c.ID), time.Now()
		observation := worker.Observe(ctx, run, c)
		task.End()
		draft.Record(c, observation, started)
	})
	return nil
}

// schedule calls try for up to parallel claims at once, in an order that the seed
// fixes, and then for each claim that asks to be alone. It starts none after ctx ends.
func schedule(ctx context.Context, claims []*catalog.Claim, seed int64, parallel int, try func(*catalog.Claim)) {
	order := slices.Clone(claims)
	rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	for _, round := range []struct {
		alone bool
		limit int
	}{{false, parallel}, {true, 1}} {
		var group errgroup.Group
		group.SetLimit(round.limit)
		for _, c := range order {
			if c.Alone != round.alone {
				continue
			}
			group.Go(func() error {
				if ctx.Err() == nil {
					try(c)
				}
				return nil
			})
		}
		_ = group.Wait()
	}
}
