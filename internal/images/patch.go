package images

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// patch is one change to a component's source. It is made in a copy, and must be named in the component's note.
type patch struct{ file, old, replacement string }

// apply points the module in dir at a patched copy of the pinned one.
func (p patch) apply(ctx context.Context, pin pinned, dir string) error {
	source, err := moduleSource(ctx, pin.files, pin.module, dir)
	if err != nil {
		return err
	}
	const copied = "patched"
	if err := os.CopyFS(filepath.Join(dir, copied), os.DirFS(source)); err != nil {
		return err
	}
	if err := p.applyIn(filepath.Join(dir, copied)); err != nil {
		return err
	}
	_, err = goTool(dir, "mod", "edit", "-replace", pin.module+"=./"+copied).Run(ctx)
	return err
}

func (p patch) applyIn(module string) error {
	file := filepath.Join(module, p.file)
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if found := strings.Count(string(content), p.old); found != 1 {
		return fmt.Errorf("%s has %q %d times, not once", p.file, p.old, found)
	}
	return os.WriteFile(file, []byte(strings.Replace(string(content), p.old, p.replacement, 1)), 0o644)
}
