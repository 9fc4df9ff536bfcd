package images

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Manifests are files in a component's module, or in another module that its pin requires.
type Manifests struct {
	// Module is that other module.
	Module string
	// Patterns are those of path.Match. Each must match a file.
	Patterns []string
	// Chart, in place of Patterns, is the folder of a Helm chart.
	Chart string
}

// Manifests returns a folder with the files, whose names sort in the order of the patterns, or with the chart.
func (s *Store) Manifests(ctx context.Context, c Component, m Manifests) (string, error) {
	pin, err := c.pin(s.Arch)
	if err != nil {
		return "", err
	}
	module := cmp.Or(m.Module, c.Module)
	key := cache.NewKey(c.Name+"-manifests", append([]string{pin.version, path.Join(module, m.Chart)}, m.Patterns...)...)
	return s.ensure(ctx, key, "fetch the manifests of "+module, func(dir, scratch string, _ *progress.Task) error {
		if files, found := inKit(key); found {
			return os.CopyFS(dir, files)
		}
		source, err := moduleSource(ctx, c.Pin, module, scratch)
		if err != nil {
			return err
		}
		if m.Chart != "" {
			return os.CopyFS(dir, os.DirFS(filepath.Join(source, m.Chart)))
		}
		for i, pattern := range m.Patterns {
			names, _ := fs.Glob(os.DirFS(source), pattern) // a malformed pattern matches nothing
			if len(names) == 0 {
				return fmt.Errorf("%s has no %s", module, pattern)
			}
			for _, name := range names {
				content, err := os.ReadFile(filepath.Join(source, name))
				if err != nil {
					return err
				}
				numbered := fmt.Sprintf("%02d-%s", i, strings.ReplaceAll(name, "/", "-"))
				if err := os.WriteFile(filepath.Join(dir, numbered), content, 0o644); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
