package cluster

import (
	"context"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Load puts an image into every node that lacks it. Callers that want the same image share one attempt.
func (c *Cluster) Load(ctx context.Context, image images.Image) error {
	c.mu.Lock()
	if c.loads == nil {
		c.loads = map[string]func() error{}
	}
	if c.loads[image.Tag] == nil {
		c.loads[image.Tag] = sync.OnceValue(func() error {
			return c.onEachNode(ctx, func(ctx context.Context, node string) error { return c.loadInto(ctx, node, image) })
		})
	}
	load := c.loads[image.Tag]
	c.mu.Unlock()
	err := load()
	if err != nil { // a later caller may try again
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.loads, image.Tag)
	}
	return err
}

func (c *Cluster) loadInto(ctx context.Context, node string, image images.Image) error {
	if !c.isNew {
		present, err := c.exec(ctx, node, nil, "ctr", "--namespace=k8s.io", "images", "list", "--quiet", "name=="+image.Tag)
		if err != nil || present != "" {
			return err
		}
	}
	archive, err := os.Open(image.Archive)
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = c.exec(ctx, node, archive, "env", "CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=1", "ctr", "--namespace=k8s.io",
		"images", "import", "--local", "--no-unpack", "-")
	return err
}

// LoadAs is Load for an image that pods know by another name.
func (c *Cluster) LoadAs(ctx context.Context, image images.Image, name string) error {
	if err := c.Load(ctx, image); err != nil {
		return err
	}
	_, err := c.RunOnNodes(ctx, `ctr --namespace=k8s.io images tag --force "$1" "$2"`, image.Tag, name)
	return err
}

func (c *Cluster) loadDuring(ctx context.Context, wanted []images.Image, wait func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return wait(ctx) })
	for _, image := range wanted {
		group.Go(func() error {
			if err := c.Load(ctx, image); err != nil {
				return fmt.Errorf("loading %s: %w", image.Tag, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// awaitFirstPod returns once containerd has its final settings, and the control plane's own images.
const awaitFirstPod = "until ls /var/log/pods/* >/dev/null 2>&1; do sleep 0.2; done"

// loadWhileStarting uses the CPU that kubeadm's waits leave idle. stop lets the image that is being loaded finish,
// unless ctx has ended. A failure is left to the caller of Load that needs the image.
func (c *Cluster) loadWhileStarting(ctx context.Context, booted <-chan struct{}, wanted []images.Image) (stop func()) {
	if len(wanted) == 0 || timescale.Factor() > 1 { // a slow host has no CPU to spare
		return func() {}
	}
	starting, cancel := context.WithCancel(ctx)
	var loader sync.WaitGroup
	loader.Go(func() {
		select {
		case <-starting.Done():
			return
		case <-booted:
		}
		_, err := c.RunOnControlPlane(starting, nil, awaitFirstPod)
		for _, image := range wanted {
			if err != nil || starting.Err() != nil {
				return
			}
			err = c.Load(ctx, image)
		}
	})
	return func() {
		cancel()
		loader.Wait()
	}
}
