package addon

import (
	"cmp"
	"context"

	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

// parts are what an add-on is made of, in the cache.
type parts struct {
	component reports.Component
	// images are by the names that the manifests use.
	images map[string]images.Image
	// upstream are folders of manifests, in the order in which to apply them.
	upstream []string
	// nodePrograms is the folder that has them.
	nodePrograms string
	// nodePackages is a tar file of them.
	nodePackages string
}

// fetch gets the add-on's parts. Its programs are built from source, unless the store pulls their images.
func (a AddOn) fetch(ctx context.Context, store *images.Store, source images.Component) (p parts, err error) {
	p.images = map[string]images.Image{}
	for name, image := range a.Images {
		if p.images[name], err = store.Get(ctx, image); err != nil {
			return parts{}, err
		}
	}
	if len(a.NodePackages) > 0 {
		if p.nodePackages, err = store.Packages(ctx, a.Name, a.NodePackages); err != nil {
			return parts{}, err
		}
	}
	if a.Module == "" {
		p.component = reports.Component{Name: a.Name, Version: cmp.Or(a.Version, buildinfo.Tool().Version), Note: a.Note}
		return p, nil
	}
	if p.component, err = store.Describe(source); err != nil {
		return parts{}, err
	}
	for _, program := range a.Programs {
		name := cmp.Or(program.Placeholder, program.Repository)
		if p.images[name], err = store.ProgramImage(ctx, source, program); err != nil {
			return parts{}, err
		}
	}
	if len(a.NodePrograms) > 0 {
		if p.nodePrograms, err = store.Programs(ctx, source); err != nil {
			return parts{}, err
		}
	}
	p.upstream, err = a.fetchUpstream(ctx, store)
	return p, err
}

func (a AddOn) fetchUpstream(ctx context.Context, store *images.Store) (folders []string, err error) {
	for _, manifests := range a.Upstream {
		folder, err := store.Manifests(ctx, a.component(), manifests)
		if err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}
