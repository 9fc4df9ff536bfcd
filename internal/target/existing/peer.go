package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/session"
)

var errPeerIsSelf = exit.With(exit.Usage,
	errors.New("the peer is the cluster under test itself; name another with --peer-kubeconfig or --peer-context"))

// newPeer returns the provider of the peer cluster. It has the same terms, nodes and images as this one.
func (p *Provider) newPeer() (*Provider, error) {
	own := p.options.Existing
	named := own
	named.Kubeconfig, named.Context = cmp.Or(own.PeerKubeconfig, own.Kubeconfig), own.PeerContext
	named.InCluster, named.Name, named.PeerKubeconfig, named.PeerContext = false, "", "", ""
	if own.Name != "" { // the user keeps the names of contexts out of the report
		named.Name = own.Name + "-peer"
	}
	if named.Kubeconfig == "" {
		return nil, errors.New("with --in-cluster, --peer-context needs --peer-kubeconfig")
	}
	terms, err := loadTerms(named)
	if err != nil {
		return nil, ofPeer(err)
	}
	if terms.Kubeconfig == p.terms.Kubeconfig && terms.Context == p.terms.Context {
		return nil, errPeerIsSelf
	}
	terms.IsPeer, terms.Pulls = true, p.terms.Pulls
	peer := &Provider{options: p.options, terms: terms, placement: p.placement, store: p.store}
	peer.options.Existing = named
	return peer, nil
}

func ofPeer(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the peer cluster: %w", err)
}

// ConnectPeer contacts the peer cluster, if the user has named one and a claim needs it. It writes nothing.
func (t *Target) ConnectPeer(ctx context.Context, needs []need.Need) error {
	provider := t.provider.peer
	if provider == nil || t.peer != nil || !has(needs, need.PeerCluster) {
		return nil
	}
	provider.terms.ReadOnly = t.Terms.ReadOnly
	peer, err := provider.connect(ctx)
	if err != nil {
		return ofPeer(err)
	}
	if uid := t.facts.KubeSystemUID; uid != "" && uid == peer.facts.KubeSystemUID {
		return errPeerIsSelf
	}
	t.peer, t.Access.peer = peer, peer.Access
	if err := peer.CheckBase(ctx); err != nil {
		return ofPeer(err)
	}
	if _, err := peer.EligibleNodes(); err != nil && !peer.Terms.HidesNodes {
		return ofPeer(err)
	}
	return nil
}

// preparePeer is Prepare for the peer cluster. This one must be prepared already.
func (t *Target) preparePeer(ctx context.Context, s session.Session) (session.Session, error) {
	s.PeerCluster = t.peer.NewSession(s.Seed).AsPeer()
	if t.facts.KubeSystemUID == "" || t.peer.facts.KubeSystemUID == "" {
		if err := t.tellApartByPod(ctx, s); err != nil {
			return s, err
		}
	}
	prepared, err := t.peer.Prepare(ctx, nil, s.OnPeer())
	s.PeerCluster = prepared.AsPeer()
	return s, ofPeer(err)
}

// tellApartByPod is for a user who may not read what identifies a cluster. A pod made here must not show there.
func (t *Target) tellApartByPod(ctx context.Context, s session.Session) error {
	client, err := s.Client()
	if err != nil {
		return err
	}
	marker := s.ProbePod(s.AgentNamespace())
	marker.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "haruspex.dev/never-runs"}}
	pods := client.CoreV1().Pods(marker.Namespace)
	if _, err := pods.Create(ctx, marker, metav1.CreateOptions{}); err != nil {
		return disclose.NewFilter(nil).Error(err)
	}
	_, err = t.peer.Client.CoreV1().Pods(marker.Namespace).Get(ctx, marker.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		return errPeerIsSelf
	case !apierrors.IsNotFound(err):
		return ofPeer(err)
	default:
		return pods.Delete(ctx, marker.Name, metav1.DeleteOptions{})
	}
}
