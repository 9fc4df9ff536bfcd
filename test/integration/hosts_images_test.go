//go:build integration

package integration

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/addon"
	"github.com/haruspex/haruspex/internal/addon/agentsandbox"
	"github.com/haruspex/haruspex/internal/addon/metricsserver"
	"github.com/haruspex/haruspex/internal/addon/networkpolicies"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// publisher lays out programs that were built here as their projects' own images have them.
type publisher struct {
	*machine
	store *images.Store
}

func newPublisher(m *machine) publisher {
	display := progress.New(m.t.Output())
	m.t.Cleanup(display.Close)
	dir, err := userdirs.Cache()
	m.Expect(err).To(Succeed())
	return publisher{m, &images.Store{
		Cache: cache.Cache{Dir: dir}, Display: display, Mode: images.Build, Arch: m.engine.Arch,
		CheckBuildTools: func(ctx context.Context) error { return doctor.BuildTools(ctx).Err() },
	}}
}

// coreImages are all that the core profile pulls. Names, paths and users are from each project's release files and
// Dockerfile, and not from our code. So when a pin changes, look them up again.
func (p publisher) coreImages() map[string]v1.Image {
	return map[string]v1.Image{
		"index.docker.io/kindest/node:v1.36.4": p.stockNode(),
		"gcr.io/distroless/cc-debian13:latest": p.image(v1.Config{}, p.distroless(),
			p.debian("libc", nil, "--variant=extract", "--include=base-files,libc6", "trixie")),
		"registry.k8s.io/metrics-server/metrics-server:v0.8.1": p.addOn(metricsserver.AddOn,
			v1.Config{Entrypoint: []string{"/metrics-server"}, User: "65534"}),
		"registry.k8s.io/networking/kube-network-policies:v0.8.0": p.addOn(networkpolicies.AddOn,
			v1.Config{Cmd: []string{"/bin/netpol"}, User: "0"}),
		"registry.k8s.io/agent-sandbox/agent-sandbox-controller:v1.0.13": p.addOn(agentsandbox.AddOn,
			v1.Config{Entrypoint: []string{"/agent-sandbox-controller"}, User: "65532"}),
	}
}

func (p publisher) addOn(a addon.AddOn, config v1.Config) v1.Image {
	bin, err := p.store.Programs(p.t.Context(), images.Component{Name: a.Name, Module: a.Module, Pin: a.Files})
	p.Expect(err).To(Succeed())
	inside := slices.Concat(config.Entrypoint, config.Cmd)[0]
	return p.image(config, p.distroless(), p.layer(inside, p.read(filepath.Join(bin, a.Programs[0].Built)), nil))
}

// stockLayout is part of a cache key. Raise it when stockImages changes.
const stockLayout = "1"

func (p publisher) stockNode() v1.Image {
	release, err := images.FindRelease(images.DefaultVersion, images.Auto)
	p.Expect(err).To(Succeed())
	node, err := p.store.Node(p.t.Context(), release)
	p.Expect(err).To(Succeed())
	script, err := filepath.Abs("testdata/stock-node.sh")
	p.Expect(err).To(Succeed())
	prepare := func() []string {
		kind, built := p.local("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kind"), p.t.TempDir()
		p.unpackPrograms(node, built)
		p.stockImages(kind, built)
		return []string{"KIND=" + kind, "BUILT=" + built, "HOOK=" + script}
	}
	recipe := cache.NewKey("node", node.Digest, p.read(script), stockLayout)
	return p.image(v1.Config{
		Entrypoint: []string{"/usr/local/bin/entrypoint", "/sbin/init"},
		Env:        []string{"container=docker", "HTTP_PROXY=", "HTTPS_PROXY=", "NO_PROXY="},
		StopSignal: "SIGRTMIN+3",
	}, p.debian(recipe.String(), prepare, "--variant=minbase", `--customize-hook="$HOOK" "$1"`, "trixie"))
}

func (p publisher) unpackPrograms(node images.Image, dir string) {
	image, err := tarball.ImageFromPath(node.Archive, nil)
	p.Expect(err).To(Succeed())
	layers, err := image.Layers()
	p.Expect(err).To(Succeed())
	ours, err := layers[len(layers)-1].Uncompressed()
	p.Expect(err).To(Succeed())
	defer ours.Close()
	unpack := command.Command{Args: []string{"tar", "--extract"}, Dir: dir, Stdin: ours}
	p.Expect(unpack.Run(p.t.Context())).Error().To(Succeed())
}

// mayBindLowPorts is what `setcap cap_net_bind_service=+ep` leaves on the published kube-apiserver and CoreDNS.
var mayBindLowPorts = map[string]string{
	"SCHILY.xattr.security.capability": "\x01\x00\x00\x02\x00\x04" + strings.Repeat("\x00", 14),
}

