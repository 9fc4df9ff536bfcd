package images

import (
	"archive/zip"
	"context"
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// kit is what a run that pulls its images would need Go or a C compiler for: the programs for pods, and the add-ons'
// manifests. The file is empty, and `make dist` compiles another in its place. Its folders have the names of cache
// keys, so no stale one is used.
//
//go:embed kit.zip
var kit string

// KitFile is the path of that file in the module.
const KitFile = "internal/images/kit.zip"

func inKit(key cache.Key) (files fs.FS, found bool) {
	all, err := zip.NewReader(strings.NewReader(kit), int64(len(kit)))
	if err == nil {
		_, err = fs.Stat(all, key.String())
	}
	if err == nil {
		files, err = fs.Sub(all, key.String())
	}
	return files, err == nil
}

func unpackFromKit(key cache.Key, dir string) (found bool, err error) {
	files, found := inKit(key)
	if !found {
		return false, nil
	}
	return true, os.CopyFS(dir, files)
}

// HasProbe reports whether the probe's image can be had without Go: from the cache, or from the kit.
func (s *Store) HasProbe() bool {
	compiled, err := probeImage.programsKey(s.Arch)
	_, packed := inKit(compiled)
	_, cached := s.Cache.Lookup(probeImage.key(compiled))
	return (packed || cached) && err == nil
}

// GatherKit puts a kit's folders into dir.
func (s *Store) GatherKit(ctx context.Context, dir, scratch string) error {
	for _, p := range []podImage{probeImage, gpuProbeImage, gpuEmulatorImage} {
		key, err := p.programsKey(s.Arch)
		if err == nil {
			err = s.Display.Step("build "+p.title+" for "+s.Arch, func(task *progress.Task) error {
				return s.compile(ctx, p, filepath.Join(dir, key.String()), filepath.Join(scratch, key.String()), task)
			})
		}
		if err != nil {
			return err
		}
	}
	for _, a := range []AddOn{NetworkPolicies, AgentSandbox, MetricsServer, KEDA, GatewayAPI, Knative} {
		pin, err := a.pin(s.Arch)
		if err != nil {
			return err
		}
		for _, m := range a.manifests {
			entry, err := s.addOnManifests(ctx, pin, m)
			if err == nil {
				err = os.CopyFS(filepath.Join(dir, filepath.Base(entry)), os.DirFS(entry))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
