package images

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// DebianPackage is an image that is pulled, or else built from Debian's package of the program.
type DebianPackage struct {
	// Name is that of the package, and of its program in /usr/bin. Title is for messages.
	Name, Title string
	// Published is the project's own image, with its tag.
	Published string
}

func (p *DebianPackage) get(ctx context.Context, s *Store) (Image, error) {
	root := rootfs{name: p.Name, args: []string{"--variant=extract", "--include=" + p.Name}}
	key := cache.NewKey(p.Name, root.key(s.Arch).Digest)
	return s.pulledOrBuilt(ctx, p.Published, recipe{
		key:   key,
		title: "build the image of " + p.Title,
		make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			base, err := s.bootstrap(ctx, root)
			if err != nil {
				return Image{}, err
			}
			plan := blueprint{base: base, config: v1.Config{Entrypoint: []string{"/usr/bin/" + p.Name}, User: NonRoot}}
			image, err := s.pack(plan, key, archive, scratch)
			image.Components = []reports.Component{{Name: p.Name, Version: "Debian " + debianSuite + "'s"}}
			return image, err
		},
	})
}

func (p *DebianPackage) publishedPath() string { return publishedPath(p.Name, p.Published) }

// CondaPackage is an image that is pulled, or else built from conda-forge's package of the program.
type CondaPackage struct {
	// Name is that of the package and of its program. Title is for messages.
	Name, Title string
	// Version has no leading v. The tag of the project's image has one.
	Version    string
	Repository string
}

var condaPlatforms = map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}

func (p *CondaPackage) get(ctx context.Context, s *Store) (Image, error) {
	key := cache.NewKey(p.Name, p.Version, s.Arch)
	image, err := s.pulledOrBuilt(ctx, p.Repository+":v"+p.Version, recipe{
		key:   key,
		title: "build the image of " + p.Title,
		make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			binary, err := p.install(ctx, s.Arch, scratch)
			if err != nil {
				return Image{}, err
			}
			base, err := s.libc(ctx)
			if err != nil {
				return Image{}, err
			}
			entries := []entry{program("usr/local/bin/"+p.Name, binary)}
			plan := blueprint{base: base, entries: entries, config: v1.Config{Entrypoint: []string{p.Name}}}
			return s.pack(plan, key, archive, scratch)
		},
	})
	image.Components = []reports.Component{{Name: p.Name, Version: "v" + p.Version}}
	return image, err
}

// install returns the path of the program.
func (p *CondaPackage) install(ctx context.Context, arch, scratch string) (string, error) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", fmt.Errorf("without a registry, %s comes from conda-forge; install micromamba", p.Title)
	}
	prefix := filepath.Join(scratch, p.Name)
	_, err := command.New("micromamba", "create", "--yes", "--quiet",
		"--root-prefix", filepath.Join(scratch, "mamba"), "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "--platform", condaPlatforms[arch],
		"--no-deps", p.Name+"="+p.Version).Run(ctx)
	return filepath.Join(prefix, "bin", p.Name), err
}
