package images

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex/internal/buildinfo"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// nobody is the user of an image whose manifests ask for any but root.
const nobody = "65532:65532"

// AddOn is controllers or agents that run as pods, and the manifests that their project publishes.
type AddOn struct {
	// component has no module for an add-on of our own.
	component
	programs []addOnProgram
	// tag, if set, turns the module's version into that of the project's images.
	tag func(version string) string
	// others are images that do not come from the module, by their placeholders.
	others    map[string]imageSource
	manifests []manifests
}

type imageSource = func(*Store, context.Context) (Image, error)

// addOnProgram is a program of an add-on's module that has an image of its own.
type addOnProgram struct {
	// repository is the project's image. placeholder is what its manifests call that, if something else.
	repository, placeholder string
	// built is the program's name as Go builds it, and inside its path in the project's image.
	built, inside string
	// byCommand is set if that image has the program as its command and not its entrypoint, so that
	// the manifests repeat its path.
	byCommand bool
	user      string
}

// manifests are patterns of files in the add-on's module, or in another that its pin requires.
type manifests struct {
	module   string
	patterns []string
}

// Bundle is an add-on that is ready to be installed.
type Bundle struct {
	reports.Component
	// Images are by their placeholders in the manifests.
	Images map[string]Image
	// Manifests are folders whose files are named in the order in which to apply them.
	Manifests []string
}

// Bundle gets an add-on's manifests, and its images as the mode says.
func (s *Store) Bundle(ctx context.Context, a AddOn) (b Bundle, err error) {
	b = Bundle{
		Component: reports.Component{Name: a.name, Version: buildinfo.Tool().Version, Note: a.note},
		Images:    map[string]Image{},
	}
	for placeholder, source := range a.others {
		if b.Images[placeholder], err = source(s, ctx); err != nil {
			return b, err
		}
	}
	if a.module == "" {
		return b, nil
	}
	pin, err := a.pin(s.Arch)
	if err != nil {
		return b, err
	}
	b.Component = pin.record()
	for _, p := range a.programs {
		if b.Images[cmp.Or(p.placeholder, p.repository)], err = s.addOnImage(ctx, a, pin, p); err != nil {
			return b, err
		}
	}
	for _, m := range a.manifests {
		dir, err := s.addOnManifests(ctx, pin, m)
		if err != nil {
			return b, err
		}
		b.Manifests = append(b.Manifests, dir)
	}
	return b, nil
}

func (s *Store) addOnImage(ctx context.Context, a AddOn, pin pinned, p addOnProgram) (Image, error) {
	tag := pin.version
	if a.tag != nil {
		tag = a.tag(tag)
	}
	key := cache.NewKey(a.name+"-image", pin.key.Digest, p.inside, strconv.FormatBool(p.byCommand), p.user)
	title := "build the image of " + path.Base(p.repository)
	image, err := s.pulledOrBuilt(ctx, p.repository+":"+tag, recipe{
		key:   key,
		title: title,
		make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			bin, err := s.programs(ctx, pin)
			if err != nil {
				return Image{}, err
			}
			entries := []entry{program(p.inside, filepath.Join(bin, p.built)), folder("tmp", 0o777)}
			config := v1.Config{Entrypoint: []string{"/" + p.inside}, User: p.user}
			if p.byCommand {
				config.Cmd, config.Entrypoint = config.Entrypoint, nil
			}
			return s.pack(blueprint{entries: entries, config: config}, key, archive, scratch)
		},
	})
	image.Components = []reports.Component{pin.record()}
	return image, err
}

func (s *Store) addOnManifests(ctx context.Context, pin pinned, m manifests) (string, error) {
	module, patterns := cmp.Or(m.module, pin.module), m.patterns
	key := cache.NewKey(pin.name+"-manifests", append([]string{pin.version, module}, patterns...)...)
	return s.ensure(ctx, key, "fetch the manifests of "+module, func(dir, scratch string, _ *progress.Task) error {
		if packed, err := unpackFromKit(key, dir); packed {
			return err
		}
		source, err := moduleSource(ctx, pin.files, module, scratch)
		if err != nil {
			return err
		}
		for i, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(source), pattern) // fails only for a bad pattern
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

// GVisor returns a folder with the programs runsc and shim. They are always built: no image of them is published.
func (s *Store) GVisor(ctx context.Context, keepOOMScore bool) (dir string, built reports.Component, err error) {
	gVisor := component{name: "gvisor", module: "gvisor.dev/gvisor"}
	if keepOOMScore {
		gVisor.patch = &patch{
			file:        "pkg/shim/v1/service.go",
			old:         "oomScoreMaxKillable = -999",
			replacement: "oomScoreMaxKillable = 0",
		}
		gVisor.note = "patched: its shim keeps an OOM score of 0"
	}
	pin, err := gVisor.pin(s.Arch)
	if err != nil {
		return "", built, err
	}
	dir, err = s.programs(ctx, pin)
	return dir, pin.record(), err
}
