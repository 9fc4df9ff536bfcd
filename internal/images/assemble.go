package images

import (
	"cmp"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/reports"
)

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// blueprint is an image to be made: an optional base layer and one layer of ours.
type blueprint struct {
	base    string
	entries []entry
	config  v1.Config
	// secondEnv, if set, adds a second image to the archive that has this environment, under SecondTag.
	secondEnv []string
	// alias, if set, is one more name for it.
	alias string
}

func (s *Store) assemble(plan blueprint, scratch string) (v1.Image, error) {
	var layers []v1.Layer
	if plan.base != "" {
		base, err := openLayer(plan.base)
		if err != nil {
			return nil, err
		}
		layers = append(layers, base)
	}
	ours, err := writeLayer(scratch, plan.entries...)
	if err != nil {
		return nil, err
	}
	plan.config.Env = append(plan.config.Env, searchPath)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: s.Arch, Config: plan.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, append(layers, ours)...)
}

// pack writes the archive of an image of ours.
func (s *Store) pack(plan blueprint, key cache.Key, archive, scratch string) (Image, error) {
	image, err := s.assemble(plan, scratch)
	if err != nil {
		return Image{}, err
	}
	id, err := image.ConfigName()
	if err != nil {
		return Image{}, err
	}
	// The tag follows the content and not the recipe: Debian's packages move on,
	// and an engine that has an older build must not be taken to have this one.
	tag, err := name.NewTag(localTag(cache.NewKey(key.Name, id.String())))
	if err != nil {
		return Image{}, err
	}
	packed := Image{
		Image: reports.Image{Name: tag.String(), Source: reports.Built, Digest: id.String()},
		Tag:   tag.String(),
	}
	editions := map[string]v1.Image{"": image}
	if plan.secondEnv != nil {
		plan.config.Env = plan.secondEnv
		if editions[SecondTag("")], err = s.assemble(plan, scratch); err != nil {
			return Image{}, err
		}
	}
	contents := map[name.Tag]v1.Image{}
	for suffix, edition := range editions {
		for _, reference := range []string{packed.Tag, cmp.Or(plan.alias, packed.Tag)} {
			if tag, err = name.NewTag(reference + suffix); err != nil {
				return Image{}, err
			}
			contents[tag] = edition
		}
	}
	return packed, tarball.MultiWriteToFile(archive, contents)
}

// PackProgram writes the archive of an image that has one static program and nothing else.
func (s *Store) PackProgram(path, reference, archive, scratch string) error {
	image, err := s.assemble(programAlone(path, filepath.Base(path)), scratch)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(reference)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(archive, tag, image)
}

// SecondTag names the second image in an archive that has two.
func SecondTag(tag string) string { return tag + "-second" }
