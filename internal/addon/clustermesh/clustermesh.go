// Package clustermesh joins a cluster and its peer with Cilium's cluster mesh, which implements the
// Multi-Cluster Services API.
package clustermesh

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"text/template"

	"helm.sh/helm/v3/pkg/chartutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/cilium"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
)

// The clusters' names in the mesh. The first is the one that the add-on cilium gives.
const homeName, peerName = "home", "peer"

//go:embed values.yaml.tmpl
var valuesText string

var valuesTemplate = template.Must(template.New("values").Parse(valuesText))

// member fills in that template.
type member struct {
	Address, OtherName, OtherAddress string
	// Certificate and Key are those of the authority, in base64.
	Certificate, Key string
}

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

// otherThan returns a cluster's peer, or the cluster whose peer it is.
func otherThan(c *cluster.Cluster) (other *cluster.Cluster, err error) {
	if c.PeerOf == "" {
		if other, err = c.Peer(); other == nil && err == nil {
			err = errors.New("the cluster has no peer")
		}
		return other, err
	}
	if other, err = cluster.Find(c.PeerOf); err == nil {
		other.Engine = c.Engine
	}
	return other, err
}

func values(ctx context.Context, c *cluster.Cluster) (chartutil.Values, error) {
	other, err := otherThan(c)
	if err != nil {
		return nil, err
	}
	home, m := c, member{OtherName: peerName}
	if c.PeerOf != "" {
		home, m.OtherName = other, homeName
	}
	if m.Address, err = c.Address(ctx); err != nil {
		return nil, err
	}
	if m.OtherAddress, err = other.Address(ctx); err != nil {
		return nil, err
	}
	if m.Certificate, m.Key, err = authority(ctx, home); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := valuesTemplate.Execute(&text, m); err != nil {
		return nil, err
	}
	mesh, err := chartutil.ReadValues(text.Bytes())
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
