package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
)

const createWithin = 10 * time.Minute

// ErrExists is returned when the name is taken.
var ErrExists = errors.New("a cluster of that name exists")

// Spec is a cluster to create.
type Spec struct {
	Name      string
	Shape     *Shape
	Engine    *engine.Engine
	NodeImage images.Image
	// Network, if set, takes the place of the default pod network.
	Network *PodNetwork
	// Preload goes into the nodes while they wait for the controllers.
	Preload []images.Image
	// PreloadIfIdle goes into them too, as far as the cluster's start leaves time.
	PreloadIfIdle []images.Image
	// PeerOf, if set, names the cluster whose network it joins.
	PeerOf string
	// OnlyKind stops where `kind create cluster` does, with no pod network and no wait. It is the benchmark's baseline.
	OnlyKind bool
}

// Create returns a cluster with working DNS, Services and pod traffic.
// If it fails or is cancelled, it leaves nothing.
func Create(ctx context.Context, spec Spec, task *progress.Task) (*Cluster, error) {
	c, err := reserve(ctx, spec)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timescale.Stretch(createWithin),
		fmt.Errorf("the cluster was not ready within %s", timescale.Stretch(createWithin)))
	defer cancel()
	if err := c.create(ctx, spec, task); err != nil {
		task.Detail("removing what was made")
		return nil, errors.Join(err, c.Delete(ctx))
	}
	return c, nil
}

// reserve claims the name. It must be free in the engine too, since a failure deletes all nodes of that name.
func reserve(ctx context.Context, spec Spec) (*Cluster, error) {
	parent, err := clustersDir()
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Name:        spec.Name,
		Engine:      spec.Engine,
		EngineName:  spec.Engine.Name,
		EngineID:    spec.Engine.ID,
		EngineHost:  spec.Engine.Host,
		dir:         filepath.Join(parent, spec.Name),
		isNew:       true,
		PodNetwork:  spec.networkName(),
		PeerOf:      spec.PeerOf,
		CreatedBy:   ledger.Current(),
		Nodes:       spec.Shape.nodeNames(spec.Name),
		NodeImage:   spec.NodeImage.Image,
		Adjustments: slices.Clone(spec.Engine.Adjustments),
	}
	containers, err := c.containers(ctx)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	if len(containers) == 0 {
		err = os.Mkdir(c.dir, 0o700)
	}
	if len(containers) > 0 || errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%w: %s", ErrExists, spec.Name)
	}
	return c, err
}

func (c *Cluster) create(ctx context.Context, spec Spec, task *progress.Task) error {
	config, err := c.adjust(spec.Shape, withNetwork(spec.Network, adjustmentsFor(c.Engine.CgroupMode)))
	if err != nil {
		return err
	}
	if err := c.save(); err != nil {
		return err
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	booted := make(chan struct{})
	stopLoading := c.loadWhileStarting(ctx, booted, slices.Concat(spec.Preload, spec.PreloadIfIdle))
	defer stopLoading()
	runKind := func(ctx context.Context) error { return c.runKind(ctx, config, spec.NodeImage.Tag, task, booted) }
	type step struct {
		detail string
		do     func(context.Context) error
	}
	steps := []step{
		{"loading the node image", func(ctx context.Context) error { return c.loadIntoEngine(ctx, spec.NodeImage) }},
		{"creating the network", c.createNetwork},
		{"starting the nodes", runKind},
	}
	if !spec.OnlyKind {
		connect := func(ctx context.Context) error {
			return c.loadDuring(ctx, spec.Preload, func(ctx context.Context) error { return c.connectPods(ctx, spec) })
		}
		steps = append(steps,
			step{"reading the nodes' limits", c.recordLimits},
			step{"reaching the API server", c.reachAPIServer},
			step{"connecting the pods", connect},
			step{"waiting for the nodes and DNS", c.waitUntilReady})
	}
	for _, step := range steps {
		task.Stage(step.detail)
		if err := step.do(ctx); err != nil {
			giveUp() // or stopLoading would wait for a node that may be stuck
			return fmt.Errorf("%s: %w", step.detail, err)
		}
	}
	c.Ready = !spec.OnlyKind
	return c.save()
}

func (c *Cluster) loadIntoEngine(ctx context.Context, image images.Image) error {
	if _, found := c.Engine.ImageID(ctx, image.Tag); found {
		return nil
	}
	_, err := c.Engine.Run(ctx, "load", "--input", image.Archive)
	return err
}

func (c *Cluster) createNetwork(ctx context.Context) error {
	if c.PeerOf != "" {
		return nil
	}
	args := []string{"network", "create", "--driver", "bridge", "--label", ownerLabel + "=" + c.Name}
	if c.Engine.Name == engine.Podman {
		args = append(args, "--disable-dns")
	}
	// Not cancelled: a daemon could finish making the network after Delete has looked for it.
	_, err := c.Engine.Run(context.WithoutCancel(ctx), append(args, c.network())...)
	return err
}
