// Package clustermesh joins a cluster and its peer with Cilium's cluster mesh, which implements the
// Multi-Cluster Services API.
package clustermesh

import (
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/chartutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/cilium"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

// The clusters' names in the mesh. The first is the one that the add-on cilium gives.
const homeName, peerName = "home", "peer"

var (
	//go:embed values.yaml
	valuesTemplate string
	//go:embed join.sh
	joinScript string
)

// AddOn is Cilium's chart again, with the mesh turned on. Install it on a cluster first, and then on its peer.
var AddOn = addon.AddOn{
	Name:   "cluster-mesh",
	Files:  cilium.AddOn.Files,
	Module: cilium.AddOn.Module,
	Compile: images.Compile{
		Packages: []string{cilium.AddOn.Module + "/clustermesh-apiserver"},
		Tags:     cilium.AddOn.Compile.Tags,
		Stamp:    cilium.AddOn.Compile.Stamp,
	},
	Programs: []images.Program{{
		Repository: "quay.io/cilium/clustermesh-apiserver",
		Built:      "clustermesh-apiserver", Inside: "usr/bin/clustermesh-apiserver", User: images.NonRoot,
		Etcd: "usr/bin/etcd",
		System: &images.System{
			Sources: map[string]string{"var/lib/cilium/etcd-config.yaml": "clustermesh-apiserver/etcd-config.yaml"},
		},
	}},
	Images:       cilium.AddOn.ProgramImages(),
	Upstream:     cilium.AddOn.Upstream,
	Values:       values,
	AfterInstall: join,
}

// PeerNetwork is the add-on cilium, with the name and the id that a peer has in the mesh.
func PeerNetwork(store *images.Store) *cluster.PodNetwork {
	network := cilium.AddOn
	network.Values = ownValues
	return addon.List{network}.PodNetwork(store, network.Name)
}

func ownValues(ctx context.Context, c *cluster.Cluster) (chartutil.Values, error) {
	own, err := cilium.AddOn.Values(ctx, c)
	if err == nil && c.PeerOf != "" {
		own["cluster"] = map[string]any{"name": peerName, "id": 2}
	}
	return own, err
}

// pairOf returns the first cluster of the two, and the one that c is not.
func pairOf(c *cluster.Cluster) (home, other *cluster.Cluster, err error) {
	if c.PeerOf == "" {
		if other, err = c.Peer(); other == nil && err == nil {
			err = errors.New("the cluster has no peer")
		}
		return c, other, err
	}
	if home, err = cluster.Find(c.PeerOf); err != nil {
		return nil, nil, err
	}
	home.Engine = c.Engine
	return home, home, nil
}

func values(ctx context.Context, c *cluster.Cluster) (chartutil.Values, error) {
	home, other, err := pairOf(c)
	if err != nil {
		return nil, err
	}
	otherName := homeName
	if c == home {
		otherName = peerName
	}
	ownAddress, err := c.Address(ctx)
	if err != nil {
		return nil, err
	}
	otherAddress, err := other.Address(ctx)
	if err != nil {
		return nil, err
	}
	certificate, key, err := authority(ctx, home)
	if err != nil {
		return nil, err
	}
	mesh, err := chartutil.ReadValues(fmt.Appendf(nil, valuesTemplate, otherName, otherAddress, ownAddress, certificate, key))
	if err != nil {
		return nil, err
	}
	own, err := ownValues(ctx, c)
	return chartutil.MergeTables(mesh, own), err
}

// authority returns the certificate authority that both clusters trust. It is empty until the chart has made one.
func authority(ctx context.Context, home *cluster.Cluster) (certificate, key string, err error) {
	client, err := home.Client()
	if err != nil {
		return "", "", err
	}
	secret, err := client.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, "cilium-ca", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", "", nil
	}
	if err != nil {
		return "", "", err
	}
	encode := base64.StdEncoding.EncodeToString
	return encode(secret.Data["ca.crt"]), encode(secret.Data["ca.key"]), nil
}

var joined = reports.Adjustment{
	Name:   "peer-cluster",
	Reason: "The multicluster claims need two clusters.",
	Change: "A cluster of one node shares the nodes' network. Each cluster has a route to the other's pods, " +
		"and its DNS serves clusterset.local.",
}

func join(ctx context.Context, c *cluster.Cluster) ([]reports.Adjustment, error) {
	home, other, err := pairOf(c)
	if err != nil {
		return nil, err
	}
	if err := c.RouteTo(ctx, other); err != nil {
		return nil, err
	}
	if err := runScript(ctx, c, "prepare"); err != nil {
		return nil, err
	}
	if c != home { // a mesh of ours that is not up must not refute a claim
		for _, member := range []*cluster.Cluster{home, c} {
			if err := runScript(ctx, member, "await_connection"); err != nil {
				return nil, fmt.Errorf("waiting for the agents of %s to connect to the other cluster: %w", member.Name, err)
			}
		}
	}
	return []reports.Adjustment{joined}, nil
}

func runScript(ctx context.Context, c *cluster.Cluster, function string) error {
	_, err := c.RunOnControlPlane(ctx, nil, joinScript, function)
	return err
}
