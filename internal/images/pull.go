package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// registryPatience bounds each silence of a registry, so that a firewall that drops packets ends in a build.
var registryPatience = 30 * time.Second

func (s *Store) stockNodeImage(release Release) string {
	return strings.TrimSuffix(cmp.Or(s.Registry, name.DefaultRegistry), "/") + "/kindest/node:" + release.Stock
}

// CheckReference refuses a malformed image name.
func CheckReference(reference string) error {
	_, err := name.ParseReference(reference)
	return err
}

// CheckRegistry refuses a malformed value of --registry.
func CheckRegistry(registry string) error {
	switch {
	case strings.Contains(registry, "@"):
		return errors.New("--registry takes no user or password; log in with docker login, and give the nodes --pull-secret")
	case isLocal(registry + "/"):
		return fmt.Errorf("--registry is %q; name its port, as in localhost:5000", registry)
	case strings.Contains(registry, "://") || CheckReference(strings.TrimSuffix(registry, "/")+"/image") != nil:
		return fmt.Errorf("--registry is %q; it must be HOST[:PORT][/PATH]", registry)
	}
	return nil
}

// isLocal is Podman's way to name an image that has no registry. Our client would take it for a user of Docker Hub.
func isLocal(reference string) bool { return strings.HasPrefix(reference, "localhost/") }

func (s *Store) pullRecipe(reference string) (recipe, error) {
	if isLocal(reference) {
		return recipe{}, fmt.Errorf("%s is not in the engine, and names no registry", reference)
	}
	parsed, err := name.ParseReference(reference)
	if err != nil {
		return recipe{}, err
	}
	return recipe{
		key:   cache.NewKey("pulled", parsed.Name(), s.Arch),
		title: "pull " + reference,
		make: func(ctx context.Context, archive, _ string, task *progress.Task) (Image, error) {
			image, err := s.pull(ctx, parsed, archive, task)
			if err != nil {
				return Image{}, fmt.Errorf("cannot pull %s: %w", reference, err)
			}
			return image, nil
		},
	}, nil
}

func (s *Store) pull(
	ctx context.Context, reference name.Reference, archive string, task *progress.Task,
) (Image, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(registryPatience, func() {
		cancel(fmt.Errorf("the registry sent nothing for %s", registryPatience))
	})
	defer silence.Stop()
	descriptor, err := remote.Get(reference,
		remote.WithContext(ctx),
		remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: s.Arch}))
	if err != nil {
		return Image{}, err
	}
	image, err := descriptor.Image()
	if err != nil {
		return Image{}, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return Image{}, err
	}
	if config.Architecture != s.Arch {
		return Image{}, fmt.Errorf("it is for %s, and the nodes need %s", config.Architecture, s.Arch)
	}
	tag, err := name.NewTag(localTag(cache.NewKey("pulled", descriptor.Digest.String(), s.Arch)))
	if err != nil {
		return Image{}, err
	}
	updates := make(chan v1.Update)
	defer close(updates)
	go func() {
		for update := range updates {
			silence.Reset(registryPatience)
			task.Detail(fmt.Sprintf("%d of %d MiB", update.Complete>>20, update.Total>>20))
		}
	}()
	record := reports.Image{Name: reference.Name(), Source: reports.Pulled, Digest: descriptor.Digest.String()}
	return Image{Image: record, Tag: tag.String()}, tarball.WriteToFile(archive, tag, image, tarball.WithProgress(updates))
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
