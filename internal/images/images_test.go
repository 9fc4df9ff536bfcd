package images

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

var errBuildReached = errors.New("the build was reached")

// loopback is a store whose registry is on this machine, and whose node builds stop at their first step.
type loopback struct {
	*Store
	server   *httptest.Server
	requests atomic.Int32
	corrupt  atomic.Bool
	stall    atomic.Bool
	output   bytes.Buffer
}

func newLoopback(t *testing.T, mode Mode) *loopback {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	l := &loopback{}
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	l.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.requests.Add(1)
		recorded := httptest.NewRecorder()
		handler.ServeHTTP(recorded, r)
		body := recorded.Body.Bytes()
		if l.corrupt.Load() && bytes.Contains(body, []byte("ustar")) {
			body[len(body)-1]++
		}
		maps.Copy(w.Header(), recorded.Header())
		w.WriteHeader(recorded.Code)
		if l.stall.Load() && bytes.Contains(body, []byte("ustar")) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
		_, _ = w.Write(body)
	}))
	display := progress.New(&l.output)
	t.Cleanup(display.Close)
	t.Cleanup(l.server.Close)
	l.Store = &Store{
		Cache: cache.Cache{Dir: t.TempDir()}, Display: display, Mode: mode, Arch: "amd64",
		Registry: l.server.Listener.Addr().String(), CheckBuildTools: func(context.Context) error { return errBuildReached },
	}
	return l
}

// publish pushes a stock node image for arch, and returns its digest.
func (l *loopback) publish(t *testing.T, arch string) string {
	t.Helper()
	g := NewWithT(t)
	plan := blueprint{entries: []entry{text("kind/version", releases[0].Stock)}}
	image, err := (&Store{Arch: arch}).assemble(plan, t.TempDir())
	g.Expect(err).To(Succeed())
	reference, err := name.ParseReference(l.stockNodeImage(releases[0]))
	g.Expect(err).To(Succeed())
	g.Expect(remote.Write(reference, image)).To(Succeed())
	digest, err := image.Digest()
	g.Expect(err).To(Succeed())
	l.requests.Store(0)
	return digest.String()
}

func fileIn(t *testing.T, image v1.Image, path string) []byte {
	t.Helper()
	files := mutate.Extract(image)
	defer files.Close()
	for reader := tar.NewReader(files); ; {
		header, err := reader.Next()
		NewWithT(t).Expect(err).To(Succeed(), path)
		if header.Name == path {
			content, _ := io.ReadAll(reader)
			return content
		}
	}
}

func opened(t *testing.T, image Image) v1.Image {
	t.Helper()
	tag, err := name.NewTag(image.Tag)
	NewWithT(t).Expect(err).To(Succeed())
	archived, err := tarball.ImageFromPath(image.Archive, &tag)
	NewWithT(t).Expect(err).To(Succeed())
	return archived
}

func TestPullRecordsTheDigestAndASecondRunAsksNothing(t *testing.T) {
	for _, mode := range []Mode{Pull, Auto} {
		g := NewWithT(t)
		l := newLoopback(t, mode)
		digest := l.publish(t, "amd64")
		g.Expect(l.HasNode(releases[0])).To(BeFalse())
		image, err := l.Node(t.Context(), releases[0])
		g.Expect(err).To(Succeed())
		g.Expect(image.Image).To(Equal(reports.Image{
			Name:   l.Registry + "/kindest/node:" + releases[0].Stock,
			Source: reports.Pulled,
			Digest: digest,
		}))
		g.Expect(fileIn(t, opened(t, image), "kind/version")).To(BeEquivalentTo(releases[0].Stock))

		l.requests.Store(0)
		g.Expect(l.Node(t.Context(), releases[0])).To(Equal(image))
		g.Expect(l.requests.Load()).To(BeZero())
	}
}

