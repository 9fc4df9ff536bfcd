package images

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

const (
	upstreamProgram = "e2e.test"
	// upstreamManifest is the source file that names the specs' images.
	upstreamManifest = "manifest.go"
	// applets are what the specs ask of busybox.
	applets = "cat find sh stat whoami"
)

var (
	upstreamRootfs = rootfs{name: "upstream", args: []string{"--variant=extract", "--include=busybox,curl"}}
	upstreamImage  = regexp.MustCompile(
		`configs\[(?:Agnhost|BusyBox)\] = Config\{list\.PromoterE2eRegistry, "(\w+)", "([\w.-]+)"\}`,
	)
)

// Upstream is Kubernetes' own e2e specs, ready to run on a node.
type Upstream struct {
	Version, Program string
	// Images are by the names that the specs use.
	Images map[string]Image
}

// Upstream builds the specs of a release. Their images are pulled or built, as the mode says.
func (s *Store) Upstream(ctx context.Context, release Release) (Upstream, error) {
	pin, err := release.kubernetes().pin(s.Arch)
	if err != nil {
		return Upstream{}, err
	}
	dir, err := s.upstreamSpecs(ctx, pin)
	if err != nil {
		return Upstream{}, err
	}
	manifest, err := os.ReadFile(filepath.Join(dir, upstreamManifest))
	if err != nil {
		return Upstream{}, err
	}
	named := upstreamImage.FindAllStringSubmatch(string(manifest), -1)
	if len(named) != 2 {
		return Upstream{}, fmt.Errorf("cannot tell which agnhost and busybox the specs of %s use", pin.version)
	}
	upstream := Upstream{Version: pin.version, Program: filepath.Join(dir, upstreamProgram), Images: map[string]Image{}}
	for _, match := range named {
		published := "registry.k8s.io/e2e-test-images/" + match[1] + ":" + match[2]
		if upstream.Images[published], err = s.pulledOrBuilt(ctx, published, s.upstreamSubstitute(pin)); err != nil {
			return Upstream{}, err
		}
	}
	return upstream, nil
}

// HasUpstream reports whether the release's specs are in the cache.
func (s *Store) HasUpstream(release Release) bool {
	pin, err := release.kubernetes().pin(s.Arch)
	_, found := s.Cache.Lookup(upstreamKey(pin))
	return found && err == nil
}

func upstreamKey(pin pinned) cache.Key { return cache.NewKey("upstream", pin.key.Digest) }

func (s *Store) upstreamSpecs(ctx context.Context, pin pinned) (string, error) {
	return s.ensure(ctx, upstreamKey(pin), "build the e2e specs of Kubernetes "+pin.version,
		func(dir, scratch string, task *progress.Task) error {
			source, err := moduleSource(ctx, pin.Pin, pin.Module, scratch)
			if err != nil {
				return err
			}
			manifest, err := os.ReadFile(filepath.Join(source, "test/utils/image", upstreamManifest))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, upstreamManifest), manifest, 0o644); err != nil {
				return err
			}
			if err := unpackModule(pin.Pin, scratch); err != nil {
				return err
			}
			compile := []string{"test", "-c", "-vet=off", "-trimpath", "-o", filepath.Join(dir, upstreamProgram)}
			return s.goCompile(ctx, scratch, false, task, slices.Concat(compile, pin.flags, []string{pin.Module + "/test/e2e"}))
		})
}

// upstreamSubstitute is one image that serves as both: agnhost, with Debian's busybox and curl.
func (s *Store) upstreamSubstitute(pin pinned) recipe {
	key := cache.NewKey("agnhost", pin.key.Digest, upstreamRootfs.key(s.Arch).Digest, applets)
	return recipe{
		key:   key,
		title: "build the image of agnhost and busybox",
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			base, err := s.bootstrap(ctx, upstreamRootfs)
			if err != nil {
				return Image{}, err
			}
			if err := unpackModule(pin.Pin, scratch); err != nil {
				return Image{}, err
			}
			args := append(slices.Clone(pin.flags), pin.Module+"/test/images/agnhost")
			if err := s.goBuild(ctx, scratch, scratch, false, task, args...); err != nil {
				return Image{}, err
			}
			entries := []entry{
				program("agnhost", filepath.Join(scratch, "agnhost")),
				text("etc/passwd", "root:x:0:0::/:/bin/sh\n"),
			}
			for applet := range strings.FieldsSeq(applets) {
				entries = append(entries, symlink("bin/"+applet, "busybox"))
			}
			config := v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}}
			image, err := s.pack(blueprint{base: base, entries: entries, config: config}, key, archive, scratch)
			image.Components = []reports.Component{
				{Name: "agnhost", Version: pin.version},
				{Name: "busybox and curl", Version: "Debian " + debianSuite + "'s"},
			}
			return image, err
		},
	}
}