// stockImages writes the images that kind puts into a node, and its manifest of a volume provisioner.
func (p publisher) stockImages(kind, built string) {
	open := func() (io.ReadCloser, error) { return os.Open(filepath.Join(built, "kind/images.tar")) }
	listed, err := tarball.LoadManifest(open)
	p.Expect(err).To(Succeed())
	source := p.read(filepath.Join(kind, "pkg/build/nodeimage/const_storage.go"))
	provisioner := regexp.MustCompile(`storageProvisionerImage = "(.*)"`).FindStringSubmatch(source)[1]
	stock := map[name.Tag]v1.Image{}
	for _, each := range listed {
		tag := p.tag(each.RepoTags[0])
		image, err := tarball.Image(open, &tag)
		p.Expect(err).To(Succeed())
		inside := "/usr/local/bin/" + path.Base(tag.RepositoryStr())
		switch path.Base(inside) {
		case "kube-apiserver":
			image = p.image(v1.Config{Entrypoint: []string{"/go-runner"}},
				p.distroless(), p.layer(inside, p.fileIn(image, inside), mayBindLowPorts))
		case "coredns":
			image = p.image(v1.Config{Entrypoint: []string{"/coredns"}, User: images.NonRoot},
				p.distroless(), p.layer("/coredns", p.fileIn(image, inside), mayBindLowPorts))
		case "pause": // kind has its own version of this, and not kubeadm's. It stands in for the provisioner too
			config := p.read(filepath.Join(kind, "images/base/files/etc/containerd/config.toml"))
			tag = p.tag(regexp.MustCompile(`sandbox_image = "(.*)"`).FindStringSubmatch(config)[1])
			stock[p.tag(provisioner)] = p.image(v1.Config{},
				p.layer("/usr/local/bin/local-path-provisioner", p.fileIn(image, inside), nil))
		}
		stock[tag] = image
	}
	p.Expect(tarball.MultiWriteToFile(filepath.Join(built, "images.tar"), stock)).To(Succeed())
	manifest := regexp.MustCompile("` \\+ \\w+ \\+ `").ReplaceAllString(source, provisioner)
	manifest = strings.Split(manifest, "`")[1]
	p.Expect(os.WriteFile(filepath.Join(built, "default-storage.yaml"), []byte(manifest), 0o644)).To(Succeed())
}

// debian is a file system that mmdebstrap makes, kept in the cache. prepare, if set, returns variables for its hooks.
func (p publisher) debian(title string, prepare func() []string, args ...string) v1.Layer {
	layer, err := tarball.LayerFromFile(p.debianArchive(title, prepare, args...))
	p.Expect(err).To(Succeed())
	return layer
}

func (p publisher) debianArchive(title string, prepare func() []string, args ...string) string {
	key := cache.NewKey("test-"+title, args...)
	dir, err := p.store.Cache.Ensure(p.t.Context(), key, func(dir string) error {
		// kind's clean-install deletes mmdebstrap's apt configuration. Its clean-up would then empty this host's lists.
		const script = `set -o pipefail; mmdebstrap --skip=output/dev,cleanup/apt "$@" - | gzip --fast >rootfs.tar.gz`
		bootstrap := command.New(append([]string{"bash", "-c", script, "-"}, args...)...)
		bootstrap.Dir = dir
		if prepare != nil {
			bootstrap.Env = prepare()
		}
		_, err := bootstrap.Run(p.t.Context())
		return err
	})
	p.Expect(err).To(Succeed())
	return filepath.Join(dir, "rootfs.tar.gz")
}

// distroless is a base layer that several images share.
func (p publisher) distroless() v1.Layer {
	return p.layer("/etc/passwd", "root:x:0:0::/root:/sbin/nologin\nnonroot:x:65532:65532::/home/nonroot:/sbin/nologin\n",
		nil, &tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777})
}

func (p publisher) layer(file, content string, attributes map[string]string, folders ...*tar.Header) v1.Layer {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	header := &tar.Header{Name: file[1:], Mode: 0o755, Size: int64(len(content)), PAXRecords: attributes}
	for _, each := range append(folders, header) {
		p.Expect(archive.WriteHeader(each)).To(Succeed())
	}
	p.Expect(io.WriteString(archive, content)).Error().To(Succeed())
	p.Expect(archive.Close()).To(Succeed())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	p.Expect(err).To(Succeed())
	return layer
}

func (p publisher) image(config v1.Config, layers ...v1.Layer) v1.Image {
	config.Env = append(config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: p.store.Arch, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	p.Expect(err).To(Succeed())
	image, err = mutate.AppendLayers(image, layers...)
	p.Expect(err).To(Succeed())
	return image
}

func (p publisher) fileIn(image v1.Image, file string) string {
	files := mutate.Extract(image)
	defer files.Close()
	unpack := command.Command{Args: []string{"tar", "--extract", file[1:]}, Dir: p.t.TempDir(), Stdin: files}
	p.Expect(unpack.Run(p.t.Context())).Error().To(Succeed())
	return p.read(filepath.Join(unpack.Dir, file))
}

func (p publisher) tag(reference string) name.Tag {
	tag, err := name.NewTag(reference)
	p.Expect(err).To(Succeed())
	return tag
}

// local returns what a program of this machine prints. It must succeed.
func (m *machine) local(args ...string) string {
	m.t.Helper()
	printed, err := command.New(args...).Run(context.Background())
	m.Expect(err).To(Succeed())
	return printed
}
