package target

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/target/doctor"
)

// Options are the flags that choose a cluster.
type Options struct {
	// Existing names a cluster of the user's, and Kept one from `cluster up`. With neither, one is created.
	Existing ExistingOptions
	Kept     string

	// These describe a cluster to create.
	Version, NodeImage, KindConfig, Network string
	// Name, if set, takes the place of one that is made from the run's id.
	Name string
	Keep bool
	// Size is the least that a check needs.
	Size Size

	// Images and Registry say where images come from.
	Images, Registry string
	// NodeSelector and Tolerations say which nodes may be used.
	NodeSelector string
	Tolerations  []string
	// Upstream runs Kubernetes' own e2e specs after the claims.
	Upstream bool
}

// Size is how much of a cluster is needed.
type Size int

// The sizes.
const (
	// Nodes can run pods.
	Nodes Size = iota
	// TwoWorkers let a workload move from one node to another.
	TwoWorkers
	// APIServerOnly has no nodes and no controllers.
	APIServerOnly
	// NoCluster is for requests that go from this host to endpoints that the user names.
	NoCluster
)

// AsksForKind reports whether a flag is given that only a kind cluster can satisfy.
func (o Options) AsksForKind() bool {
	return o.Kept != "" || o.Keep || o.KindConfig != "" || o.NodeImage != "" || o.Network != ""
}

type flag struct{ name, value string }

// typed returns the flags that have a value, as they would be typed.
func typed(flags ...flag) (words []string) {
	for _, f := range flags {
		if f.value != "" {
			words = append(words, f.name, f.value)
		}
	}
	return words
}

// Flags returns those that describe a new cluster and its images.
func (o Options) Flags() []string {
	return typed(flag{"--k8s-version", o.Version}, flag{"--images", o.Images}, flag{"--registry", o.Registry},
		flag{"--node-image", o.NodeImage}, flag{"--kind-config", o.KindConfig}, flag{"--network", o.Network})
}

// ShapeFlags is Flags without those that only say where images come from.
func (o Options) ShapeFlags() []string {
	o.Images, o.Registry = "", ""
	return o.Flags()
}

// PlacementFlags returns those that choose nodes.
func (o Options) PlacementFlags() []string {
	flags := typed(flag{"--node-selector", o.NodeSelector})
	for _, toleration := range o.Tolerations {
		flags = append(flags, "--toleration", toleration)
	}
	return flags
}

// Placement parses those flags.
func (o Options) Placement() (placement.Placement, error) {
	return placement.Parse(o.NodeSelector, o.Tolerations)
}

// Store returns the cache of images, with the source that the options give.
func (o Options) Store() (*images.Store, error) {
	mode, err := images.ParseMode(cmp.Or(o.Images, os.Getenv("HARUSPEX_IMAGES"), string(images.Auto)))
	if err != nil {
		return nil, err
	}
	if o.Registry != "" {
		if err := images.CheckRegistry(o.Registry); err != nil {
			return nil, err
		}
	}
	cacheDir, err := userdirs.Cache()
	if err != nil {
		return nil, err
	}
	// A build that follows a failed pull has not been checked for yet.
	checkBuildTools := func(ctx context.Context) error {
		room := doctor.Room{For: "the build", Dir: cacheDir, Bytes: doctor.RoomToBuild}
		return slices.Concat(doctor.Go(ctx), doctor.BuildTools(ctx), doctor.Disk(room)).Err()
	}
	checkGo := func(ctx context.Context) error {
		room := doctor.Room{For: "the build", Dir: cacheDir, Bytes: doctor.RoomToBuildServers}
		return slices.Concat(doctor.Go(ctx), doctor.Disk(room)).Err()
	}
	return &images.Store{
		Cache: cache.Cache{Dir: cacheDir}, Mode: mode, Registry: o.Registry,
		CheckBuildTools: checkBuildTools, CheckGo: checkGo,
	}, nil
}
