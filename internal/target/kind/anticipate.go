package kind

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/images"
)

// Anticipate implements target.Anticipator. A kept cluster may have its add-ons already.
func (p *Provider) Anticipate(needs []need.Need) {
	if p.kept != nil {
		return
	}
	for _, a := range addons.All {
		isNeeded := slices.ContainsFunc(needs, func(n need.Need) bool { return n.AddOn == a.Name && p.Installs(n) })
		if isNeeded && a.HostPatch == nil { // only the cluster tells whether it needs the patch
			p.anticipated = append(p.anticipated, a.Name)
		}
	}
}

// runImages are what a run has before there is a cluster. A kept cluster needs only the probe.
type runImages struct {
	probe, node images.Image
	addOns      []images.Image
}

// imagesAndAddOns does its building before there is a cluster, which would take CPU from it.
func (p *Provider) imagesAndAddOns(ctx context.Context) (got runImages, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		got.probe, got.node, err = p.images(ctx)
		return err
	})
	group.Go(func() error {
		got.addOns = p.cacheAnticipated(ctx)
		return nil
	})
	err = group.Wait()
	return got, err
}

// cacheAnticipated leaves a failure to Prepare, which tries again and fails only that add-on's claims.
func (p *Provider) cacheAnticipated(ctx context.Context) (cached []images.Image) {
	for _, name := range p.anticipated {
		if ctx.Err() != nil {
			break
		}
		own, _ := addons.All.CacheImages(ctx, p.store, name)
		cached = append(cached, own...)
	}
	return cached
}
