package kind

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Prepare gets what the needs ask for: add-ons and images, which stay, and a server outside the cluster, which Sweep
// removes. What cannot be had is noted in the session, and makes only the claims that need it inconclusive.
func (t *Target) Prepare(ctx context.Context, needs []need.Need, s session.Session) (session.Session, error) {
	s.Supplies.Images = map[string]string{}
	failed := failures{byAddOn: map[string]string{}}
	var installing errgroup.Group
	if timescale.Factor() > 1 { // on a slow host, several imports of images at once starve the API server
		installing.SetLimit(1)
	}
	// Fetching takes the processors and goes one at a time. Installing mostly waits, and overlaps.
	for _, name := range t.missingAddOns(ctx, needs, &failed) {
		install, err := t.fetch(ctx, name, &s)
		if err != nil {
			failed.note(name, err)
			continue
		}
		installing.Go(func() error {
			failed.note(name, install())
			return nil
		})
	}
	_ = installing.Wait() // each has noted its own failure
	s.Supplies.Failures, s.Supplies.Adjustments = failed.byAddOn, target.AdjustmentNames(t.adjustments())
	s.PeerCluster = t.peerCluster()
	return s, nil
}

// fetch gets one add-on, tells the session what claims must know of it, and returns the rest of its installation.
func (t *Target) fetch(ctx context.Context, name string, s *session.Session) (install func() error, err error) {
	if name == need.OutsideServer.AddOn {
		s.Supplies.OutsideServer, err = t.Cluster.StartOutside(ctx, t.probe, s.RunID, canary.Port)
		return func() error { return nil }, err
	}
	if name == need.PeerCluster.AddOn {
		return func() error { return t.joinPeer(ctx) }, addons.All.Cache(ctx, t.store, name)
	}
	source := addons.All.Images()[name]
	if source == nil {
		return addon.Installer{AddOns: addons.All, Cluster: t.Cluster, Store: t.store}.Fetch(ctx, name)
	}
	image, err := t.store.Get(ctx, source)
	if err != nil {
		return nil, err
	}
	s.Supplies.Images[name] = image.Tag
	t.podImages = append(t.podImages, image.Image)
	return func() error { return t.Cluster.Load(ctx, image) }, nil
}

// missingAddOns names those that are wanted, and for which the cluster has nothing of its own.
func (t *Target) missingAddOns(ctx context.Context, needs []need.Need, failed *failures) (names []string) {
	asked := map[string]bool{}
	for _, needed := range needs {
		if !installs(t.Cluster.PodNetwork, needed) || asked[needed.Name] {
			continue
		}
		asked[needed.Name] = true
		present, err := t.hasItsOwn(ctx, needed)
		if err != nil {
			failed.note(needed.AddOn, err)
		} else if !present {
			names = append(names, needed.AddOn)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// installs reports whether a cluster with that pod network gets the need's add-on.
func installs(network string, needed need.Need) bool {
	switch needed.AddOn {
	case need.NetworkPolicies.AddOn:
		return needed.WantsAddOn() && network == cluster.DefaultNetwork
	case need.PeerCluster.AddOn:
		return network == cluster.Cilium
	default:
		return needed.WantsAddOn()
	}
}

func (t *Target) hasItsOwn(ctx context.Context, needed need.Need) (bool, error) {
	if needed.Present == nil || t.Cluster.HasBegun(needed.AddOn) {
		return false, nil
	}
	client, err := t.Cluster.Client()
	if err != nil {
		return false, err
	}
	return needed.Present(ctx, client)
}

// failures collects why add-ons could not be installed, from several goroutines.
type failures struct {
	mu      sync.Mutex
	byAddOn map[string]string
}

func (f *failures) note(addOn string, err error) {
	if err == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byAddOn[addOn] = err.Error()
}
