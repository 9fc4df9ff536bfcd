package provision

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Fetch puts all that a new cluster takes for these needs, and for --upstream, into the cache.
// If out is set, it copies those entries there.
func (p *Plan) Fetch(
	ctx context.Context, needs []need.Need, upstream bool, out string, display *progress.Display,
) error {
	p.store.Display, p.store.Arch = display, runtime.GOARCH
	if p.options.NodeImage != "" || p.shape == nil {
		return exit.With(exit.Usage, errors.New("images fetch is for a new cluster, with no --node-image"))
	}
	if err := p.fetch(ctx, needs, upstream); err != nil || out == "" {
		return err
	}
	// With everything cached, a second pass looks up what a run will, and nothing that was only a step towards it.
	entries := map[string]bool{}
	p.store.Found = func(dir string) { entries[dir] = true }
	if err := p.fetch(ctx, needs, upstream); err != nil {
		return err
	}
	for dir := range entries {
		if err := copyUnlessPresent(dir, filepath.Join(out, filepath.Base(dir))); err != nil {
			return err
		}
	}
	return nil
}

// copyUnlessPresent never leaves half a folder under the final name.
func copyUnlessPresent(from, to string) error {
	if host.Exists(to) {
		return nil
	}
	partial := to + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, os.DirFS(from)); err != nil {
		return err
	}
	return os.Rename(partial, to)
}

func (p *Plan) fetch(ctx context.Context, needs []need.Need, upstream bool) error {
	_, err := p.store.Probe(ctx)
	if err == nil {
		_, err = p.store.Node(ctx, p.release)
	}
	if err == nil && upstream {
		_, err = p.store.Upstream(ctx, p.release)
	}
	for _, needed := range needs {
		if err == nil && needed.WantsAddOn() {
			err = addons.All.Cache(ctx, p.store, needed.AddOn)
		}
	}
	return err
}
