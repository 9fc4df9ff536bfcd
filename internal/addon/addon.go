// Package addon installs what some claims need beyond Kubernetes, on clusters that Haruspex created.
//
// Each folder below it is one add-on, and package addons lists them. docs/developing.md says how to add one.
package addon

import (
	"cmp"
	"context"
	"io/fs"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

// Label is on an add-on's objects and pods, unless they come from a chart. Its value is the add-on's name.
const Label = "haruspex.dev/add-on"

// AddOn describes an add-on. Only Name is required.
type AddOn struct {
	// Name is what a need and a report call it.
	Name string
	// Version and Note are what a report says of an add-on that has no Module. Version defaults to Haruspex's own.
	Version, Note string
	// Files is the add-on's folder: its pin, and its kustomization.yaml with the files that it names.
	Files fs.FS

	// Module is the Go module that Files pins.
	Module  string
	Compile images.Compile
	// HostPatch returns the change that Module's source needs to work on the cluster's host, or nil.
	HostPatch func(*cluster.Cluster) *images.Patch
	// Programs are those of Module that run in pods. Each has an image of its own.
	Programs []images.Program
	// NodePrograms are those of Module that go into every node, from the name that Go gives each to its name there.
	NodePrograms map[string]string
	// NodePackages are Debian 13's. They go into /opt/NAME on every node, with all that they depend on.
	NodePackages []string
	// Upstream are the project's own manifests, which the kustomization finds in upstream.yaml.
	// Of two objects with the same kind and name, the later one counts.
	Upstream []images.Manifests
	// Values are for a chart among them. It is rendered as a release in kube-system.
	Values func(context.Context, *cluster.Cluster) (chartutil.Values, error)
	// Images are those that do not come from Module, by the names that the manifests use.
	Images map[string]images.Source

	// Unobtrusive lets claims that do not need the add-on run while it is installed. That takes an add-on with no
	// admission webhook, which changes nothing that a running pod relies on.
	Unobtrusive bool
	// Precondition may refuse a cluster, before anything is fetched.
	Precondition func(context.Context, *cluster.Cluster) error
	// DryRun, if set, is an object in JSON that the add-on's webhooks see. The add-on is ready once that is accepted.
	DryRun string
	// AfterInstall runs once the add-on's objects are ready. It returns what it changed, for the report.
	AfterInstall func(context.Context, *cluster.Cluster) ([]reports.Adjustment, error)

	// ClaimImage is set for an add-on that is only an image, for the pods of claims. Nothing is installed for it:
	// every run loads those that it needs.
	ClaimImage images.Portable
}

// ProgramImages are the images of Programs, as the Images of another add-on whose manifests have them too.
func (a AddOn) ProgramImages() map[string]images.Source {
	byName := map[string]images.Source{}
	for _, program := range a.Programs {
		byName[cmp.Or(program.Placeholder, program.Repository)] = program.Of(a.component())
	}
	return byName
}

// component is the add-on's pinned module, with no patch.
func (a AddOn) component() images.Component {
	return images.Component{Name: a.Name, Module: a.Module, Pin: a.Files, Compile: a.Compile}
}
