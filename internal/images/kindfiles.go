package images

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/haruspex/haruspex"
)

var (
	sandboxImageLine = regexp.MustCompile(`sandbox_image = ".*"`)
	// The stock image generates this file. It adds only a hook that gives pods the node's DMI product name.
	baseSpecLine = regexp.MustCompile(`(?m)^\s*base_runtime_spec = .*$`)
)

// kindFiles returns the entrypoint, units and settings of kind's base image, read from kind's module.
func (b *nodeBuild) kindFiles(ctx context.Context, pauseImage string) ([]entry, error) {
	module, err := moduleSource(ctx, haruspex.PodPrograms(), kindModule, b.scratch)
	if err != nil {
		return nil, err
	}
	files := os.DirFS(filepath.Join(module, "images", "base", "files"))
	var entries []entry
	err = fs.WalkDir(files, ".", func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		if path == "etc/containerd/config.toml" {
			content = baseSpecLine.ReplaceAll(content, nil)
			content = sandboxImageLine.ReplaceAllLiteral(content, []byte(`sandbox_image = "`+pauseImage+`"`))
		}
		mode := fs.FileMode(0o644)
		if strings.Contains(path, "/bin/") { // a module zip keeps no modes
			mode = 0o755
		}
		entries = append(entries, entry{path: path, mode: mode, content: content})
		return err
	})
	return entries, err
}
