package images

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

var (
	libcRootfs       = rootfs{name: "libc", args: []string{"--variant=extract", "--include=libc6"}}
	prometheusRootfs = rootfs{name: "prometheus", args: []string{"--variant=extract", "--include=prometheus"}}
)

const (
	publishedLibc       = "gcr.io/distroless/cc-debian12:latest"
	publishedPrometheus = "quay.io/prometheus/prometheus:v3.5.0"
	traefikVersion      = "3.7.1"
)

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
	} else if err != nil {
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

// Prometheus returns an image whose entrypoint is Prometheus. A built one has Debian's.
func (s *Store) Prometheus(ctx context.Context) (Image, error) {
	key := cache.NewKey("prometheus", prometheusRootfs.key(s.Arch).Digest)
	return s.pulledOrBuilt(ctx, publishedPrometheus, recipe{
		key:   key,
		title: "build the image of Prometheus",
		make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			base, err := s.bootstrap(ctx, prometheusRootfs)
			if err != nil {
				return Image{}, err
			}
			plan := blueprint{base: base, config: v1.Config{Entrypoint: []string{"/usr/bin/prometheus"}, User: nobody}}
			image, err := s.pack(plan, key, archive, scratch)
			image.Components = []reports.Component{{Name: "prometheus", Version: "Debian " + debianSuite + "'s"}}
			return image, err
		},
	})
}

// traefik is built from conda-forge's package, because its Go module does not resolve.
func (s *Store) traefik(ctx context.Context) (Image, error) {
	key := cache.NewKey("traefik", traefikVersion, s.Arch)
	image, err := s.pulledOrBuilt(ctx, "docker.io/library/traefik:v"+traefikVersion, recipe{
		key:   key,
		title: "build the image of Traefik",
		make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			if _, err := exec.LookPath("micromamba"); err != nil {
				return Image{}, errors.New("without a registry, Traefik comes from conda-forge; install micromamba")
			}
			var platform string
			switch s.Arch {
			case "amd64":
				platform = "linux-64"
			case "arm64":
				platform = "linux-aarch64"
			}
			prefix := filepath.Join(scratch, "traefik")
			install := command.New("micromamba", "create", "--yes", "--quiet",
				"--root-prefix", filepath.Join(scratch, "mamba"), "--prefix", prefix,
				"--override-channels", "--channel", "conda-forge", "--platform", platform,
				"--no-deps", "traefik="+traefikVersion)
			if _, err := install.Run(ctx); err != nil {
				return Image{}, err
			}
			base, err := s.libc(ctx)
			if err != nil {
				return Image{}, err
			}
			entries := []entry{program("usr/local/bin/traefik", filepath.Join(prefix, "bin", "traefik"))}
			plan := blueprint{base: base, entries: entries, config: v1.Config{Entrypoint: []string{"traefik"}}}
			return s.pack(plan, key, archive, scratch)
		},
	})
	image.Components = []reports.Component{{Name: "traefik", Version: "v" + traefikVersion}}
	return image, err
}

// mirrored puts the user's registry, if there is one, in place of an image's own.
func (s *Store) mirrored(published string) string {
	registry, rest, _ := strings.Cut(published, "/")
	return strings.TrimSuffix(cmp.Or(s.Registry, registry), "/") + "/" + rest
}

// pulledOrBuilt gets an image that its project publishes, as the mode says.
func (s *Store) pulledOrBuilt(ctx context.Context, published string, build recipe) (Image, error) {
	if s.Mode == Build {
		return s.first(ctx, build)
	}
	pull, err := s.pullRecipe(s.mirrored(published))
	if err != nil {
		return Image{}, err
	}
	if s.Mode == Pull {
		return s.first(ctx, pull)
	}
	return s.first(ctx, pull, build)
}
