package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	deleteWithin = 2 * time.Minute
	// deleteAttempts allows for a daemon that is still starting a node while the others are removed.
	deleteAttempts = 3
	kindLabel      = "io.x-k8s.kind.cluster"
)

// ErrNotDeleted means that part of a cluster is left.
var ErrNotDeleted = errors.New("the cluster is not fully deleted")

// Delete removes the peer, containers, volumes, network and record, whichever of them exist.
// It runs to its end even if ctx is cancelled. kind's own deletion knows neither the
// network nor a volume whose container was never made.
func (c *Cluster) Delete(ctx context.Context) error {
	peer, err := c.Peer()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotDeleted, err)
	}
	if peer != nil {
		if err := peer.Delete(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(deleteWithin))
	defer cancel()
	if err := c.checkSameEngine(ctx); err != nil {
		return err
	}
	attempts := 0
	err = poll(ctx, func() (bool, error) {
		err := c.removeFromEngine(ctx)
		if attempts++; err != nil && attempts < deleteAttempts {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return fmt.Errorf("%w; try `haruspex cluster down %s`: %w", ErrNotDeleted, c.Name, err)
	}
	return os.RemoveAll(c.dir)
}

// DeleteOnceIdle is Delete for a cluster whose creator was killed, and whose commands may still be making nodes.
func (c *Cluster) DeleteOnceIdle(ctx context.Context, busy func() bool) error {
	if peer, _ := c.Peer(); peer != nil { // Delete reports a record that cannot be read
		peer.drain(ctx, busy)
	}
	c.drain(ctx, busy)
	return c.Delete(ctx)
}

// drain lets the engine's commands end by themselves: killed halfway, they leave mounts and firewall rules.
// Those that wait on a node end when it is removed.
func (c *Cluster) drain(ctx context.Context, busy func() bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(drainWithin))
	defer cancel()
	_ = poll(ctx, func() (bool, error) {
		_ = c.removeContainers(context.WithoutCancel(ctx)) // Delete tries again, and reports
		return !busy(), nil
	})
}

func (c *Cluster) removeFromEngine(ctx context.Context) error {
	if err := c.removeContainers(ctx); err != nil {
		return err
	}
	if c.Engine.Name == engine.Podman {
		for _, node := range c.Nodes {
			if err := c.removeLabelled(ctx, "volume", node+"=true"); err != nil {
				return err
			}
		}
	}
	return c.removeLabelled(ctx, "network", ownerLabel+"="+c.Name)
}

func (c *Cluster) containers(ctx context.Context) ([]string, error) {
	return c.Engine.List(ctx, "ps", "--all", "--quiet", "--filter", "label="+kindLabel+"="+c.Name)
}

func (c *Cluster) removeContainers(ctx context.Context) error {
	containers, err := c.containers(ctx)
	if err != nil {
		return err
	}
	outside, err := c.Engine.List(ctx, "ps", "--all", "--quiet", "--filter", "label="+outsideLabel+"="+c.Name)
	if containers = append(containers, outside...); err != nil || len(containers) == 0 {
		return err
	}
	return c.remove(ctx, containers...)
}

func (c *Cluster) remove(ctx context.Context, containers ...string) error {
	args := []string{"rm", "--force", "--volumes"}
	if c.Engine.Name == engine.Podman {
		args = append(args, "--time", "0") // Podman would wait 10 s for each node to shut down
	}
	_, err := c.Engine.Run(ctx, append(args, containers...)...)
	return err
}

func (c *Cluster) removeLabelled(ctx context.Context, kind, label string) error {
	names, err := c.Engine.List(ctx, kind, "ls", "--quiet", "--filter", "label="+label)
	if err == nil && len(names) > 0 {
		_, err = c.Engine.Run(ctx, append([]string{kind, "rm"}, names...)...)
	}
	return err
}
