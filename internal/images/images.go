// Package images gets the images of nodes, probes and add-ons: from the cache, from a registry, or from source.
package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// Mode is the value of --images.
type Mode string

// The modes.
const (
	// Auto takes the cache, then pulls, then builds.
	Auto  Mode = "auto"
	Pull  Mode = "pull"
	Build Mode = "build"
)

// ParseMode checks a value of --images or HARUSPEX_IMAGES.
func ParseMode(value string) (Mode, error) {
	switch mode := Mode(value); mode {
	case Auto, Pull, Build:
		return mode, nil
	default:
		return "", fmt.Errorf("--images (or HARUSPEX_IMAGES) is %q; it must be auto, pull or build", value)
	}
}

const (
	archiveFile  = "image.tar"
	metadataFile = "image.json"
)

// Image is an image archive in the cache.
type Image struct {
	reports.Image
	// Tag is the name inside the archive. It changes whenever the content does.
	Tag string `json:"tag"`
	// Archive is in the format of `docker save`.
	Archive string `json:"-"`
}

// Source describes an image: a Fixture, a DebianPackage, a CondaPackage or Users.
type Source interface {
	get(context.Context, *Store) (Image, error)
}

// recipe is one way to get an image.
type recipe struct {
	key   cache.Key
	title string
	// make writes the archive, or else a program in its folder; scratch is removed afterwards.
	make func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error)
}

// Store gets images for one architecture.
type Store struct {
	Cache   cache.Cache
	Display *progress.Display
	Mode    Mode
	Arch    string
	// Registry, if set, replaces the registry of every published image.
	Registry string
	// CheckBuildTools is called before a node image is built.
	CheckBuildTools func(context.Context) error
	// CheckGo, if set, is called before etcd or kube-apiserver is built by itself.
	CheckGo func(context.Context) error
	// Found, if set, is told of each cache entry that was there when it was wanted.
	Found func(dir string)
}

// Get returns an image from the cache, or else pulls or builds it as the mode says.
func (s *Store) Get(ctx context.Context, source Source) (Image, error) { return source.get(ctx, s) }

// Node returns the node image of a release.
func (s *Store) Node(ctx context.Context, release Release) (Image, error) {
	recipes, err := s.nodeRecipes(release)
	if err != nil {
		return Image{}, err
	}
	return s.first(ctx, recipes...)
}

// HasNode reports whether Node would find its image in the cache.
func (s *Store) HasNode(release Release) bool {
	recipes, _ := s.nodeRecipes(release)
	_, found := s.cached(recipes)
	return found
}

// Named returns an image that the user named. It is pulled whatever the mode, since it cannot be built.
func (s *Store) Named(ctx context.Context, reference string) (Image, error) {
	pull, err := s.pullRecipe(reference)
	if err != nil {
		return Image{}, err
	}
	return s.first(ctx, pull)
}

func (s *Store) mayPull(release Release) bool  { return s.Mode != Build && release.Stock != "" }
func (s *Store) mayBuild(release Release) bool { return s.Mode != Pull && release.Built != "" }

func (s *Store) nodeRecipes(release Release) ([]recipe, error) {
	var recipes []recipe
	if s.mayPull(release) {
		pull, err := s.pullRecipe(s.stockNodeImage(release))
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, pull)
	}
	if s.mayBuild(release) {
		build, err := s.nodeRecipe(release)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, build)
	}
	return recipes, nil
}

func (s *Store) cached(recipes []recipe) (dir string, found bool) {
	for _, recipe := range recipes {
		if dir, found := s.lookUp(recipe.key); found {
			return dir, true
		}
	}
	return "", false
}

func (s *Store) lookUp(key cache.Key) (dir string, found bool) {
	dir, found = s.Cache.Lookup(key)
	if found && s.Found != nil {
		s.Found(dir)
	}
	return dir, found
}

// first returns the first recipe's image that is cached, or else the first that can be made.
func (s *Store) first(ctx context.Context, recipes ...recipe) (Image, error) {
	dir, err := s.firstEntry(ctx, recipes)
	if err != nil {
		return Image{}, err
	}
	return readEntry(dir, archiveFile)
}

