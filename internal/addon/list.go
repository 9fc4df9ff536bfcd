package addon

import (
	"context"
	"maps"
	"slices"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/images"
)

// List is a set of add-ons with different names.
type List []AddOn

// Find returns the add-on with this name.
func (l List) Find(name string) (a AddOn, found bool) {
	at := slices.IndexFunc(l, func(a AddOn) bool { return a.Name == name })
	if at < 0 {
		return AddOn{}, false
	}
	return l[at], true
}

// Images returns the add-ons that are only an image, by name.
func (l List) Images() map[string]images.Portable {
	byName := map[string]images.Portable{}
	for _, a := range l {
		if a.ClaimImage != nil {
			byName[a.Name] = a.ClaimImage
		}
	}
	return byName
}

// Cache gets what an add-on is made of, with no cluster, for a host that needs no patch.
// A name that is not in the list has nothing to cache.
func (l List) Cache(ctx context.Context, store *images.Store, name string) error {
	_, err := l.CacheImages(ctx, store, name)
	return err
}

// CacheImages is Cache that returns the images which the nodes will need.
func (l List) CacheImages(ctx context.Context, store *images.Store, name string) ([]images.Image, error) {
	a, found := l.Find(name)
	if !found {
		return nil, nil
	}
	if a.ClaimImage != nil {
		image, err := store.Get(ctx, a.ClaimImage)
		if err != nil {
			return nil, err
		}
		return []images.Image{image}, nil
	}
	fetched, err := a.fetch(ctx, store, a.component())
	return slices.Collect(maps.Values(fetched.images)), err
}

// MustBuild reports whether an add-on has a program that is not cached, and may not be pulled.
func (l List) MustBuild(store *images.Store, name string) bool {
	a, _ := l.Find(name)
	return slices.ContainsFunc(a.Programs, func(p images.Program) bool { return store.MustBuild(a.component(), p) })
}

// PodNetwork returns the add-on of this name as the pod network of a cluster that is to be created.
func (l List) PodNetwork(store *images.Store, name string) *cluster.PodNetwork {
	return &cluster.PodNetwork{Name: name, Install: func(ctx context.Context, c *cluster.Cluster) error {
		install, err := Installer{AddOns: l, Cluster: c, Store: store}.Fetch(ctx, name)
		if err != nil {
			return err
		}
		return install()
	}}
}

// Kit fetches the add-ons' manifests, and returns all that a release must carry for them.
func (l List) Kit(ctx context.Context, store *images.Store) (images.Kit, error) {
	var kit images.Kit
	for _, a := range l {
		folders, err := a.fetchUpstream(ctx, store)
		if err != nil {
			return images.Kit{}, err
		}
		kit.Manifests = append(kit.Manifests, folders...)
		kit.Images = slices.AppendSeq(kit.Images, maps.Values(a.Images))
		if a.ClaimImage != nil {
			kit.Images = append(kit.Images, a.ClaimImage)
		}
	}
	return kit, nil
}
