package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/haruspex/haruspex/internal/images"
)

// A peer is a second cluster, of one node, on another's network. It lasts as long as that one does.
const (
	peerSuffix                       = "-peer"
	peerPodSubnet, peerServiceSubnet = "10.245.0.0/16", "10.246.0.0/16"
)

func (c *Cluster) peerName() string {
	return c.Name[:min(len(c.Name), maxNameLength-len(peerSuffix))] + peerSuffix
}

// Peer returns the cluster's peer, finished or not, or nil if it has none.
func (c *Cluster) Peer() (*Cluster, error) {
	peer, err := Find(c.peerName())
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	hasNoRecord := peer.EngineName == "" // its creation was killed before anything was made
	if peer.Name == c.Name || peer.PeerOf != c.Name && !hasNoRecord {
		return nil, nil
	}
	peer.Engine = c.Engine
	return peer, nil
}

// EnsurePeer returns the cluster's peer. If there is no finished one, it has create make it. Two runs take turns.
func (c *Cluster) EnsurePeer(ctx context.Context, create func(Spec) (*Cluster, error)) (*Cluster, error) {
	unlock, err := c.lock(ctx, "peer.lock")
	defer unlock()
	if err != nil {
		return nil, err
	}
	peer, err := c.Peer()
	if err != nil || peer != nil && peer.Ready {
		return peer, err
	}
	if peer != nil {
		if err := peer.Delete(ctx); err != nil {
			return nil, err
		}
	}
	spec, err := c.peerSpec(ctx)
	if err != nil {
		return nil, err
	}
	return create(spec)
}

func (c *Cluster) peerSpec(ctx context.Context) (Spec, error) {
	own, err := c.shape()
	if err != nil {
		return Spec{}, err
	}
	if err := own.checkRoomForPeer(); err != nil {
		return Spec{}, err
	}
	tag, err := c.Engine.Run(ctx, "container", "inspect", "--format", "{{.Config.Image}}", c.Nodes[0])
	if err != nil {
		return Spec{}, err
	}
	shape := &Shape{config: v1alpha4.Cluster{
		TypeMeta:   own.config.TypeMeta,
		Nodes:      []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}},
		Networking: v1alpha4.Networking{PodSubnet: peerPodSubnet, ServiceSubnet: peerServiceSubnet},
	}}
	return Spec{
		Name: c.peerName(), PeerOf: c.Name, Shape: shape, Engine: c.Engine,
		NodeImage: images.Image{Image: c.NodeImage, Tag: tag},
	}, nil
}

func (s *Shape) checkRoomForPeer() error {
	for _, own := range []string{s.config.Networking.PodSubnet, s.config.Networking.ServiceSubnet} {
		prefix, _ := netip.ParsePrefix(own) // kind's default overlaps neither
		for _, peers := range []string{peerPodSubnet, peerServiceSubnet} {
			if prefix.Overlaps(netip.MustParsePrefix(peers)) {
				return fmt.Errorf("the peer cluster uses %s, which overlaps %s; choose another range in --kind-config",
					peers, own)
			}
		}
	}
	return nil
}

// RouteTo lets the nodes send to the pods of another cluster on the same network, and nowhere else that is new.
func (c *Cluster) RouteTo(ctx context.Context, other *Cluster) error {
	shape, err := other.shape()
	if err != nil {
		return err
	}
	client, err := other.Client()
	if err != nil {
		return err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods := shape.config.Networking.PodSubnet
	// An address that no node owns must not fall through to the gateway, so that route comes before the firewall opens.
	script := []string{"ip route replace unreachable " + pods + " metric 1"}
	for _, node := range nodes.Items {
		script = append(script, fmt.Sprintf("ip route replace %s via %s", node.Spec.PodCIDR, address(node)))
	}
	rule := "HARUSPEX-EGRESS -d " + pods + " -j RETURN"
	script = append(script, "iptables --wait -t mangle -C "+rule+" 2>/dev/null || iptables --wait -t mangle -I "+rule)
	_, err = c.RunAtEveryBoot(ctx, "peer", strings.Join(script, "\n"))
	return err
}

// shape reads the configuration that kind was given.
func (c *Cluster) shape() (*Shape, error) {
	text, err := os.ReadFile(filepath.Join(c.dir, kindConfigFile))
	if err != nil {
		return nil, err
	}
	var shape Shape
	return &shape, yaml.Unmarshal(text, &shape.config)
}

// Address is that of the control plane's node.
func (c *Cluster) Address(ctx context.Context) (string, error) {
	return c.Engine.Run(ctx, "container", "inspect", "--format", addressFormat, c.Name+"-control-plane")
}
