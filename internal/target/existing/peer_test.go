package existing_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/existing"
)

const peersToken = "another-s3cret-for-the-peer"

var needsPeer = []need.Need{need.PeerCluster}

func healthyPeer() answers {
	known := healthy()
	known[getSystem] = `{"metadata": {"uid": "u2"}}`
	known[listNodes] = `{"items": [{"status": {"conditions": [{"type": "Ready", "status": "True"}]},
		"metadata": {"name": "far", "labels": {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}}}]}`
	return known
}

func providerWithPeer(t *testing.T, peer answers) *existing.Provider {
	t.Helper()
	t.Setenv("HARUSPEX_CACHE_DIR", t.TempDir())
	g, peers := NewWithT(t), serve(t, peer)
	text, err := os.ReadFile(peers)
	g.Expect(err).To(Succeed())
	g.Expect(os.WriteFile(peers, []byte(strings.Replace(string(text), token, peersToken, 1)), 0o600)).To(Succeed())
	provider, err := existing.NewProvider(target.Options{
		Existing: target.ExistingOptions{Kubeconfig: serve(t, healthy()), PeerKubeconfig: peers},
	})
	g.Expect(err).To(Succeed())
	return provider
}

func TestThePeerIsDescribedAndGuardedAndItsNodesAreKnown(t *testing.T) {
	g, provider := NewWithT(t), providerWithPeer(t, healthyPeer())
	g.Expect(provider.Record("").Peer).To(HaveField("IsPeer", true))
	connected, err := provider.Get(t.Context(), "", nil, nil)
	g.Expect(err).To(Succeed())
	cluster := connected.(*existing.Target)
	g.Expect(cluster.ConnectPeer(t.Context(), needsPeer)).To(Succeed())
	described, _ := cluster.Describe(nil)
	g.Expect(described.Peer).To(HaveField("KubeSystemUID", "u2"))
	g.Expect(cluster.Nodes()).To(ContainElement(HaveField("Name", "far")), "or --redact would not hide it")

	client, err := cluster.NewSession(1).OnPeer().Client()
	g.Expect(err).To(Succeed())
	g.Expect(client.CoreV1().Pods("shop").Delete(t.Context(), "web", metav1.DeleteOptions{})).
		To(MatchError(ContainSubstring("outside the run's namespaces")))
}

func TestThePeersTokenIsHidden(t *testing.T) {
	hidden := target.HideSecrets(providerWithPeer(t, nil), errors.New("rejected "+peersToken))
	NewWithT(t).Expect(hidden).To(MatchError("rejected [hidden]"))
}

// A role from an earlier release has none of these rights, and its runs must not become incomplete.
func TestAClaimWithNoPeerIsNotSkippedForRights(t *testing.T) {
	g, known := NewWithT(t), healthy()
	known[accessReview] = "{}"
	cluster, err := providerFor(t, known).Get(t.Context(), "", nil, nil)
	g.Expect(err).To(Succeed())
	skip, _, err := cluster.Obstacle(t.Context(), needsPeer)
	g.Expect(skip, err).To(BeNil())
}

func TestTooFewRightsOnThePeerAreSaidToBeThere(t *testing.T) {
	g, peer := NewWithT(t), healthyPeer()
	peer[accessReview] = "{}"
	cluster, err := providerWithPeer(t, peer).ConnectReadOnly(t.Context())
	g.Expect(err).To(Succeed())
	g.Expect(cluster.ConnectPeer(t.Context(), needsPeer)).To(MatchError(HavePrefix("the peer cluster: this user may not")))
	_, finding, err := cluster.Obstacle(t.Context(), needsPeer)
	g.Expect(finding, err).To(HavePrefix("on the peer cluster, this user may not create/list/delete services"))
}

func TestClusterNameAlsoHidesThePeersContext(t *testing.T) {
	t.Setenv("HARUSPEX_CACHE_DIR", t.TempDir())
	g := NewWithT(t)
	provider, err := existing.NewProvider(target.Options{Existing: target.ExistingOptions{
		Kubeconfig: serve(t, healthy()), PeerKubeconfig: serve(t, healthyPeer()), Name: "shop",
	}})
	g.Expect(err).To(Succeed())
	cluster, err := provider.ConnectReadOnly(t.Context())
	g.Expect(err).To(Succeed())
	g.Expect(cluster.ConnectPeer(t.Context(), needsPeer)).To(Succeed())
	described, _ := cluster.Describe(nil)
	g.Expect(described.Peer.Cluster).To(Equal("shop-peer"))
}
