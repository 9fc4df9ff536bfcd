// Package addon declares what your own claims need beyond Kubernetes: manifests to install, or an image to run.
// Each declaration returns a need. Haruspex installs add-ons only on clusters that it has created.
package addon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
)

// ProbeImage stands for the probe's image in an add-on's manifests.
const ProbeImage = ownaddons.ProbeImage

// AddOn is a set of manifests.
type AddOn struct {
	// Name is in lower case with hyphens. Name and Version are shown in the report.
	Name, Version string
	// Manifests is a folder of YAML files, such as an embed.FS. Each namespaced object must name its namespace.
	// Each image that they name is copied into the nodes: from your container engine, or else from its registry.
	Manifests fs.FS
	// Present reports whether a cluster has the add-on. On the user's own cluster, its claims are skipped without it.
	// For one that brings an API, use need.Serves.
	Present func(ctx context.Context, client kubernetes.Interface) (bool, error)
	// Rights are what Present and the add-on's claims use on the user's own cluster.
	Rights []need.Right
	// DryRun, if set, is an object in YAML that the add-on's webhooks see. The add-on is ready once that is accepted.
	DryRun string
}

// Describe registers an add-on, and returns the need to give to its claims. It panics on one that is not whole.
func Describe(a AddOn) need.Need {
	err := errors.New("it needs a Version, Manifests and Present")
	if a.Version != "" && a.Manifests != nil && a.Present != nil {
		err = ownaddons.Add(ownaddons.AddOn{Name: a.Name, Version: a.Version, Manifests: a.Manifests, DryRun: a.DryRun})
	}
	if err != nil {
		panic(fmt.Sprintf("the add-on %q does not register: %v", a.Name, err))
	}
	check := func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		if present, err := a.Present(ctx, cluster.Client); present || err != nil {
			return nil, err
		}
		return &need.Missing{Finding: "the cluster does not have " + a.Name, Supply: "install " + a.Name}, nil
	}
	needed := need.Rights(a.Rights...)
	needed.Name, needed.AddOn, needed.Check = a.Name, a.Name, check
	return needed
}

// Image registers an image for the pods of claims, and returns the need to give to them and to lab.Lab.Running.
// On the user's own cluster, the nodes pull it.
func Image(name, reference string) need.Need {
	if err := ownaddons.Add(ownaddons.AddOn{Name: name, Image: reference}); err != nil {
		panic(fmt.Sprintf("the image %q does not register: %v", name, err))
	}
	return need.Need{Name: name, AddOn: name}
}
