package images

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strconv"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// NonRoot is the user of an image whose manifests ask for any but root.
const NonRoot = "65532:65532"

// Program is a program of a component, and the image that its project publishes of it.
// An image that is built has the same layout, so that the same manifests work with both.
type Program struct {
	// Repository is the project's image. Placeholder is what its manifests call that, if something else.
	Repository, Placeholder string
	// Tag, if set, turns the module's version into the tag of the project's image.
	Tag func(version string) string
	// Built is the program's name as Go builds it, and Inside its path in the project's image.
	Built, Inside string
	// AsCommand is set if that image has the program as its command and not its entrypoint, so that
	// the manifests repeat its path.
	AsCommand bool
	User      string
	// System is set if the program cannot run alone in its image.
	System *System
	// Etcd is the path of etcd in that image, if it has one.
	Etcd string
}

// Of returns the image of the program, which is that component's.
func (p Program) Of(c Component) Source { return &programOf{p, c} }

type programOf struct {
	program   Program
	component Component
}

func (p *programOf) get(ctx context.Context, s *Store) (Image, error) {
	return s.ProgramImage(ctx, p.component, p.program)
}

// ProgramImage pulls or builds the image of a component's program, as the mode says.
func (s *Store) ProgramImage(ctx context.Context, c Component, p Program) (Image, error) {
	pin, err := c.pin(s.Arch)
	if err != nil {
		return Image{}, err
	}
	tag := pin.version
	if p.Tag != nil {
		tag = p.Tag(tag)
	}
	key := s.programKey(pin, p)
	image, err := s.pulledOrBuilt(ctx, p.Repository+":"+tag, recipe{
		key:   key,
		title: "build the image of " + path.Base(p.Repository),
		make: func(ctx context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			bin, err := s.Programs(ctx, c)
			if err != nil {
				return Image{}, err
			}
			entries := []entry{program(p.Inside, filepath.Join(bin, p.Built)), folder("tmp", 0o777)}
			if p.Etcd != "" {
				etcdBin, err := s.Programs(ctx, etcd)
				if err != nil {
					return Image{}, err
				}
				entries = append(entries, program(p.Etcd, filepath.Join(etcdBin, "server")))
			}
			config := v1.Config{Entrypoint: []string{"/" + p.Inside}, User: p.User}
			if p.AsCommand {
				config.Cmd, config.Entrypoint = config.Entrypoint, nil
			}
			plan := blueprint{entries: entries, config: config}
			if p.System != nil {
				if err := p.System.addTo(ctx, &plan, s, c, scratch); err != nil {
					return Image{}, err
				}
			}
			return s.pack(plan, key, archive, scratch)
		},
	})
	image.Components = []reports.Component{pin.record()}
	return image, err
}

func (s *Store) programKey(pin pinned, p Program) cache.Key {
	inputs := []string{pin.key.Digest, p.Inside, strconv.FormatBool(p.AsCommand), p.User}
	if p.System != nil {
		inputs = append(inputs, p.System.rootfs(pin.Component).key(s.Arch).Digest, fmt.Sprint(*p.System))
	}
	if p.Etcd != "" {
		etcdPin, _ := etcd.pin(s.Arch) // the build reports a pin that cannot be read
		inputs = append(inputs, p.Etcd, etcdPin.key.Digest)
	}
	return cache.NewKey(pin.Name+"-image", inputs...)
}

// MustBuild reports whether ProgramImage would have no other way to get the image.
func (s *Store) MustBuild(c Component, p Program) bool {
	pin, err := c.pin(s.Arch)
	_, cached := s.Cache.Lookup(s.programKey(pin, p))
	return s.Mode == Build && err == nil && !cached
}
