package images

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
)

const publishedLibc = "gcr.io/distroless/cc-debian13:latest"

var libcRootfs = rootfs{name: "libc", args: []string{"--variant=extract", "--include=libc6"}}

// libc returns a tar file with a C library, for programs that are linked dynamically.
func (s *Store) libc(ctx context.Context) (string, error) {
	const file = "rootfs.tar"
	if dir, found := s.Cache.Lookup(libcRootfs.key(s.Arch)); found && s.Mode != Pull {
		return filepath.Join(dir, file), nil
	}
	if s.Mode == Build {
		return s.bootstrap(ctx, libcRootfs)
	}
	pulled, err := s.Named(ctx, s.mirrored(publishedLibc))
	if err != nil && s.Mode == Auto && ctx.Err() == nil {
		return s.bootstrap(ctx, libcRootfs)
	}
	if err != nil {
		return "", err
	}
	dir, err := s.ensure(ctx, cache.NewKey("flat", pulled.Digest, s.Arch), "unpack "+publishedLibc,
		func(dir, _ string, _ *progress.Task) error {
			image, err := tarball.ImageFromPath(pulled.Archive, nil)
			if err != nil {
				return err
			}
			flat := mutate.Extract(image)
			defer flat.Close()
			content, err := io.ReadAll(flat)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(dir, file), content, 0o644)
		})
	return filepath.Join(dir, file), err
}
