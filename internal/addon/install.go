package addon

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
)

const installWithin = 5 * time.Minute

// Installer adds to one cluster.
type Installer struct {
	AddOns  List
	Cluster *cluster.Cluster
	Store   *images.Store
}

// Fetch gets an add-on's images and files, and returns what installs it. Several may be installed at once.
// An add-on that the cluster has is left alone, in whatever state: that state is what is being tested.
func (i Installer) Fetch(ctx context.Context, name string) (install func() error, err error) {
	if i.Cluster.HasAddOn(name) {
		return func() error { return nil }, nil
	}
	a, found := i.AddOns.Find(name)
	if !found {
		return nil, fmt.Errorf("there is no add-on %q", name)
	}
	if a.Precondition != nil {
		if err := a.Precondition(ctx, i.Cluster); err != nil {
			return nil, err
		}
	}
	source := a.component()
	if a.HostPatch != nil {
		source.Patch = a.HostPatch(i.Cluster)
	}
	fetched, err := a.fetch(ctx, i.Store, source)
	if err != nil {
		return nil, err
	}
	charts, err := i.chartOptions(ctx, a)
	if err != nil {
		return nil, err
	}
	objects, err := a.render(fetched.upstream, fetched.images, charts)
	if err != nil {
		return nil, err
	}
	return func() error {
		return i.Cluster.EnsureAddOn(ctx, name, func() (installed cluster.AddOn, err error) {
			err = i.Store.Display.Step("install "+name, func(*progress.Task) error {
				installed, err = i.install(ctx, a, fetched, objects)
				return err
			})
			return installed, err
		})
	}, nil
}

func (i Installer) chartOptions(ctx context.Context, a AddOn) (options manifest.ChartOptions, err error) {
	if a.Values == nil {
		return options, nil
	}
	client, err := i.Cluster.Client()
	if err != nil {
		return options, err
	}
	server, err := client.Discovery().ServerVersion()
	if err != nil {
		return options, err
	}
	options.Namespace, options.KubernetesVersion = metav1.NamespaceSystem, server.GitVersion
	options.Values, err = a.Values(ctx, i.Cluster)
	return options, err
}

// install returns what the report must say of the add-on.
func (i Installer) install(ctx context.Context, a AddOn, p parts, objects []manifest.Object) (cluster.AddOn, error) {
	limit := timescale.Stretch(installWithin)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was not ready within %s", limit))
	defer cancel()

	installed := cluster.AddOn{Component: p.component}
	for built, name := range a.NodePrograms {
		if err := i.Cluster.InstallProgram(ctx, filepath.Join(p.nodePrograms, built), name); err != nil {
			return installed, err
		}
	}
	if p.nodePackages != "" {
		if err := i.Cluster.Unpack(ctx, p.nodePackages, "/opt/"+a.Name); err != nil {
			return installed, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.images)) {
		if err := i.Cluster.Load(ctx, p.images[name]); err != nil {
			return installed, err
		}
		installed.Images = append(installed.Images, p.images[name].Image)
	}
	config, err := i.Cluster.Config()
	if err != nil {
		return installed, err
	}
	if err := applyAndWait(ctx, config, objects); err != nil {
		return installed, err
	}
	if a.DryRun != "" {
		if err := awaitWebhooks(ctx, config, a.DryRun); err != nil {
			return installed, err
		}
	}
	if a.AfterInstall != nil {
		installed.Adjustments, err = a.AfterInstall(ctx, i.Cluster)
	}
	return installed, err
}