func TestAutoFallsBackToBuildingAndPullDoesNot(t *testing.T) {
	defer func(before time.Duration) { registryPatience = before }(registryPatience)
	registryPatience = 3 * time.Second
	for cause, spoil := range map[string]func(*loopback){
		"NAME_UNKNOWN":       func(*loopback) {},
		"connection refused": func(l *loopback) { l.server.Close() },
		"it is for arm64":    func(l *loopback) { l.publish(t, "arm64") },
		"sent nothing":       func(l *loopback) { l.publish(t, "amd64"); l.stall.Store(true) },
		"checksum":           func(l *loopback) { l.publish(t, "amd64"); l.corrupt.Store(true) },
	} {
		t.Run(cause, func(t *testing.T) {
			g := NewWithT(t)
			l := newLoopback(t, Auto)
			spoil(l)
			g.Expect(l.Node(t.Context(), releases[0])).Error().To(MatchError(errBuildReached))
			g.Expect(l.output.String()).To(And(
				ContainSubstring(cause),
				ContainSubstring("falling back to: build the node image"),
			))

			l.Mode = Pull
			g.Expect(l.Node(t.Context(), releases[0])).Error().To(MatchError(And(
				HavePrefix("cannot pull"),
				ContainSubstring(cause),
			)))
			g.Expect(l.HasNode(releases[0])).To(BeFalse())
		})
	}
}

func TestBuildNeverAsksARegistry(t *testing.T) {
	g := NewWithT(t)
	l := newLoopback(t, Build)
	l.publish(t, "amd64")
	g.Expect(l.Node(t.Context(), releases[0])).Error().To(MatchError(errBuildReached))
	g.Expect(l.requests.Load()).To(BeZero())
}

func TestAutoPrefersABuiltImageInTheCacheToAPull(t *testing.T) {
	g := NewWithT(t)
	l := newLoopback(t, Auto)
	l.publish(t, "amd64")
	build, err := l.nodeRecipe(releases[0])
	g.Expect(err).To(Succeed())
	build.make = func(_ context.Context, archive, scratch string, _ *progress.Task) (Image, error) {
		return l.pack(blueprint{}, build.key, archive, scratch)
	}
	g.Expect(l.make(t.Context(), build)).To(BeADirectory())
	g.Expect(l.Node(t.Context(), releases[0])).To(HaveField("Source", reports.Built))
	g.Expect(l.requests.Load()).To(BeZero())
}

func TestTheProbeBuildsStaticForBothArchitectures(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		g := NewWithT(t)
		l := newLoopback(t, Build)
		l.Arch = arch
		image, err := l.Probe(t.Context())
		g.Expect(err).To(Succeed())
		for _, program := range []string{"probe", "ids"} {
			binary, err := elf.NewFile(bytes.NewReader(fileIn(t, opened(t, image), program)))
			g.Expect(err).To(Succeed())
			g.Expect(binary.Machine).To(Equal(machine))
			g.Expect(binary.Progs).NotTo(ContainElement(HaveField("Type", elf.PT_INTERP)))
		}
		l.output.Reset()
		g.Expect(l.Probe(t.Context())).To(Equal(image))
		g.Expect(l.output.String()).To(BeEmpty(), "a second run builds nothing")
	}
}

func TestVersions(t *testing.T) {
	g := NewWithT(t)
	for _, release := range releases {
		pin, err := release.components()[0].pin("amd64")
		g.Expect(err).To(Succeed())
		g.Expect(pin.version).To(Equal(release.Built))
	}
	g.Expect(FindRelease("v1.36", Auto)).To(HaveField("Built", "v1.36.3"))
	g.Expect(FindRelease("1.36.3", Auto)).To(Equal(Release{Minor: "1.36", Built: "v1.36.3"}))
	g.Expect(FindRelease("v1.36.4", Pull)).To(Equal(Release{Minor: "1.36", Stock: "v1.36.4"}))
	for version, mode := range map[string]Mode{
		"1.36.3": Pull,
		"1.36.4": Build,
		"1.36.0": Auto,
		"1.3":    Auto,
		"latest": Auto,
	} {
		g.Expect(FindRelease(version, mode)).Error().To(MatchError(ContainSubstring("1.36 (v1.36.3 built, v1.36.4 pulled)")))
	}
}

func TestLocalhostIsNotTakenForDockerHub(t *testing.T) {
	g := NewWithT(t)
	g.Expect(new(Store).pullRecipe("localhost/mine:1")).Error().To(MatchError(ContainSubstring("names no registry")))
	g.Expect(CheckRegistry("localhost")).To(MatchError(ContainSubstring("name its port")))
	g.Expect(CheckRegistry("localhost/team")).NotTo(Succeed())
	g.Expect(CheckRegistry("localhost:5000/team")).To(Succeed())
}
