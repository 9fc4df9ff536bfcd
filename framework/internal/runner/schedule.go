package runner

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/provision"
	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/framework/internal/worker"
)

// Try gives each claim of the draft one attempt, and prints its verdict.
func (r *Runner) Try(ctx context.Context, draft *Draft, site *provision.Site, run session.Session) {
	report, notSelected := draft.Report, draft.Report.Target.NotSelected
	report.Environment, report.Target = site.Environment, site.Target
	report.Target.NotSelected = notSelected
	var mu sync.Mutex
	_ = draft.timeline.Time("claims", func() error {
		schedule(ctx, draft.claims, r.Seed, r.Parallel, func(c *catalog.Claim) {
			task, started := r.Display.Start(c.ID), time.Now()
			observation := worker.Observe(ctx, run, c)
			task.End()
			entry := observation.Judge(c)
			entry.DurationSeconds = time.Since(started).Round(time.Millisecond).Seconds()

			mu.Lock()
			defer mu.Unlock()
			report.Claims[slices.Index(draft.claims, c)] = entry
			if entry.Evidence != "" {
				draft.evidence[entry.Evidence] = observation.Evidence
			}
			if node := observation.Node; node != "" && !slices.Contains(report.Target.NodesProbed, node) {
				report.Target.NodesProbed = append(report.Target.NodesProbed, node)
			}
			r.printVerdict(entry)
		})
		return nil
	})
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
