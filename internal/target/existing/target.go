package existing

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/addon/networkpolicies"
	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Target is a target.Target. Its Obstacle is that of Access.
type Target struct {
	*Access

	provider *Provider
	facts    target.Facts
	// peer is nil until ConnectPeer has had a use for it.
	peer *Target
	// Prepare finds these.
	probe       []reports.Image
	substitutes []reports.Adjustment
}

// readFacts leaves out what the user may not read.
func (t *Target) readFacts(ctx context.Context) (err error) {
	if t.facts, err = target.ReadFacts(ctx, t.Client, apierrors.IsForbidden); err != nil {
		return err
	}
	lacking, err := t.Lacks(ctx, need.ToReadNodes)
	t.Terms.HidesNodes = len(lacking) > 0
	return err
}

// NewSession returns one that has the user's terms, and the names under which the images are published.
func (t *Target) NewSession(seed int64) session.Session {
	store := t.provider.store
	probe := store.PublishedName(images.ProbeImage)
	podImages := ownaddons.Images()
	for name, image := range addons.All.Images() {
		podImages[name] = store.PublishedName(image)
	}
	s := session.Session{
		RunID:    session.NewID(),
		Seed:     seed,
		Existing: t.Terms,
		Nodes:    session.Nodes{Placement: t.provider.placement},
		Supplies: session.Supplies{
			ProbeImage:       probe,
			SecondProbeImage: images.SecondTag(probe),
			Images:           podImages,
		},
	}
	if t.peer != nil {
		s.PeerCluster = t.peer.NewSession(seed).AsPeer()
	}
	return s
}

// Prepare installs nothing. It checks the user's rights, and starts a probe to learn where and how pods can run.
func (t *Target) Prepare(ctx context.Context, needs []need.Need, s session.Session) (session.Session, error) {
	if has(needs, need.NetworkPolicies) {
		s = t.findSubstitutes(ctx, s)
	}
	if t.Terms.ReadOnly {
		return s, nil
	}
	if err := t.CheckBase(ctx); err != nil {
		return s, err
	}
	if err := t.ConnectPeer(ctx, needs); err != nil {
		return s, err
	}
	eligible, err := t.EligibleNodes()
	if err != nil && !t.Terms.HidesNodes {
		return s, err
	}
	// A pod that finds no node could make an autoscaler add one.
	wantsPeer := len(eligible) != 1 && has(needs, need.SecondNode)
	err = t.provider.store.Display.Step("start a probe on "+t.provider.name(), func(*progress.Task) error {
		digest, err := scout(ctx, &s, wantsPeer)
		t.noteProbe(s.Supplies.ProbeImage, digest)
		return disclose.NewFilter(nil).Error(err) // a refusal may quote what admission put into the probe
	})
	if err != nil || t.peer == nil {
		return s, err
	}
	return t.preparePeer(ctx, s)
}

func has(needs []need.Need, wanted need.Need) bool {
	return slices.ContainsFunc(needs, func(n need.Need) bool { return n.Name == wanted.Name })
}

// findSubstitutes matters on a cluster that Haruspex created, and that this run reaches by --kubeconfig.
func (t *Target) findSubstitutes(ctx context.Context, s session.Session) session.Session {
	found, err := networkpolicies.Substitutes(ctx, t.Client)
	if err != nil {
		failure := "looking for a substitute of ours: " + err.Error()
		s.Supplies.Failures = map[string]string{need.NetworkPolicies.AddOn: failure}
		return s
	}
	t.substitutes, s.Supplies.Adjustments = found, target.AdjustmentNames(found)
	return s
}

func (t *Target) noteProbe(name, digest string) {
	if digest == "" {
		return
	}
	source := reports.Local
	if t.Terms.Pulls {
		source = reports.Pulled
	}
	t.probe = []reports.Image{{Name: name, Source: source, Digest: digest}}
}

// Nodes is empty if the user may not list them.
func (t *Target) Nodes() []corev1.Node {
	if t.peer == nil {
		return t.facts.Nodes
	}
	return slices.Concat(t.facts.Nodes, t.peer.facts.Nodes)
}

// EligibleNodes are those that can take the run's pods.
func (t *Target) EligibleNodes() ([]corev1.Node, error) {
	if t.Terms.HidesNodes {
		return nil, errors.New("this user may not list the nodes")
	}
	return t.provider.placement.Eligible(t.facts.Nodes)
}

// Describe counts the nodes, and lists only those that were probed.
func (t *Target) Describe(probed []string) (reports.Target, reports.Environment) {
	eligible, _ := t.EligibleNodes() // Prepare reports that there is none
	described := t.facts.Target(t.provider.name())
	described.Foreign = &reports.Foreign{
		Namespace: t.Terms.Namespace, Allow: t.provider.options.Existing.Allow,
		Nodes: len(t.facts.Nodes), EligibleNodes: len(eligible),
	}
	if t.peer != nil {
		described.Peer = t.peer.facts.Peer(t.peer.provider.name())
	}
	environment := reports.Environment{Kubernetes: t.facts.Kubernetes, Images: t.probe, Adjustments: t.substitutes}
	for _, node := range t.facts.Nodes {
		if slices.Contains(probed, node.Name) {
			environment.Nodes = append(environment.Nodes, target.DescribeNode(node))
		}
	}
	return described, environment
}

// RerunFlags name the same cluster, on the same terms.
func (t *Target) RerunFlags() []string {
	return slices.Concat(t.provider.options.Existing.Flags(), t.provider.options.Flags())
}

// Sweep returns once the session's objects have really gone.
func (*Target) Sweep(ctx context.Context, s session.Session) error {
	return s.SweepAndWait(context.WithoutCancel(ctx))
}

// Close leaves the cluster as it is.
func (*Target) Close(context.Context) error { return nil }
