package chaos

import (
	"context"
	"sync"
	"time"

	"github.com/haruspex/haruspex/internal/timescale"
)

const answersWithin = 3 * time.Second

type sighting struct {
	at   time.Time
	what string
}

// lookByTheClock waits for the first look and the last, so that the sightings span all that happens in between.
// stop returns them in the order in which they began.
func lookByTheClock(
	ctx context.Context, every time.Duration, look func(context.Context) string,
) (stop func() []*sighting) {
	var sightings []*sighting
	var looking, ticking sync.WaitGroup
	begin := func() {
		seen := &sighting{at: time.Now()}
		sightings = append(sightings, seen)
		looking.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(answersWithin))
			defer cancel()
			seen.what = look(ctx)
		})
	}
	begin()
	looking.Wait()
	stopped := make(chan struct{})
	ticking.Go(func() {
		ticks := time.Tick(every)
		for {
			select {
			case <-ctx.Done():
				return
			case <-stopped:
				begin()
				return
			case <-ticks:
				begin()
			}
		}
	})
	return func() []*sighting {
		close(stopped)
		ticking.Wait()
		looking.Wait()
		return sightings
	}
}
