package images

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/haruspex/haruspex/internal/host/cache"
)

// Portable is an image that runs on the user's own cluster too, so `haruspex images` can take it to their registry.
type Portable interface {
	Source
	// publishedPath is its name in any registry, such as haruspex/probe:TAG.
	publishedPath() string
}

func publishedPath(image string, inputs ...string) string {
	return "haruspex/" + image + ":" + cache.NewKey(image, inputs...).Digest
}

// PublishedName is the name of an image in the user's registry or, with none, among those loaded into the nodes.
func (s *Store) PublishedName(image Portable) string {
	return strings.TrimSuffix(cmp.Or(s.Registry, "localhost"), "/") + "/" + image.publishedPath()
}

// PublishedNames is PublishedName for each image, and for the probe's second edition.
func (s *Store) PublishedNames(images []Portable) (names []string) {
	for _, image := range images {
		names = append(names, s.PublishedName(image))
		if image == ProbeImage {
			names = append(names, SecondTag(s.PublishedName(image)))
		}
	}
	return names
}

// Set has an index of architectures for each path, such as haruspex/probe:TAG.
type Set map[string]v1.ImageIndex

// Gather builds or pulls the images for each architecture. The runner exists only for this program's own.
func (s Store) Gather(ctx context.Context, images []Portable, architectures []string) (Set, error) {
	set := Set{}
	s.Registry = "" // it is where they go, and not where they come from
	for _, image := range images {
		wanted := architectures
		if image == RunnerImage {
			wanted = []string{runtime.GOARCH}
		}
		for _, arch := range wanted {
			s.Arch = arch
			packed, err := s.Get(ctx, image)
			if err != nil {
				return nil, err
			}
			path := image.publishedPath()
			if err := set.add(path, packed.Archive, packed.Tag, arch); err != nil {
				return nil, err
			}
			if image == ProbeImage {
				if err := set.add(SecondTag(path), packed.Archive, SecondTag(packed.Tag), arch); err != nil {
					return nil, err
				}
			}
		}
	}
	return set, nil
}

func (set Set) add(path, archive, inside, arch string) error {
	tag, err := name.NewTag(inside)
	if err != nil {
		return err
	}
	image, err := tarball.ImageFromPath(archive, &tag)
	if err != nil {
		return err
	}
	if set[path] == nil {
		set[path] = mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	}
	set[path] = mutate.AppendManifests(set[path],
		mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	return nil
}
