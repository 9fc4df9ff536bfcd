package kind

import (
	"context"
	"os"
	"path/filepath"
	"runtime"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Fetch puts into the cache all that a new cluster takes for these needs. If out is set, it copies those entries there.
func (p *Provider) Fetch(ctx context.Context, needs []need.Need, out string, display *progress.Display) error {
	p.store.Display, p.store.Arch = display, runtime.GOARCH
	for _, needed := range needs {
		if ownaddons.Find(needed.AddOn) != nil {
			display.Labelled(progress.Yellow, "left out", "the images of your own add-ons; load them into the engine")
			break
		}
	}
	if err := p.fetch(ctx, needs); err != nil || out == "" {
		return err
	}
	// With everything cached, a second pass looks up what a run will, and nothing that was only a step towards it.
	entries := map[string]bool{}
	p.store.Found = func(dir string) { entries[dir] = true }
	if err := p.fetch(ctx, needs); err != nil {
		return err
	}
	for dir := range entries {
		if err := copyUnlessPresent(dir, filepath.Join(out, filepath.Base(dir))); err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) fetch(ctx context.Context, needs []need.Need) error {
	if _, _, err := p.images(ctx); err != nil {
		return err
	}
	if runtime.GOOS == "linux" { // there, a check that starts no pods takes these in place of a cluster
		if _, err := p.store.Servers(ctx, p.release); err != nil {
			return err
		}
	}
	if p.options.Upstream {
		if _, err := p.store.Upstream(ctx, p.release); err != nil {
			return err
		}
	}
	for _, needed := range needs {
		if !p.Installs(needed) {
			continue
		}
		if err := addons.All.Cache(ctx, p.store, needed.AddOn); err != nil {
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
