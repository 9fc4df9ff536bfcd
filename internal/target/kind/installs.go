package kind

import (
	"maps"
	"sync"

	"golang.org/x/sync/errgroup"
)

// installations are the add-ons that a run is installing. Call forget before the first.
type installations struct {
	group errgroup.Group

	mu sync.Mutex
	// pending has a channel for each, which is closed once it has ended.
	pending map[string]chan struct{}
	// failures has, by add-on, why it could not be installed.
	failures map[string]string
}

// forget lets the next session on the cluster try again what has failed.
func (i *installations) forget() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.pending, i.failures = map[string]chan struct{}{}, map[string]string{}
}

func (i *installations) start(name string, install func() error) {
	done := make(chan struct{})
	i.mu.Lock()
	i.pending[name] = done
	i.mu.Unlock()
	i.group.Go(func() error {
		defer close(done)
		i.noteFailure(name, install())
		return nil
	})
}

func (i *installations) noteFailure(name string, err error) {
	if err == nil {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.failures[name] = err.Error()
}

// ended returns a channel that is closed once the add-on's installation has ended, or if it has none.
func (i *installations) ended(name string) <-chan struct{} {
	i.mu.Lock()
	defer i.mu.Unlock()
	if done := i.pending[name]; done != nil {
		return done
	}
	none := make(chan struct{})
	close(none)
	return none
}

func (i *installations) hasEnded(name string) bool {
	select {
	case <-i.ended(name):
		return true
	default:
		return false
	}
}

func (i *installations) failed() map[string]string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return maps.Clone(i.failures)
}

func (i *installations) awaitAll() { _ = i.group.Wait() } // each has noted its own failure
