package footprint

import (
	"context"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/existing"
	"github.com/haruspex/haruspex/internal/target/kind"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Preview prints what the run would create, try and skip. A cluster of the user's gets only reads and dry runs.
func (r Run) Preview(ctx context.Context, options run.Options, provider target.Provider, out *progress.Display) error {
	would := func(what, text string) { out.Labelled(progress.Gray, "would "+what, text) }
	var t knownCluster
	var err error
	switch provider := provider.(type) {
	case *kind.Provider:
		r.previewKind(options, provider, would)
		t, err = knownOfKind(provider)
	case *existing.Provider:
		t, err = r.previewExisting(ctx, options, provider, would)
	}
	if err != nil {
		return err
	}
	f, err := r.forecast(ctx, t)
	if err != nil {
		return err
	}
	if options.Cluster.Upstream {
		would("run", "Kubernetes' own e2e specs, after the claims")
	}
	if r.Under != "" {
		would("inject", r.Under+", during each claim"+f.fault.condition())
		if fault.Find(r.Under).IsShort() {
			out.Labelled(progress.Yellow, "note", "this fault is short; a claim whose trial misses it is inconclusive")
		}
	}
	for i, c := range r.Claims {
		if missing := f.claims[i].missing; missing != nil {
			would("skip", c.ID+": "+missing.Finding+"; "+missing.Supply)
		} else {
			would("try", c.ID+": "+makes(c.Needs)+f.claims[i].condition())
		}
	}
	out.Printf("Nothing was created.")
	return nil
}

func (o outlook) condition() string {
	if len(o.open) == 0 {
		return ""
	}
	return "; only if the run finds " + strings.Join(o.open, ", ")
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
		resource, _, _ := strings.Cut(right.Resource, ".")
		if slices.Contains(right.Verbs, "delete") && right.Namespace == need.Everywhere {
			made = append(made, "cluster-wide "+resource)
		} else if slices.Contains(right.Verbs, "delete") {
			made = append(made, resource)
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(made))), ", ")
}

func (r Run) previewKind(options run.Options, provider *kind.Provider, would func(what, text string)) {
	if options.Cluster.Kept == "" {
		would("create", "a kind cluster, with a network of its own")
	}
	var addOns []string
	if network := options.Cluster.Network; network != "" && network != cluster.DefaultNetwork {
		addOns = append(addOns, need.NetworkPolicies.AddOn) // that network enforces them
		would("add", network+", unless the cluster has it")
	}
	for _, n := range r.Needs() {
		if !provider.Installs(n) || slices.Contains(addOns, n.AddOn) {
			continue
		}
		addOns = append(addOns, n.AddOn)
		if n.Name == need.PeerCluster.Name {
			would("create", "a peer cluster of one node on the same network, unless the cluster has one")
		}
		would("add", n.AddOn+", unless the cluster has it")
	}
}

func (r Run) previewExisting(
	ctx context.Context, options run.Options, provider *existing.Provider, would func(what, text string),
) (knownCluster, error) {
	cluster, err := provider.ConnectReadOnly(ctx)
	if err != nil {
		return knownCluster{}, err
	}
	if err := cluster.ConnectPeer(ctx, r.Needs()); err != nil {
		return knownCluster{}, err
	}
	t, err := knownOfExisting(ctx, cluster)
	if err != nil {
		return t, err
	}
	nodes, err := options.NodesToTry(cluster, r.Claims)
	if err != nil {
		return t, err
	}
	terms := cluster.Terms
	described, _ := cluster.Describe(nil)
	would("use", described.Cluster+", as "+described.Identity)
	if terms.Namespace != "" {
		would("use", "the namespace "+terms.Namespace+", for one claim at a time")
	} else {
		would("create", "the namespace haruspex-RUN, and namespaces "+session.NamespacePrefix+"CLAIM-RUN-* for each claim")
	}
	if terms.Namespace == "" && terms.PullSecret.Name != "" {
		would("copy", "the Secret "+terms.PullSecret.String()+" into each of those")
	}
	would("create", "one or two pods, to find nodes")
	if peer := described.Peer; peer != nil {
		would("use", "the peer cluster "+peer.Cluster+", as "+peer.Identity+", in the same way, for the claims that need it")
	}
	if terms.Intrusive {
		would("create", "a privileged agent on each node whose files, processes or packets a claim looks at")
	}
	for _, node := range nodes {
		would("use", "the node "+node.Title())
	}
	return t, nil
}
