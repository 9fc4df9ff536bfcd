package kind

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/nodefault"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Target is a target.Target.
type Target struct {
	Cluster *cluster.Cluster

	options   target.Options
	placement placement.Placement
	store     *images.Store
	facts     target.Facts
	probe     images.Image
	// podImages are those that were loaded for the pods of claims.
	podImages []reports.Image
	installs  installations
	// peer is nil until a claim has needed it.
	peer *Target
}

func (t *Target) readFacts(ctx context.Context) error {
	client, err := t.Cluster.Client()
	if err != nil {
		return err
	}
	t.facts, err = target.ReadFacts(ctx, client, func(error) bool { return false })
	return err
}

func (t *Target) isDisposable() bool { return t.options.Kept == "" && !t.options.Keep }

// NewSession returns one that can reach the nodes through the container engine.
func (t *Target) NewSession(seed int64) session.Session {
	return session.Session{
		PeerCluster: t.peerCluster(),
		RunID:       session.NewID(),
		Seed:        seed,
		Kind: session.Kind{
			Name:       t.Cluster.Name,
			Kubeconfig: t.Cluster.Kubeconfig(),
			Engine:     t.Cluster.Engine.Name,
			EngineEnv:  t.Cluster.Engine.Env,
			PodNetwork: t.Cluster.PodNetwork,
			Disposable: t.isDisposable(),
		},
		Nodes: session.Nodes{Placement: t.placement},
		Supplies: session.Supplies{
			ProbeImage:       t.probe.Tag,
			SecondProbeImage: images.SecondTag(t.probe.Tag),
			Adjustments:      target.AdjustmentNames(t.adjustments()),
		},
	}
}

// Obstacle is always nil: the run may do anything here.
func (*Target) Obstacle(context.Context, []need.Need) (*reports.Skip, string, error) {
	return nil, "", nil
}

// Nodes are all that the cluster and its peer have.
func (t *Target) Nodes() []corev1.Node {
	if t.peer == nil {
		return t.facts.Nodes
	}
	return slices.Concat(t.facts.Nodes, t.peer.facts.Nodes)
}

// EligibleNodes are those that can take the run's pods.
func (t *Target) EligibleNodes() ([]corev1.Node, error) { return t.placement.Eligible(t.facts.Nodes) }

// Describe lists every node, and every add-on that the cluster has by now.
func (t *Target) Describe([]string) (reports.Target, reports.Environment) {
	c := t.Cluster
	environment := reports.Environment{
		Kubernetes:  t.facts.Kubernetes,
		Engine:      c.Engine.String(),
		CgroupMode:  c.Engine.CgroupMode,
		Network:     c.PodNetwork,
		Adjustments: t.adjustments(),
	}
	used := append([]reports.Image{c.NodeImage, t.probe.Image}, t.podImages...)
	for _, addOn := range c.InstalledAddOns() {
		environment.AddOns = append(environment.AddOns, addOn.Component)
		used = append(used, addOn.AllImages()...)
	}
	for _, image := range used {
		if !slices.ContainsFunc(environment.Images, func(known reports.Image) bool { return known.Name == image.Name }) {
			environment.Images = append(environment.Images, image)
		}
	}
	for _, node := range t.facts.Nodes {
		environment.Nodes = append(environment.Nodes, target.DescribeNode(node))
	}
	described := t.facts.Target(c.Name)
	if t.peer != nil {
		described.Peer = t.peer.facts.Peer(t.peer.Cluster.Name)
	}
	return described, environment
}

func (t *Target) adjustments() []reports.Adjustment {
	all := slices.Clone(t.Cluster.Adjustments)
	for _, addOn := range t.Cluster.InstalledAddOns() {
		all = append(all, addOn.Adjustments...)
	}
	return all
}

// RerunFlags name the cluster if it stays, and otherwise describe one like it.
func (t *Target) RerunFlags() []string {
	if t.isDisposable() {
		return slices.Concat(t.options.Existing.Flags(), t.options.Flags())
	}
	return []string{"--cluster", t.Cluster.Name}
}

// Sweep undoes faults and removes objects, which a worker that was killed could not.
func (t *Target) Sweep(ctx context.Context, s session.Session) error {
	t.installs.awaitAll()
	if s.Kind.Disposable { // Close removes it all
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	var problems []error
	if s.Supplies.OutsideServer != "" {
		problems = append(problems, t.Cluster.StopOutside(ctx, s.RunID))
	}
	shell := nodefault.Shell{Engine: t.Cluster.Engine, RunID: s.RunID}
	for _, node := range t.Cluster.Nodes {
		problems = append(problems, shell.Clear(ctx, node))
	}
	return errors.Join(append(problems, s.Sweep(ctx))...)
}

// Close deletes the cluster, unless it is kept.
func (t *Target) Close(ctx context.Context) error {
	if !t.isDisposable() {
		return nil
	}
	return t.store.Display.Step("delete the cluster "+t.Cluster.Name, func(*progress.Task) error {
		return t.Cluster.Delete(ctx)
	})
}

// LoadImage puts an image of the user's into the nodes, from the engine or else from its registry,
// and returns its name there.
func (t *Target) LoadImage(ctx context.Context, reference string) (tag string, err error) {
	image, err := t.store.Get(ctx, images.Users{Reference: reference, Engine: t.Cluster.Engine})
	if err != nil {
		return "", err
	}
	return image.Tag, t.Cluster.Load(ctx, image)
}
