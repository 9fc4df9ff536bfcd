package images

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Patch is one change to a component's source. It is made in a copy.
type Patch struct {
	// Old must occur once in File.
	File, Old, New string
	// Note tells the readers of a report about the change.
	Note string
}

// apply points the module in dir at a patched copy of the pinned one.
func (p Patch) apply(ctx context.Context, c Component, dir string) error {
	source, err := moduleSource(ctx, c.Pin, c.Module, dir)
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
	_, err = goTool(dir, "mod", "edit", "-replace", c.Module+"=./"+copied).Run(ctx)
	return err
}

func (p Patch) applyIn(module string) error {
	file := filepath.Join(module, p.File)
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if found := strings.Count(string(content), p.Old); found != 1 {
		return fmt.Errorf("%s has %q %d times, not once", p.File, p.Old, found)
	}
	return os.WriteFile(file, []byte(strings.Replace(string(content), p.Old, p.New, 1)), 0o644)
}
