package run

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/catalog"
)

// lookAgainEvery is how often the scheduler asks about a claim that is not ready.
const lookAgainEvery = 100 * time.Millisecond

// scheduler decides when each claim starts.
type scheduler struct {
	seed     int64
	parallel int
	// isReady reports whether the cluster has what the claim needs by now.
	isReady func(*catalog.Claim) bool
	try     func(*catalog.Claim)
	// onNewCluster is set if the cluster has nothing but what the run installs.
	onNewCluster bool
}

// run tries up to parallel claims at once, and then each claim that asks to be alone. It starts none after ctx ends.
func (s scheduler) run(ctx context.Context, claims []*catalog.Claim) {
	var together, alone []*catalog.Claim
	for _, c := range s.longestFirst(claims) {
		if c.Alone {
			alone = append(alone, c)
		} else {
			together = append(together, c)
		}
	}
	s.drain(ctx, together, s.parallel)
	s.drain(ctx, alone, 1)
}

// drain gives each free place to the first waiting claim that is ready, and whose lane is free.
// Of several places, it keeps the last for the first claim while that waits for an add-on.
func (s scheduler) drain(ctx context.Context, waiting []*catalog.Claim, places int) {
	var running []*catalog.Claim
	finished := make(chan *catalog.Claim)
	canStart := func(c *catalog.Claim) bool {
		if places > 1 && len(running) == places-1 && !s.isReady(waiting[0]) {
			return false
		}
		inItsLane := func(other *catalog.Claim) bool { return s.takeTurns(c, other) }
		return len(running) < places && !slices.ContainsFunc(running, inItsLane) && s.isReady(c)
	}
	for len(running) > 0 || len(waiting) > 0 && ctx.Err() == nil {
		if next := slices.IndexFunc(waiting, canStart); next >= 0 && ctx.Err() == nil {
			c := waiting[next]
			waiting, running = slices.Delete(waiting, next, next+1), append(running, c)
			go func() {
				s.try(c)
				finished <- c
			}()
			continue
		}
		select {
		case c := <-finished:
			running = slices.DeleteFunc(running, func(other *catalog.Claim) bool { return other == c })
		case <-time.After(lookAgainEvery):
		}
	}
}

func (s scheduler) takeTurns(a, b *catalog.Claim) bool {
	if a.Lane() == "" || a.Lane() != b.Lane() {
		return false
	}
	if !s.onNewCluster || a.LanePart() == "" || b.LanePart() == "" {
		return true
	}
	return a.LanePart() == b.LanePart()
}

// longestFirst counts a claim in a lane as long as all that it takes turns with. The seed orders those of one length.
func (s scheduler) longestFirst(claims []*catalog.Claim) []*catalog.Claim {
	length := map[*catalog.Claim]time.Duration{}
	for _, c := range claims {
		for _, other := range claims {
			if other == c || s.takeTurns(c, other) {
				length[c] += other.Takes
			}
		}
	}
	order := slices.Clone(claims)
	random := rand.New(rand.NewPCG(uint64(s.seed), 0))
	random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	slices.SortStableFunc(order, func(a, b *catalog.Claim) int { return cmp.Compare(length[b], length[a]) })
	return order
}
