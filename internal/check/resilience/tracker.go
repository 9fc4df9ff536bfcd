package resilience

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	pollEvery = 250 * time.Millisecond
	// blindFor is how long the game goes on with no news of the pods or of the load.
	blindFor = 10 * time.Second
)

// reading is the part of a snapshot that is kept.
type reading struct {
	at     time.Time
	wanted int
	// serving are the pods that are ready and not stopping.
	serving, stopping []types.UID
}

// tracker reads a workload again and again, until its context ends.
type tracker struct {
	mu       sync.Mutex
	latest   snapshot
	readings []reading
	failure  error
}

func track(ctx context.Context, client kubernetes.Interface, w disrupt.Workload) *tracker {
	t, known := &tracker{}, newOwners(client)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(blindFor))
		defer cancel()
		t.note(takeSnapshot(ctx, known, w))
	}, pollEvery)
	return t
}

func (t *tracker) note(s snapshot, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure = err; err != nil {
		return
	}
	r := reading{at: s.at, wanted: s.wanted()}
	for _, p := range s.pods {
		if isStopping(p) {
			r.stopping = append(r.stopping, p.UID)
		} else if isServing(p) {
			r.serving = append(r.serving, p.UID)
		}
	}
	t.latest, t.readings = s, append(t.readings, r)
}

func (t *tracker) history() []reading {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.readings)
}

func (t *tracker) last() snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest
}

// next returns a snapshot whose reading began after this call, so it shows all that the caller has done.
func (t *tracker) next(ctx context.Context) (s snapshot, _ error) {
	asked := time.Now()
	failure := errors.New("the API server is slow")
	err := wait.PollUntilContextTimeout(ctx, glanceEvery, timescale.Stretch(blindFor), true,
		func(context.Context) (bool, error) {
			t.mu.Lock()
			defer t.mu.Unlock()
			if s = t.latest; t.failure != nil {
				failure = t.failure
			}
			return s.at.After(asked), nil
		})
	switch {
	case ctx.Err() != nil:
		return s, context.Cause(ctx)
	case err != nil:
		return s, fmt.Errorf("the workload could not be read: %s", disclose.WithoutValues(failure))
	default:
		return s, nil
	}
}

// await returns the first snapshot that is done, or the last one within the limit.
func (t *tracker) await(
	ctx context.Context, limit time.Duration, done func(snapshot) bool,
) (s snapshot, isDone bool, err error) {
	for deadline := time.Now().Add(limit); ; {
		if s, err = t.next(ctx); err != nil {
			return s, false, err
		}
		if isDone = done(s); isDone || s.at.After(deadline) {
			return s, isDone, nil
		}
	}
}
