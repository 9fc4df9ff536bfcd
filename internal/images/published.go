package images

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Two of the images that a foreign cluster runs. The others have the names of their add-ons.
const (
	ProbeName = "probe"
	// RunnerName is this very program, for a Job.
	RunnerName = "haruspex"
)

// publishedPath follows the source and not the content, so a run can name the image without building it.
func (p podImage) publishedPath() string {
	inputs, _ := p.inputs() // they are embedded
	return "haruspex/" + p.name + ":" + cache.NewKey(p.name, append(inputs, podLayout)...).Digest
}

// PublishedName is the name of an image in the user's registry or, with none, among those loaded into the nodes.
func (s *Store) PublishedName(image string) string {
	var path string
	switch image {
	case probeImage.name:
		path = probeImage.publishedPath()
	case gpuProbeImage.name:
		path = gpuProbeImage.publishedPath()
	case RunnerName:
		program, _ := os.ReadFile(self()) // packing it reports that
		path = "haruspex/haruspex:" + cache.NewKey(image, string(program)).Digest
	default:
		path = "haruspex/" + image + ":" + cache.NewKey(image, publishedPrometheus).Digest
	}
	return strings.TrimSuffix(cmp.Or(s.Registry, "localhost"), "/") + "/" + path
}

// PublishedNames is PublishedName for each image, and for the probe's second edition.
func (s *Store) PublishedNames(images []string) (names []string) {
	for _, image := range images {
		if names = append(names, s.PublishedName(image)); image == ProbeName {
			names = append(names, SecondTag(s.PublishedName(image)))
		}
	}
	return names
}

func self() string {
	path, _ := os.Executable() // reading "" fails
	return path
}

// Set has an index of architectures for each path, such as haruspex/probe:TAG.
type Set map[string]v1.ImageIndex

// Gather builds or pulls the images for each architecture. The runner exists only for this program's own.
func (s Store) Gather(ctx context.Context, images, architectures []string) (Set, error) {
	set := Set{}
	s.Registry = "" // it is where they go, and not where they come from
	for _, image := range images {
		var get imageSource
		switch image {
		case ProbeName:
			get = (*Store).Probe
		case gpuProbeImage.name:
			get = (*Store).GPUProbe
		case RunnerName:
			get = (*Store).runner
		default:
			get = (*Store).Prometheus
		}
		wanted := architectures
		if image == RunnerName {
			wanted = []string{runtime.GOARCH}
		}
		for _, s.Arch = range wanted {
			packed, err := get(&s, ctx)
			if err != nil {
				return nil, err
			}
			for i, published := range s.PublishedNames([]string{image}) {
				tag := []string{packed.Tag, SecondTag(packed.Tag)}[i]
				err := set.add(strings.TrimPrefix(published, "localhost/"), packed.Archive, tag, s.Arch)
				if err != nil {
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

func (s *Store) runner(ctx context.Context) (Image, error) {
	program, err := elf.Open(self())
	if err == nil {
		defer program.Close() //nolint:errcheck // It was only read.
	}
	if err != nil || slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return Image{}, errors.New("--runner packs this very program, which must be a static one for Linux; " +
			"use a release, or build it with CGO_ENABLED=0")
	}
	key := cache.NewKey(RunnerName, s.PublishedName(RunnerName))
	return s.first(ctx, recipe{
		key:   key,
		title: "pack this program",
		make: func(_ context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
			return s.pack(programAlone(self(), RunnerName), key, archive, scratch)
		},
	})
}

func programAlone(path, called string) blueprint {
	inside := "usr/local/bin/" + called
	return blueprint{
		entries: []entry{program(inside, path), folder("tmp", 0o777)},
		config:  v1.Config{Entrypoint: []string{"/" + inside}, Env: []string{"HOME=/tmp"}},
	}
}
