package images

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

const (
	// EtcdTag is what kubeadm 1.36 installs. Every release that we run works with etcd 3.6.
	EtcdTag       = "3.6.8-0"
	publishedEtcd = "registry.k8s.io/etcd:" + EtcdTag
	// publishedBin is where both published images have their program.
	publishedBin = "/usr/local/bin"
	// maxProgramSize is ten times that of kube-apiserver.
	maxProgramSize = 1 << 30
)

// Servers are the programs of an API server that runs on this host.
type Servers struct{ APIServer, Etcd Executable }

// Executable is a statically linked program in the cache.
type Executable struct {
	Path string
	// Origin is the image that it was taken from or, for one that was built, the program itself.
	Origin reports.Image
}

// serverProgram says where one of the Servers can be had.
type serverProgram struct {
	name, published string
	component       Component
	// pkg is its Go package, and built what Go names the program.
	pkg, built string
}

func (r Release) apiServerProgram() serverProgram {
	return serverProgram{
		name: "kube-apiserver", published: "registry.k8s.io/kube-apiserver:" + r.Stock,
		component: r.kubernetes(), pkg: kubernetes.Module + "/cmd/kube-apiserver", built: "kube-apiserver",
	}
}

func etcdProgram() serverProgram {
	return serverProgram{name: "etcd", published: publishedEtcd, component: etcd, pkg: etcd.Module, built: "server"}
}

// Servers takes the programs from the cache, or else from their published images or from source, as the mode says.
func (s *Store) Servers(ctx context.Context, release Release) (servers Servers, err error) {
	if servers.APIServer, err = s.executable(ctx, release, release.apiServerProgram()); err != nil {
		return Servers{}, err
	}
	servers.Etcd, err = s.executable(ctx, release, etcdProgram())
	return servers, err
}

// HasServers reports whether Servers would find both in the cache.
func (s *Store) HasServers(release Release) bool {
	return s.hasExecutable(release, release.apiServerProgram()) && s.hasExecutable(release, etcdProgram())
}

// MustCompileServers reports whether Servers cannot do without Go.
func (s *Store) MustCompileServers(release Release) bool {
	lacks := func(p serverProgram) bool { return !s.hasExecutable(release, p) && !s.hasBuilt(p.component) }
	return !s.mayPull(release) && (lacks(release.apiServerProgram()) || lacks(etcdProgram()))
}

func (s *Store) hasExecutable(release Release, p serverProgram) bool {
	recipes, _ := s.executableRecipes(release, p) // executable reports the error
	_, found := s.cached(recipes)
	return found
}

// hasBuilt reports whether the build of a node image has left the component's programs in the cache.
func (s *Store) hasBuilt(c Component) bool {
	pin, err := c.pin(s.Arch)
	_, found := s.Cache.Lookup(pin.key)
	return found && err == nil
}

func (s *Store) executable(ctx context.Context, release Release, p serverProgram) (Executable, error) {
	recipes, err := s.executableRecipes(release, p)
	if err != nil {
		return Executable{}, err
	}
	dir, err := s.firstEntry(ctx, recipes)
	if err != nil {
		return Executable{}, err
	}
	entry, err := readEntry(dir, p.name)
	return Executable{Path: filepath.Join(dir, p.name), Origin: entry.Image}, err
}

func (s *Store) executableRecipes(release Release, p serverProgram) (recipes []recipe, _ error) {
	if s.mayPull(release) {
		pull, err := s.pullRecipe(s.mirrored(p.published))
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, extractRecipe(p, pull))
	}
	if s.mayBuild(release) {
		pin, err := p.component.pin(s.Arch)
		if err != nil {
			return nil, err
		}
		recipes = append(recipes, s.compileRecipe(p, pin))
		if s.hasBuilt(p.component) { // the cache comes before a registry
			slices.Reverse(recipes)
		}
	}
	return recipes, nil
}

// extractRecipe keeps only the program of the image that pull gets.
func extractRecipe(p serverProgram, pull recipe) recipe {
	return recipe{
		key:   cache.NewKey("program-"+p.name, pull.key.String()),
		title: pull.title,
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			whole := filepath.Join(scratch, archiveFile)
			pulled, err := pull.make(ctx, whole, scratch, task)
			if err != nil {
				return Image{}, err
			}
			if err := extract(whole, path.Join(publishedBin, p.name), filepath.Dir(archive)); err != nil {
				return Image{}, fmt.Errorf("cannot take %s out of %s: %w", p.name, pulled.Name, err)
			}
			return Image{Image: pulled.Image}, nil
		},
	}
}

// extract copies one file of an image into dir.
func extract(archive, inside, dir string) error {
	image, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return err
	}
	files := mutate.Extract(image)
	defer files.Close()
	for reader := tar.NewReader(files); ; {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it has no %s", inside)
		case err != nil:
			return err
		case path.Join("/", header.Name) != inside:
			continue
		case header.Typeflag != tar.TypeReg || header.Size > maxProgramSize:
			return fmt.Errorf("its %s is not a regular file of at most %d MiB", inside, maxProgramSize>>20)
		}
		_, err = writeProgram(filepath.Join(dir, path.Base(inside)), reader)
		return err
	}
}

func (s *Store) compileRecipe(p serverProgram, pin pinned) recipe {
	verb := "build "
	if s.hasBuilt(p.component) {
		verb = "copy "
	}
	return recipe{
		key:   cache.NewKey("program-"+p.name, pin.key.String()),
		title: verb + p.name + " " + pin.version,
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			bin, err := s.compileAlone(ctx, p, pin, scratch, task)
			if err != nil {
				return Image{}, err
			}
			built, err := os.Open(filepath.Join(bin, p.built))
			if err != nil {
				return Image{}, err
			}
			defer built.Close()
			digest, err := writeProgram(filepath.Join(filepath.Dir(archive), p.name), built)
			origin := reports.Image{Name: p.name + ":" + pin.version, Source: reports.Built, Digest: digest.String()}
			return Image{Image: origin}, err
		},
	}
}

// compileAlone returns a folder that has the program. It builds nothing if a node image was built with it.
func (s *Store) compileAlone(
	ctx context.Context, p serverProgram, pin pinned, scratch string, task *progress.Task,
) (string, error) {
	if dir, found := s.Cache.Lookup(pin.key); found {
		return dir, nil
	}
	if s.CheckGo != nil {
		if err := s.CheckGo(ctx); err != nil {
			return "", err
		}
	}
	if err := unpackModule(pin.Pin, scratch); err != nil {
		return "", err
	}
	return scratch, s.goBuild(ctx, scratch, scratch, pin.cgo, task, append(slices.Clone(pin.flags), p.pkg)...)
}

func writeProgram(to string, content io.Reader) (v1.Hash, error) {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return v1.Hash{}, err
	}
	digest, _, err := v1.SHA256(io.TeeReader(content, file))
	return digest, errors.Join(err, file.Close())
}