func (s *Store) firstEntry(ctx context.Context, recipes []recipe) (string, error) {
	if dir, found := s.cached(recipes); found {
		return dir, nil
	}
	err := errors.New("no source for this image")
	for i, recipe := range recipes {
		var dir string
		dir, err = s.make(ctx, recipe)
		if err == nil {
			return dir, nil
		}
		if ctx.Err() != nil || i == len(recipes)-1 {
			break
		}
		s.Display.Labelled(progress.Yellow, "note", fmt.Sprintf("%v; falling back to: %s", err, recipes[i+1].title))
	}
	return "", err
}

func (s *Store) make(ctx context.Context, recipe recipe) (string, error) {
	return s.ensure(ctx, recipe.key, recipe.title, func(dir, scratch string, task *progress.Task) error {
		image, err := recipe.make(ctx, filepath.Join(dir, archiveFile), scratch, task)
		if err != nil {
			return err
		}
		metadata, err := json.Marshal(image)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, metadataFile), metadata, 0o644)
	})
}

// ensure fills a cache entry as a visible step, unless it exists.
func (s *Store) ensure(
	ctx context.Context, key cache.Key, title string, fill func(dir, scratch string, task *progress.Task) error,
) (string, error) {
	dir, found := s.lookUp(key)
	if found {
		return dir, nil
	}
	return dir, s.Display.Step(title, func(task *progress.Task) error {
		task.Detail("waiting for another run that is making it")
		_, err := s.Cache.Ensure(ctx, key, func(dir string) error {
			task.Detail("")
			scratch := filepath.Join(dir, "scratch")
			if err := os.Mkdir(scratch, 0o755); err != nil {
				return err
			}
			return errors.Join(fill(dir, scratch, task), os.RemoveAll(scratch))
		})
		return err
	})
}

// readEntry reads what a recipe returned, and makes sure that the file which it wrote is there.
func readEntry(dir, file string) (Image, error) {
	damaged := func(err error) (Image, error) {
		return Image{}, fmt.Errorf("the cache entry %s is damaged; delete that folder: %w", dir, err)
	}
	image := Image{Archive: filepath.Join(dir, file)}
	metadata, err := os.ReadFile(filepath.Join(dir, metadataFile))
	if err != nil {
		return damaged(err)
	}
	if err := json.Unmarshal(metadata, &image); err != nil {
		return damaged(err)
	}
	if _, err := os.Stat(image.Archive); err != nil {
		return damaged(err)
	}
	return image, nil
}

// localTag names an image of ours. No registry is ever asked for it.
func localTag(key cache.Key) string { return "localhost/haruspex/" + key.Name + ":" + key.Digest }

// Local describes an image that the engine already has. It has no archive.
func Local(reference, id string) Image {
	return Image{
		Image: reports.Image{Name: reference, Source: reports.Local, Digest: id},
		Tag:   localTag(cache.NewKey("named", id)),
	}
}

// Users is an image that the user has named. It comes from the engine if that has it, and otherwise from its registry.
type Users struct {
	Reference string
	Engine    *engine.Engine
}

func (u Users) get(ctx context.Context, s *Store) (Image, error) {
	if err := CheckReference(u.Reference); err != nil || strings.HasPrefix(u.Reference, "-") {
		return Image{}, fmt.Errorf("%q is not the name of an image", u.Reference)
	}
	if id, found := u.Engine.ImageID(ctx, u.Reference); found {
		return s.fromEngine(ctx, u.Engine, u.Reference, id)
	}
	return s.Named(ctx, u.Reference)
}

// fromEngine is Local with an archive, for an image that nodes must have.
func (s *Store) fromEngine(ctx context.Context, from *engine.Engine, reference, id string) (Image, error) {
	return s.first(ctx, recipe{
		key:   cache.NewKey("saved", id),
		title: "save " + reference,
		make: func(ctx context.Context, archive, _ string, _ *progress.Task) (Image, error) {
			image := Local(reference, id)
			arch, err := from.Run(ctx, "image", "inspect", "--format={{.Architecture}}", id)
			if err != nil {
				return image, err
			}
			if arch != s.Arch {
				return image, fmt.Errorf("%s is for %s, and the nodes need %s", reference, arch, s.Arch)
			}
			if _, err := from.Run(ctx, "tag", id, image.Tag); err != nil {
				return image, err
			}
			_, err = from.Run(ctx, "save", "--output", archive, image.Tag)
			_, untagErr := from.Run(context.WithoutCancel(ctx), "rmi", image.Tag) // it keeps the user's name
			return image, errors.Join(err, untagErr)
		},
	})
}
