package images

import (
	"archive/zip"
	"context"
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// kit is what a run that pulls its images would need Go for: the programs for pods, and the add-ons' manifests. The
// file is empty, and `make dist` compiles another in its place. Its folders have the names of cache keys, so no stale
// one is used.
//
//go:embed kit.zip
var kit string

// KitFile is the path of that file in the module.
const KitFile = "internal/images/kit.zip"

func inKit(key cache.Key) (files fs.FS, found bool) {
	all, err := zip.NewReader(strings.NewReader(kit), int64(len(kit)))
	if err != nil { // this is not a release, so the file is empty
		return nil, false
	}
	if _, err := fs.Stat(all, key.String()); err != nil {
		return nil, false
	}
	files, err = fs.Sub(all, key.String())
	return files, err == nil
}

// HasProbe reports whether the probe's image can be had without Go: from the cache, or from the kit.
func (s *Store) HasProbe() bool {
	_, packed := inKit(ProbeImage.programsKey(s.Arch))
	_, cached := s.Cache.Lookup(ProbeImage.key(s.Arch))
	return packed || cached
}

// Kit is what goes into a kit besides the probe.
type Kit struct {
	// Images add their programs, if they are fixtures. The others are pulled.
	Images []Source
	// Manifests are folders that Store.Manifests returned.
	Manifests []string
}

// GatherKit puts a kit's folders into dir.
func (s *Store) GatherKit(ctx context.Context, contents Kit, dir, scratch string) error {
	fixtures := []*Fixture{ProbeImage}
	for _, source := range contents.Images {
		if f, isFixture := source.(*Fixture); isFixture && !slices.Contains(fixtures, f) {
			fixtures = append(fixtures, f)
		}
	}
	for _, f := range fixtures {
		name := f.programsKey(s.Arch).String()
		err := s.Display.Step("build "+f.Title+" for "+s.Arch, func(task *progress.Task) error {
			return s.compile(ctx, f, filepath.Join(dir, name), filepath.Join(scratch, name), task)
		})
		if err != nil {
			return err
		}
	}
	for _, entry := range contents.Manifests {
		if err := os.CopyFS(filepath.Join(dir, filepath.Base(entry)), os.DirFS(entry)); err != nil {
			return err
		}
	}
	return nil
}
