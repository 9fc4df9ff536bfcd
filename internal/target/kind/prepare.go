package kind

import (
	"context"
	"slices"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Prepare gets what the needs ask for: add-ons and images, which stay, and a server outside the cluster, which Sweep
// removes. What cannot be had is noted in the session, and makes only the claims that need it inconclusive.
func (t *Target) Prepare(ctx context.Context, needs []need.Need, s session.Session) (session.Session, error) {
	s = t.BeginToPrepare(ctx, needs, s)
	t.installs.awaitAll()
	return t.Supply(s), nil
}

// BeginToPrepare implements target.Supplier. It returns once nothing is left to build, and the add-ons that are still
// being installed are all unobtrusive.
func (t *Target) BeginToPrepare(ctx context.Context, needs []need.Need, s session.Session) session.Session {
	s.Supplies.Images = map[string]string{}
	t.installs.forget()
	names := t.missingAddOns(ctx, needs)
	// Fetching takes the processors and goes one at a time. Installing mostly waits, and overlaps.
	for _, name := range names {
		install, err := t.fetch(ctx, name, &s)
		if err != nil {
			t.installs.noteFailure(name, err)
			continue
		}
		t.installs.start(name, install)
		if timescale.Factor() > 1 { // on a slow host, several imports of images at once starve the API server
			t.installs.awaitAll()
		}
	}
	for _, name := range names {
		if a, _ := addons.All.Find(name); !a.Unobtrusive && a.ClaimImage == nil {
			<-t.installs.ended(name)
		}
	}
	return s
}

// IsReadyFor implements target.Supplier.
func (t *Target) IsReadyFor(needs []need.Need) bool {
	return !slices.ContainsFunc(needs, func(needed need.Need) bool { return !t.installs.hasEnded(needed.AddOn) })
}

// Supply implements target.Supplier.
func (t *Target) Supply(s session.Session) session.Session {
	s.Supplies.Failures, s.Supplies.Adjustments = t.installs.failed(), target.AdjustmentNames(t.adjustments())
	s.PeerCluster = t.peerCluster()
	return s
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
	installer := addon.Installer{AddOns: addons.All, Cluster: t.Cluster, Store: t.store}
	declared := ownaddons.Find(name)
	builtIn, _ := addons.All.Find(name)
	switch {
	case declared != nil && declared.Image != "":
		return t.fetchImage(ctx, name, images.Users{Reference: declared.Image, Engine: t.Cluster.Engine}, s)
	case declared != nil:
		return installer.FetchDeclared(ctx, declared)
	case builtIn.ClaimImage != nil:
		return t.fetchImage(ctx, name, builtIn.ClaimImage, s)
	default:
		return installer.Fetch(ctx, name)
	}
}

// fetchImage is fetch for an add-on that is only an image.
func (t *Target) fetchImage(
	ctx context.Context, name string, source images.Source, s *session.Session,
) (install func() error, err error) {
	image, err := t.store.Get(ctx, source)
	if err != nil {
		return nil, err
	}
	s.Supplies.Images[name] = image.Tag
	t.podImages = append(t.podImages, image.Image)
	return func() error { return t.Cluster.Load(ctx, image) }, nil
}

// missingAddOns names those that are wanted, and for which the cluster has nothing of its own.
func (t *Target) missingAddOns(ctx context.Context, needs []need.Need) (names []string) {
	asked := map[string]bool{}
	for _, needed := range needs {
		if !installs(t.Cluster.PodNetwork, needed) || asked[needed.Name+" "+needed.AddOn] {
			continue
		}
		asked[needed.Name+" "+needed.AddOn] = true
		present, err := t.hasItsOwn(ctx, needed)
		if err != nil {
			t.installs.noteFailure(needed.AddOn, err)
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
