package run

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/internal/catalog"
)

// schedule calls try for up to parallel claims at once, in an order that the seed
// fixes, and then for each claim that asks to be alone. It starts none after ctx ends.
func schedule(ctx context.Context, claims []*catalog.Claim, seed int64, parallel int, try func(*catalog.Claim)) {
	order := slices.Clone(claims)
	rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	inTurn := func(claims []*catalog.Claim) {
		for _, c := range claims {
			if ctx.Err() == nil {
				try(c)
			}
		}
	}
	together, alone := queues(order)
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, queue := range together {
		group.Go(func() error {
			inTurn(queue)
			return nil
		})
	}
	_ = group.Wait()
	inTurn(alone)
}

// queues puts the claims of a lane in one queue, and each other in its own. Those that may take longest come first.
func queues(claims []*catalog.Claim) (together [][]*catalog.Claim, alone []*catalog.Claim) {
	for _, c := range claims {
		at := slices.IndexFunc(together, func(queue []*catalog.Claim) bool { return queue[0].Lane() == c.Lane() })
		switch {
		case c.Alone:
			alone = append(alone, c)
		case c.Lane() != "" && at >= 0:
			together[at] = append(together[at], c)
		default:
			together = append(together, []*catalog.Claim{c})
		}
	}
	length := func(queue []*catalog.Claim) (total time.Duration) {
		for _, c := range queue {
			total += c.Timeout
		}
		return total
	}
	slices.SortStableFunc(together, func(a, b []*catalog.Claim) int { return cmp.Compare(length(b), length(a)) })
	return together, alone
}
