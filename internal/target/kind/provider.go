// Package kind is the target for a cluster that Haruspex creates: a new one, or one that was kept.
package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/ledger"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/text/redact"
	"github.com/haruspex/haruspex/internal/timescale"
)

// keptAnswersWithin bounds the first contact with a kept cluster, whose nodes may have stopped.
const keptAnswersWithin = time.Minute

// Provider is a target.Provider.
type Provider struct {
	options    target.Options
	placement  placement.Placement
	store      *images.Store
	engineName string
	// kept is nil for a new cluster, which has a shape and a release.
	kept    *cluster.Cluster
	shape   *cluster.Shape
	release images.Release
	// anticipated names the add-ons that are fetched beside the node image.
	anticipated []string
	// engine is found by ExamineHost.
	engine *engine.Engine
}

// NewProvider checks the user's flags, and touches nothing.
func NewProvider(options target.Options) (*Provider, error) {
	store, err := options.Store()
	if err != nil {
		return nil, err
	}
	p := &Provider{options: options, store: store}
	if p.placement, err = options.Placement(); err != nil {
		return nil, err
	}
	if err := options.Existing.CheckUnused(); err != nil {
		return nil, err
	}
	if options.Network != "" && !slices.Contains(cluster.PodNetworks, options.Network) {
		return nil, fmt.Errorf("--network is %q; it must be %s", options.Network, strings.Join(cluster.PodNetworks, " or "))
	}
	if options.Kept != "" {
		return p, p.findKept()
	}
	return p, p.planNew()
}

func (p *Provider) findKept() (err error) {
	describing := p.options
	describing.Images = ""  // add-ons are still to be had
	describing.Network = "" // it may repeat the cluster's
	if flags := describing.Flags(); len(flags) > 0 {
		return fmt.Errorf("%s describes a new cluster, and --cluster names one that exists", flags[0])
	}
	if p.kept, err = cluster.Find(p.options.Kept); err != nil {
		return err
	}
	if p.kept.PeerOf != "" {
		return fmt.Errorf("%s is only the peer of another cluster; give --cluster %s", p.kept.Name, p.kept.PeerOf)
	}
	if !p.kept.Ready {
		return fmt.Errorf("the cluster %s was never finished; `haruspex cluster down %[1]s` removes it", p.kept.Name)
	}
	if wanted := p.options.Network; wanted != "" && wanted != p.kept.PodNetwork {
		return fmt.Errorf("--network is %s, and the cluster %s was created with --network %s",
			wanted, p.kept.Name, p.kept.PodNetwork)
	}
	p.engineName = p.kept.EngineName
	return nil
}

func (p *Provider) planNew() (err error) {
	options := p.options
	if p.engineName, err = engine.Preferred(); err != nil {
		return err
	}
	if p.release, err = images.FindRelease(cmp.Or(options.Version, images.DefaultVersion), p.store.Mode); err != nil {
		return err
	}
	if options.KindConfig == "" && options.Size == target.TwoWorkers {
		p.shape, err = cluster.TwoWorkers()
	} else {
		p.shape, err = cluster.LoadShape(options.KindConfig)
	}
	if err != nil {
		return fmt.Errorf("--kind-config: %w", err)
	}
	if !p.shape.HasKubeProxy() && !p.installsNetwork() {
		return fmt.Errorf("--kind-config: %s: networking.kubeProxyMode is none, so Services work only with --network %s",
			options.KindConfig, cluster.Cilium)
	}
	if options.NodeImage == "" {
		return nil
	}
	if options.Version != "" || options.Registry != "" {
		return errors.New("--node-image decides the Kubernetes version and the registry; " +
			"leave out --k8s-version and --registry")
	}
	if err := images.CheckReference(options.NodeImage); err != nil {
		return fmt.Errorf("--node-image: %w", err)
	}
	return nil
}

// installsNetwork is true for a new cluster whose pod network is an add-on.
func (p *Provider) installsNetwork() bool {
	return p.kept == nil && p.options.Network != "" && p.options.Network != cluster.DefaultNetwork
}

// Installs reports whether the cluster gets the need's add-on, if it lacks it.
func (p *Provider) Installs(needed need.Need) bool {
	if p.kept != nil {
		return installs(p.kept.PodNetwork, needed)
	}
	return installs(cmp.Or(p.options.Network, cluster.DefaultNetwork), needed)
}

