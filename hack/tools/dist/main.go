// Command dist makes a release's archives, container images and checksums. Run it in the module's root:
//
//	dist FOLDER VERSION OS/ARCH...
package main

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/addon/addons"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/text/progress"
)

type release struct {
	out, version, scratch string
	store                 images.Store
}

func main() {
	if log.SetFlags(0); len(os.Args) < 4 {
		log.Fatal("usage: dist FOLDER VERSION OS/ARCH...")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out, version string, platforms []string) error {
	cacheDir, err := userdirs.Cache()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "haruspex-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	r := release{out, version, scratch, images.Store{Cache: cache.Cache{Dir: cacheDir}, Display: progress.New(os.Stdout)}}
	defer r.store.Display.Close()
	var checksums []byte
	for _, platform := range platforms {
		var system string
		system, r.store.Arch, _ = strings.Cut(platform, "/")
		names, err := r.build(ctx, system)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(out, name))
			if err != nil {
				return err
			}
			checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(content), name)
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums, 0o644)
}

// build returns the names of the files that it made.
func (r release) build(ctx context.Context, system string) ([]string, error) {
	arch := r.store.Arch
	overlay, err := r.kitOverlay(ctx)
	if err != nil {
		return nil, err
	}
	stem := strings.Join([]string{"haruspex", r.version, system, arch}, "_")
	binary, archive, image := filepath.Join(r.scratch, stem, "haruspex"), stem+".tar.gz", stem+".image.tar"
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if err := r.store.Display.Step("build "+archive, func(*progress.Task) error {
		build := command.New("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags", "-s -w", "-overlay", overlay,
			"-o", binary, "./cmd/haruspex")
		build.Env = []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}
		if _, err := build.Run(ctx); err != nil {
			return err
		}
		_, err := command.New("tar", "--create", "--gzip", "--owner=0", "--group=0", "--file", filepath.Join(r.out, archive),
			"--directory", filepath.Dir(binary), "haruspex", "--directory", root, "LICENSE", "README.md").Run(ctx)
		return err
	}); err != nil || system != "linux" {
		return []string{archive}, err
	}
	return []string{archive, image}, r.store.PackProgram(binary, "localhost/haruspex:"+r.version+"-"+arch,
		filepath.Join(r.out, image), r.scratch)
}

// kitOverlay returns a file for `go build -overlay`.
// Nodes run Linux on the host's architecture, so two systems share a kit.
func (r release) kitOverlay(ctx context.Context) (string, error) {
	dir := filepath.Join(r.scratch, "kit-"+r.store.Arch)
	overlay := dir + ".json"
	if _, err := os.Stat(overlay); err == nil {
		return overlay, nil
	}
	kit, err := addons.All.Kit(ctx, &r.store)
	if err != nil {
		return "", err
	}
	if err := r.store.GatherKit(ctx, kit, dir, r.scratch); err != nil {
		return "", err
	}
	file, err := os.Create(dir + ".zip")
	if err != nil {
		return "", err
	}
	zipped := zip.NewWriter(file)
	if err := errors.Join(zipped.AddFS(os.DirFS(dir)), zipped.Close(), file.Close()); err != nil {
		return "", err
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{images.KitFile: file.Name()}})
	if err != nil {
		return "", err
	}
	return overlay, os.WriteFile(overlay, encoded, 0o644)
}
