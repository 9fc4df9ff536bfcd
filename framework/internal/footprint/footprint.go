// Package footprint says what a run would take and make, from what its claims declare.
package footprint

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/internal/addons"
	"github.com/haruspex/haruspex/framework/internal/catalog"
	"github.com/haruspex/haruspex/framework/internal/foreign"
	"github.com/haruspex/haruspex/framework/internal/images"
	"github.com/haruspex/haruspex/framework/internal/progress"
	"github.com/haruspex/haruspex/framework/internal/provision"
	"github.com/haruspex/haruspex/framework/internal/runner"
	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/framework/need"
)

// Run is a selection of claims, and the fault that they are observed under, if any.
type Run struct {
	Claims []*catalog.Claim
	Under  string
}

func (r Run) faultNeeds() []need.Need {
	if r.Under == "" {
		return nil
	}
	return chaos.Needs(r.Under)
}

// Needs are those of the claims and of the fault, with repeats.
func (r Run) Needs() []need.Need { return append(catalog.Needs(r.Claims), r.faultNeeds()...) }

func rightsOf(needs []need.Need) (rights []need.Right) {
	for _, n := range needs {
		rights = append(rights, n.Rights...)
	}
	return rights
}

// Permissions are the least that let the claims run under the user's terms. leftOut are the claims that those terms rule out.
func (r Run) Permissions(terms *session.Foreign, more ...need.Right) (permissions []foreign.Permission, leftOut []string) {
	rights := slices.Concat(foreign.BaseRights(terms), rightsOf(r.faultNeeds()), more)
	if terms.Namespace == "" {
		rights = append(rights, foreign.DescribingRights...)
	}
	for _, c := range r.Claims {
		if skip, _ := foreign.Withheld(terms, c.Needs); skip != nil {
			leftOut = append(leftOut, c.ID)
		} else {
			rights = append(rights, rightsOf(c.Needs)...)
		}
	}
	return foreign.Permissions(terms, rights...), leftOut
}

// Images names those that the claims' pods run on a foreign cluster, besides the cluster's own.
func (r Run) Images() []string {
	names := []string{images.ProbeName}
	for _, n := range r.Needs() {
		if addons.Images[n.AddOn] != nil && !slices.Contains(names, n.AddOn) {
			names = append(names, n.AddOn)
		}
	}
	return names
}

// makes lists what a claim with these needs creates.
func makes(needs []need.Need) string {
	made := []string{"pods"}
	for _, n := range needs {
		if n.Name == need.NodeAccess.Name || n.Name == need.PrivilegedPods.Name {
			made = append(made, "privileged pods")
		}
	}
	for _, right := range rightsOf(needs) {
		if resource, _, _ := strings.Cut(right.Resource, "."); slices.Contains(right.Verbs, "delete") && right.Namespace == need.Everywhere {
			made = append(made, "cluster-wide "+resource)
		} else if slices.Contains(right.Verbs, "delete") {
			made = append(made, resource)
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(made))), ", ")
}

// Preview prints what the run would create. site is nil unless the cluster is foreign, which is asked only about the user's rights.
func (r Run) Preview(ctx context.Context, options runner.Options, site *provision.Site, display *progress.Display) error {
	would := func(what, text string) { display.Labelled(progress.Gray, "would "+what, text) }
	if site == nil {
		r.previewCluster(options, would)
	} else if err := r.previewForeign(ctx, options, site, would); err != nil {
		return err
	}
	if options.Upstream {
		would("run", "Kubernetes' own e2e specs, after the claims")
	}
	if r.Under != "" {
		would("inject", r.Under+", during each claim")
	}
	for _, c := range r.Claims {
		if site != nil {
			if skip, finding, err := site.Access.Obstacle(ctx, c.Needs); err != nil {
				return err
			} else if skip != nil {
				would("skip", c.ID+": "+finding+"; "+skip.Supply)
				continue
			}
		}
		would("try", c.ID+": "+makes(c.Needs))
	}
	display.Printf("Nothing was created. A claim may still be skipped, for a feature or an add-on that the cluster lacks.")
	return nil
}

func (r Run) previewCluster(options runner.Options, would func(what, text string)) {
	if options.Cluster.Kept == "" {
		would("create", "a kind cluster, with a network of its own")
	}
	var addOns []string
	for _, n := range r.Needs() {
		if n.WantsAddOn() && !slices.Contains(addOns, n.AddOn) {
			addOns = append(addOns, n.AddOn)
			would("add", n.AddOn+", unless the cluster has it")
		}
	}
}

func (r Run) previewForeign(ctx context.Context, options runner.Options, site *provision.Site, would func(what, text string)) error {
	nodes, err := options.NodesToTry(site, r.Claims)
	if err := cmp.Or(site.Access.CheckBase(ctx), err); err != nil {
		return err
	}
	terms := site.Access.Terms
	would("use", site.Target.Cluster+", as "+site.Target.Identity)
	if terms.Namespace != "" {
		would("use", "the namespace "+terms.Namespace+", for one claim at a time")
	} else {
		would("create", "the namespace haruspex-RUN, and namespaces "+session.NamespacePrefix+"CLAIM-RUN-* for each claim")
	}
	if terms.Namespace == "" && terms.PullSecret.Name != "" {
		would("copy", "the Secret "+terms.PullSecret.String()+" into each of those")
	}
	would("create", "one or two pods, to find nodes")
	if terms.Intrusive {
		would("create", "a privileged agent on each node whose files, processes or packets a claim looks at")
	}
	for _, node := range nodes {
		would("use", "the node "+node.Title())
	}
	return nil
}