// Requested leaves out where the images come from, which does not make it another cluster.
func (p *Provider) Requested() string {
	if p.kept != nil {
		return "--cluster " + p.kept.Name
	}
	return strings.Join(p.options.ShapeFlags(), " ")
}

// Reader is that of a kept cluster.
func (p *Provider) Reader() (reader session.Session, exists bool) {
	if p.kept == nil {
		return session.Session{}, false
	}
	return session.Session{Kind: session.Kind{Kubeconfig: p.kept.Kubeconfig()}}, true
}

// AddSecrets has none to add: the user gave no credential.
func (*Provider) AddSecrets(*redact.Redactor) {}

// NodeCount is the number of nodes that the cluster has, or will have.
func (p *Provider) NodeCount() int {
	if p.kept != nil {
		return len(p.kept.Nodes)
	}
	return p.shape.NodeCount()
}

func (p *Provider) clusterName(runID string) string {
	return cmp.Or(p.options.Kept, p.options.Name, "haruspex-"+runID)
}

// Record names the cluster, and says whether the run may delete it.
func (p *Provider) Record(runID string) ledger.Record {
	return ledger.Record{Cluster: p.clusterName(runID), Creates: p.kept == nil, Keeps: p.options.Keep}
}

// Get returns a *Target that has the probe's image on its nodes.
func (p *Provider) Get(
	ctx context.Context, runID string, display *progress.Display, timeline *target.Timeline,
) (target.Target, error) {
	p.store.Display = display
	endImages := timeline.Start("images")
	got, err := p.imagesAndAddOns(ctx)
	endImages()
	if err != nil {
		return nil, err
	}
	defer timeline.Start("cluster")()
	t := &Target{options: p.options, placement: p.placement, store: p.store, probe: got.probe}
	if p.kept != nil {
		err = p.attach(ctx, t)
	} else {
		err = p.create(ctx, t, p.clusterName(runID), got)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// images has no node image for a kept cluster.
func (p *Provider) images(ctx context.Context) (probe, node images.Image, err error) {
	probe, err = p.store.Probe(ctx)
	if err != nil || p.kept != nil {
		return probe, node, err
	}
	if node, err = p.nodeImage(ctx); err != nil || !p.installsNetwork() {
		return probe, node, err
	}
	// A build would not fit in the time that a cluster gets to be created.
	return probe, node, addons.All.Cache(ctx, p.store, p.options.Network)
}

func (p *Provider) nodeImage(ctx context.Context) (images.Image, error) {
	reference := p.options.NodeImage
	if reference == "" {
		return p.store.Node(ctx, p.release)
	}
	if id, found := p.engine.ImageID(ctx, reference); found {
		// kind would read a short name as one on Docker Hub, so the image gets a name that means only itself.
		image := images.Local(reference, id)
		_, err := p.engine.Run(ctx, "tag", id, image.Tag)
		return image, err
	}
	return p.store.Named(ctx, reference)
}

func (p *Provider) create(ctx context.Context, t *Target, name string, got runImages) error {
	spec := cluster.Spec{
		Name: name, Shape: p.shape, Engine: p.engine, NodeImage: got.node,
		Preload: []images.Image{got.probe}, PreloadIfIdle: got.addOns,
	}
	if p.installsNetwork() {
		spec.Network = addons.All.PodNetwork(p.store, p.options.Network)
	}
	return p.store.Display.Step("create the cluster "+name, func(task *progress.Task) (err error) {
		if t.Cluster, err = cluster.Create(ctx, spec, task); err != nil {
			return err
		}
		if err := t.readFacts(ctx); err != nil {
			return errors.Join(err, t.Cluster.Delete(ctx))
		}
		return nil
	})
}

func (p *Provider) attach(ctx context.Context, t *Target) error {
	t.Cluster = p.kept
	t.Cluster.Engine = p.engine
	bounded, cancel := context.WithTimeout(ctx, timescale.Stretch(keptAnswersWithin))
	defer cancel()
	err := t.Cluster.Load(bounded, t.probe)
	if err == nil {
		err = t.readFacts(bounded)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the cluster %s does not work; `haruspex cluster down %[1]s` removes it: %w", p.kept.Name, err)
	}
	return err
}
