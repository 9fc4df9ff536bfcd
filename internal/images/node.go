package images

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex"
	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// nodeLayout is part of the node image's cache key. Raise it when the Go code here changes what goes where.
const nodeLayout = "1"

const kindModule = "sigs.k8s.io/kind"

// nodeBuild gathers the parts of one node image.
type nodeBuild struct {
	*Store
	release Release
	scratch string
	pins    map[string]pinned
	// bin maps a component's name to the folder of its programs. mu guards it until all are built.
	mu                      sync.Mutex
	bin                     map[string]string
	nodeRootfs, proxyRootfs string
}

func (s *Store) nodeRecipe(release Release) (recipe, error) {
	kindVersion, err := requiredVersion(haruspex.PodPrograms(), "go.mod", kindModule)
	if err != nil {
		return recipe{}, err
	}
	ours, err := fs.Sub(fixtures.Files(), "node-image")
	if err != nil {
		return recipe{}, err
	}
	inputs, err := cache.Inputs(ours)
	if err != nil {
		return recipe{}, err
	}
	inputs = append(inputs, nodeLayout, kindVersion, nodeRootfs.key(s.Arch).String(), kubeProxyRootfs.key(s.Arch).String())
	pins := map[string]pinned{}
	contents := []reports.Component{{Name: "debian", Version: debianSuite}, {Name: "kind", Version: kindVersion}}
	for _, component := range release.components() {
		pin, err := component.pin(s.Arch)
		if err != nil {
			return recipe{}, err
		}
		pins[pin.Name] = pin
		inputs = append(inputs, pin.key.String())
		contents = append(contents, pin.record())
	}
	key := cache.NewKey("node", inputs...)
	return recipe{
		key:   key,
		title: "build the node image for Kubernetes " + release.Built,
		make: func(ctx context.Context, archive, scratch string, task *progress.Task) (Image, error) {
			build := &nodeBuild{Store: s, release: release, scratch: scratch, pins: pins, bin: map[string]string{}}
			if err := build.gather(ctx); err != nil {
				return Image{}, err
			}
			task.Detail("packing")
			plan, err := build.blueprint(ctx)
			if err != nil {
				return Image{}, err
			}
			image, err := s.pack(plan, key, archive, scratch)
			image.Components = contents
			return image, err
		},
	}, nil
}

// gather installs Debian, which mostly waits on the network, while the compiler has the processors.
func (b *nodeBuild) gather(ctx context.Context) error {
	if err := b.CheckBuildTools(ctx); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if b.nodeRootfs, err = b.bootstrap(ctx, nodeRootfs); err != nil {
			return err
		}
		b.proxyRootfs, err = b.bootstrap(ctx, kubeProxyRootfs)
		return err
	})
	// Kubernetes takes longer than all the others together.
	all := b.release.components()
	group.Go(func() error { return b.build(ctx, all[:1]) })
	group.Go(func() error { return b.build(ctx, all[1:]) })
	return group.Wait()
}

func (b *nodeBuild) build(ctx context.Context, components []Component) error {
	for _, component := range components {
		folder, err := b.Programs(ctx, component)
		if err != nil {
			return err
		}
		b.mu.Lock()
		b.bin[component.Name] = folder
		b.mu.Unlock()
	}
	return nil
}

// install places programs of a component in a folder of the image.
func (b *nodeBuild) install(c Component, dir string, names ...string) []entry {
	var entries []entry
	for _, name := range names {
		entries = append(entries, program(path.Join(dir, name), filepath.Join(b.bin[c.Name], name)))
	}
	return entries
}

func (b *nodeBuild) blueprint(ctx context.Context) (blueprint, error) {
	preloaded := filepath.Join(b.scratch, "images.tar")
	pauseImage, err := b.packControlPlane(ctx, preloaded)
	if err != nil {
		return blueprint{}, fmt.Errorf("packing the control-plane images: %w", err)
	}
	entries, err := b.kindFiles(ctx, pauseImage)
	if err != nil {
		return blueprint{}, err
	}
	const units = "etc/systemd/system/"
	for _, file := range [][2]string{
		{"import-images.service", units + "import-images.service"},
		{"wait-for-images.conf", units + "kubelet.service.d/20-wait-for-images.conf"},
		{"default-storage.yaml", "kind/manifests/default-storage.yaml"},
	} {
		content, err := fs.ReadFile(fixtures.Files(), "node-image/"+file[0])
		if err != nil {
			return blueprint{}, err
		}
		entries = append(entries, text(file[1], string(content)))
	}
	for _, unit := range []string{"containerd", "kubelet", "undo-mount-hacks", "import-images"} {
		entries = append(entries, symlink(units+"multi-user.target.wants/"+unit+".service", "../"+unit+".service"))
	}
	entries = append(entries,
		symlink(units+"systemd-binfmt.service", "/dev/null"),
		symlink("usr/sbin/init", "/usr/lib/systemd/systemd"),
		text("etc/systemd/journald.conf.d/no-kmsg.conf", "[Journal]\nReadKMsg=no\n"),
		text("kind/version", b.pins[kubernetes.Name].version),
		folder("etc/kubernetes/manifests", 0o755),
		entry{path: "kind/images.tar", mode: 0o644, from: preloaded},
	)
	entries = append(entries, b.install(kubernetes, "usr/bin", "kubeadm", "kubelet", "kubectl")...)
	entries = append(entries, b.install(containerd, "usr/local/bin", "containerd", "ctr")...)
	entries = append(entries, b.install(containerdShim, "usr/local/bin", "containerd-shim-runc-v2")...)
	entries = append(entries, b.install(runc, "usr/local/sbin", "runc")...)
	entries = append(entries, b.install(cni, "opt/cni/bin", "ptp", "host-local", "loopback", "portmap")...)
	return blueprint{base: b.nodeRootfs, entries: entries, config: v1.Config{
		Entrypoint: []string{"/usr/local/bin/entrypoint", "/sbin/init"},
		Env:        []string{"container=docker"},
		StopSignal: "SIGRTMIN+3",
	}}, nil
}
