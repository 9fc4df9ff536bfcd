package images

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// System is what a built image has besides its program. Every map is by path in the image.
type System struct {
	// Packages are Debian's. Without has patterns for those of their files that are left out.
	Packages, Without []string
	// Programs are more of the component's, by the names that Go gives them.
	Programs map[string]string
	// Sources are files or folders of the component's module.
	Sources map[string]string
	// Scripts have their text, and Links their targets.
	Scripts, Links map[string]string
}

func (y System) rootfs(c Component) rootfs {
	args := []string{"--variant=extract", "--include=" + strings.Join(y.Packages, ",")}
	for _, pattern := range y.Without {
		args = append(args, "--dpkgopt=path-exclude="+pattern)
	}
	return rootfs{name: c.Name, args: args}
}

func (y System) addTo(ctx context.Context, plan *blueprint, s *Store, c Component, scratch string) (err error) {
	if len(y.Packages) > 0 {
		if plan.base, err = s.bootstrap(ctx, y.rootfs(c)); err != nil {
			return err
		}
	}
	bin, err := s.Programs(ctx, c)
	if err != nil {
		return err
	}
	module, err := moduleSource(ctx, c.Pin, c.Module, scratch)
	if err != nil {
		return err
	}
	var entries []entry
	for inside, built := range y.Programs {
		entries = append(entries, program(inside, filepath.Join(bin, built)))
	}
	for inside, script := range y.Scripts {
		entries = append(entries, entry{path: inside, mode: 0o755, content: []byte(script)})
	}
	for inside, target := range y.Links {
		entries = append(entries, symlink(inside, target))
	}
	for inside, source := range y.Sources {
		if err := fs.WalkDir(os.DirFS(module), source, func(name string, found fs.DirEntry, err error) error {
			if err == nil && !found.IsDir() { // a module has no modes, and some of its files are scripts
				to := path.Join(inside, strings.TrimPrefix(name, source))
				entries = append(entries, program(to, filepath.Join(module, name)))
			}
			return err
		}); err != nil {
			return err
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	plan.entries = append(plan.entries, entries...)
	return nil
}
