package images

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

// publishAs pushes an image of these files, and returns what a report should say of it.
func (l *loopback) publishAs(t *testing.T, path, arch string, files ...entry) reports.Image {
	t.Helper()
	g := NewWithT(t)
	image, err := (&Store{Arch: arch}).assemble(blueprint{entries: files}, t.TempDir())
	g.Expect(err).To(Succeed())
	reference, err := name.ParseReference(l.Registry + "/" + path)
	g.Expect(err).To(Succeed())
	g.Expect(remote.Write(reference, image)).To(Succeed())
	digest, err := image.Digest()
	g.Expect(err).To(Succeed())
	l.requests.Store(0)
	return reports.Image{Name: reference.Name(), Source: reports.Pulled, Digest: digest.String()}
}

func TestServersAreTakenOutOfTheirImagesWithNoTool(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	release := releases[0]
	for _, mode := range []Mode{Pull, Auto} {
		g, l := NewWithT(t), newLoopback(t, mode)
		apiServer := l.publishAs(t, "kube-apiserver:"+release.Stock, "amd64",
			text("go-runner", "another"), text("usr/local/bin/kube-apiserver", "the API server"))
		etcd := l.publishAs(t, "etcd:3.6.8-0", "amd64",
			text("usr/local/bin/etcdctl", "another"), text("usr/local/bin/etcd", "the store"))
		g.Expect(l.HasServers(release)).To(BeFalse())
		g.Expect(l.MustCompileServers(release)).To(BeFalse())

		servers, err := l.Servers(t.Context(), release)
		g.Expect(err).To(Succeed())
		g.Expect(servers.APIServer.Origin).To(Equal(apiServer))
		g.Expect(servers.Etcd.Origin).To(Equal(etcd))
		g.Expect(os.ReadFile(servers.APIServer.Path)).To(BeEquivalentTo("the API server"))
		g.Expect(os.ReadFile(servers.Etcd.Path)).To(BeEquivalentTo("the store"))
		info, err := os.Stat(servers.Etcd.Path)
		g.Expect(err).To(Succeed())
		g.Expect(info.Mode() & 0o100).NotTo(BeZero())
		g.Expect(os.ReadDir(filepath.Dir(servers.Etcd.Path))).To(HaveLen(2), "the program and its record")

		l.requests.Store(0)
		g.Expect(l.HasServers(release)).To(BeTrue())
		g.Expect(l.Servers(t.Context(), release)).To(Equal(servers))
		g.Expect(l.requests.Load()).To(BeZero())
	}
}

func TestAnImageWithoutAUsableServerIsRefusedAndNotCached(t *testing.T) {
	const inside = "usr/local/bin/kube-apiserver"
	release := releases[0]
	for _, test := range []struct {
		problem, arch string
		file          entry
		corrupt       bool
	}{
		{"it has no /" + inside, "amd64", text("kube-apiserver", "elsewhere"), false},
		{"is not a regular file", "amd64", symlink(inside, "/bin/sh"), false},
		{"it is for arm64", "arm64", text(inside, "program"), false},
		{"checksum", "amd64", text(inside, "program"), true},
	} {
		g, l := NewWithT(t), newLoopback(t, Pull)
		l.publishAs(t, "kube-apiserver:"+release.Stock, test.arch, test.file)
		l.corrupt.Store(test.corrupt)
		g.Expect(l.Servers(t.Context(), release)).Error().To(MatchError(ContainSubstring(test.problem)))
		g.Expect(filepath.Glob(filepath.Join(l.Cache.Dir, "*", "*"))).To(BeEmpty())
	}
}

func TestServersThatWereBuiltForANodeImageAreNotBuiltOrPulledAgain(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	release := releases[0]
	for _, mode := range []Mode{Build, Auto} {
		g, l := NewWithT(t), newLoopback(t, mode)
		g.Expect(l.MustCompileServers(release)).To(Equal(mode == Build))
		for _, p := range []serverProgram{release.apiServerProgram(), etcdProgram()} {
			pin, err := p.component.pin(l.Arch)
			g.Expect(err).To(Succeed())
			g.Expect(l.Cache.Ensure(t.Context(), pin.key, func(dir string) error {
				return os.WriteFile(filepath.Join(dir, p.built), []byte("built "+p.name), 0o755)
			})).Error().To(Succeed())
		}
		g.Expect(l.MustCompileServers(release)).To(BeFalse())

		servers, err := l.Servers(t.Context(), release)
		g.Expect(err).To(Succeed())
		g.Expect(os.ReadFile(servers.Etcd.Path)).To(BeEquivalentTo("built etcd"))
		g.Expect(servers.APIServer.Origin).To(Equal(reports.Image{
			Name: "kube-apiserver:" + release.Built, Source: reports.Built,
			Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("built kube-apiserver"))),
		}))
		g.Expect(l.requests.Load()).To(BeZero())
	}
}
