package need

import (
	"context"
	"fmt"
	"sync"

	"github.com/haruspex/haruspex/internal/host/engine"
)

// hostMemory is asked of the engine once, for all claims.
var hostMemory struct {
	sync.Once
	available int64
	known     bool
}

// Memory is room for a claim whose pods may take that many MiB together. lower says how to ask for less.
func Memory(mebibytes func() int64, lower string) Need {
	return Need{
		// Its pods request far less, and could crowd out a node's real ones.
		Name: "memory", Consent: Intrusive, Rights: []Right{ToReadNodes},
		// A kind node reports the whole host's memory as its own, however much of that is taken.
		Preflight: func(ctx context.Context) error {
			hostMemory.Do(func() { hostMemory.available, hostMemory.known = engine.AvailableMemory(ctx) })
			if hostMemory.known && hostMemory.available>>20 < mebibytes() {
				return fmt.Errorf("it may take %d MiB of memory, and the nodes' host has %d MiB available; %s",
					mebibytes(), hostMemory.available>>20, lower)
			}
			return nil
		},
		Check: func(_ context.Context, cluster Cluster) (*Missing, error) {
			if room := cluster.Node.Status.Allocatable.Memory().Value() >> 20; room < mebibytes() {
				return &Missing{
					Finding: fmt.Sprintf("the claim may take %d MiB of memory, and the node %s has %d MiB",
						mebibytes(), cluster.Node.Name, room),
					Supply: lower,
				}, nil
			}
			return nil, nil
		},
	}
}
