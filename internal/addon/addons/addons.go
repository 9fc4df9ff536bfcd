// Package addons installs what some claims need beyond Kubernetes, on clusters that Haruspex created.
package addons

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const installWithin = 5 * time.Minute

// Installer adds to one cluster.
type Installer struct {
	Cluster *cluster.Cluster
	Store   *images.Store
}

// Images are the add-ons that are only an image, for the pods of claims. Every run loads those that it needs.
var Images = map[string]func(*images.Store, context.Context) (images.Image, error){
	need.GPUProbeImage:    (*images.Store).GPUProbe,
	need.Prometheus.AddOn: (*images.Store).Prometheus,
}

// installation is an add-on whose images and files are at hand. It returns what the report must say of it.
type installation func(ctx context.Context) (cluster.AddOn, error)

// podAddOns are those that are images and manifests.
var podAddOns = map[string]images.AddOn{
	need.NetworkPolicies.AddOn: images.NetworkPolicies,
	need.AgentSandbox.AddOn:    images.AgentSandbox,
	need.ResourceMetrics.AddOn: images.MetricsServer,
	need.KEDA.AddOn:            images.KEDA,
	need.Gateway.AddOn:         images.GatewayAPI,
	need.Knative.AddOn:         images.Knative,
	emulator.DevicePlugin:      images.EmulatedGPUs,
	emulator.DRA:               images.EmulatedDRA,
}

func (i Installer) fetch(ctx context.Context, name string) (installation, error) {
	var then func(context.Context) ([]reports.Adjustment, error)
	switch name {
	case need.SandboxRuntime.AddOn:
		return i.fetchGVisor(ctx)
	case need.NetworkPolicies.AddOn:
		then = i.divertPackets
	case emulator.DevicePlugin:
		if err := i.refuseRealGPUs(ctx); err != nil {
			return nil, err
		}
		then = i.awaitEmulatedGPUs
	case emulator.DRA:
		then = i.awaitEmulatedDRA
	}
	addOn, known := podAddOns[name]
	if !known {
		return nil, fmt.Errorf("there is no add-on %q", name)
	}
	return i.fetchPods(ctx, addOn, then)
}

// Cache gets what an add-on is made of, with no cluster, for a host that can raise limits.
func Cache(ctx context.Context, store *images.Store, name string) (err error) {
	if addOn, known := podAddOns[name]; known {
		_, err = store.Bundle(ctx, addOn)
	} else if fetchImage := Images[name]; fetchImage != nil {
		_, err = fetchImage(store, ctx)
	} else if name == need.SandboxRuntime.AddOn {
		_, _, err = store.GVisor(ctx, false)
	}
	return err
}

// Fetch gets an add-on's images and files, and returns what installs it. Several may be installed at once.
// An add-on that the cluster has is left alone, in whatever state: that state is what is being tested.
func (i Installer) Fetch(ctx context.Context, name string) (install func() error, err error) {
	if i.Cluster.HasAddOn(name) {
		return func() error { return nil }, nil
	}
	fetched, err := i.fetch(ctx, name)
	return func() error {
		return i.Cluster.EnsureAddOn(ctx, name, func() (installed cluster.AddOn, err error) {
			ctx, cancel := context.WithTimeoutCause(ctx, timescale.Stretch(installWithin),
				fmt.Errorf("it was not ready within %s", timescale.Stretch(installWithin)))
			defer cancel()
			err = i.Store.Display.Step("install "+name, func(*progress.Task) error {
				installed, err = fetched(ctx)
				return err
			})
			return installed, err
		})
	}, err
}

// fetchPods is for an add-on that is images and manifests. then, if set, runs once its pods are ready.
func (i Installer) fetchPods(
	ctx context.Context, addOn images.AddOn, then func(context.Context) ([]reports.Adjustment, error),
) (installation, error) {
	bundle, err := i.Store.Bundle(ctx, addOn)
	if err != nil {
		return nil, err
	}
	objects, err := objectsOf(bundle)
	return func(ctx context.Context) (installed cluster.AddOn, err error) {
		installed.Component = bundle.Component
		for _, placeholder := range slices.Sorted(maps.Keys(bundle.Images)) {
			installed.Images = append(installed.Images, bundle.Images[placeholder].Image)
			if err := i.Cluster.Load(ctx, bundle.Images[placeholder]); err != nil {
				return installed, err
			}
		}
		if err = i.apply(ctx, objects); err == nil && then != nil {
			installed.Adjustments, err = then(ctx)
		}
		return installed, err
	}, err
}
