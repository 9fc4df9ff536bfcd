package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func recorded(t *testing.T, name, peerOf string) *Cluster {
	t.Helper()
	g := NewWithT(t)
	dir, err := clustersDir()
	g.Expect(err).To(Succeed())
	c := &Cluster{Name: name, EngineName: "podman", PeerOf: peerOf, dir: filepath.Join(dir, name)}
	g.Expect(os.MkdirAll(c.dir, 0o700)).To(Succeed())
	g.Expect(c.save()).To(Succeed())
	return c
}

// A peer is deleted with its cluster, so another cluster must never be taken for one.
func TestOnlyAClusterThatWasMadeAsThePeerIsThePeer(t *testing.T) {
	t.Setenv("HARUSPEX_STATE_DIR", t.TempDir())
	g, home := NewWithT(t), recorded(t, "shop", "")
	g.Expect(home.Peer()).To(BeNil())
	recorded(t, "shop-peer", "")
	g.Expect(home.Peer()).To(BeNil())
	recorded(t, "shop-peer", "shop")
	peer, err := home.Peer()
	g.Expect(peer, err).To(HaveField("Name", "shop-peer"))
	g.Expect(peer.network()).To(Equal(home.network()))

	long := recorded(t, strings.Repeat("a", maxNameLength), "")
	g.Expect(recorded(t, long.peerName(), long.Name).Peer()).To(BeNil(), "its own peer's name would be its own")
	g.Expect(long.Peer()).NotTo(BeNil())
}

func TestARangeThatThePeerUsesIsRefused(t *testing.T) {
	for networking, outcome := range map[string]OmegaMatcher{
		"{}":                             Succeed(),
		"{podSubnet: 10.0.0.0/8}":        MatchError(ContainSubstring("overlaps 10.0.0.0/8")),
		"{serviceSubnet: 10.245.1.0/24}": MatchError(ContainSubstring("overlaps 10.245.1.0/24")),
	} {
		shape, err := parseShape([]byte("kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnetworking: " + networking))
		NewWithT(t).Expect(err).To(Succeed())
		NewWithT(t).Expect(shape.checkRoomForPeer()).To(outcome, networking)
	}
}
