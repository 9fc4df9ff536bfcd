// Package addons installs what some claims need beyond Kubernetes, on clusters that Haruspex created.
package addons

import (
	"context"
	"fmt"
	"time"

	"github.com/haruspex/haruspex/framework/internal/cluster"
	"github.com/haruspex/haruspex/framework/internal/images"
	"github.com/haruspex/haruspex/framework/internal/manifest"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/reports"
)

const installWithin = 3 * time.Minute

// Installer adds to one cluster.
type Installer struct {
	Cluster *cluster.Cluster
	Store   *images.Store
}

// installation is an add-on whose images and files are at hand. It returns what the report must say of it.
type installation func(ctx context.Context) (cluster.AddOn, error)

func (i Installer) fetch(ctx context.Context, name string) (installation, error) {
	switch name {
	case need.NetworkPolicies.AddOn:
		return i.fetchPods(ctx, images.NetworkPolicies, i.divertPackets)
	case need.AgentSandbox.AddOn:
		return i.fetchPods(ctx, images.AgentSandbox, nil)
	case need.SandboxRuntime.AddOn:
		return i.fetchGVisor(ctx)
	default:
		return nil, fmt.Errorf("there is no add-on %q", name)
	}
}

// Install leaves alone an add-on that the cluster has, in whatever state: that state is what is being tested.
func (i Installer) Install(ctx context.Context, name string) (cluster.AddOn, error) {
	return i.Cluster.EnsureAddOn(ctx, name, func() (installed cluster.AddOn, err error) {
		install, err := i.fetch(ctx, name)
		if err != nil {
			return installed, err
		}
		ctx, cancel := context.WithTimeoutCause(ctx, installWithin, fmt.Errorf("it was not ready within %s", installWithin))
		defer cancel()
		err = i.Store.Display.Step("install "+name, func(*progress.Task) error {
			installed, err = install(ctx)
			return err
		})
		return installed, err
	})
}

// fetchPods is for an add-on that is an image and manifests. then, if set, runs once its pods are ready.
func (i Installer) fetchPods(ctx context.Context, addOn images.AddOn, then func(context.Context) ([]reports.Adjustment, error)) (installation, error) {
	image, err := i.Store.AddOnImage(ctx, addOn)
	if err != nil {
		return nil, err
	}
	dir, err := i.Store.AddOnManifests(ctx, addOn)
	if err != nil {
		return nil, err
	}
	objects, err := new(manifest.Reader).Read([]string{dir})
	return func(ctx context.Context) (installed cluster.AddOn, err error) {
		installed.Component, installed.Image = image.Components[0], &image.Image
		if err = i.Cluster.Load(ctx, image); err == nil {
			err = i.apply(ctx, objects, image.Tag)
		}
		if err == nil && then != nil {
			installed.Adjustments, err = then(ctx)
		}
		return installed, err
	}, err
}
