//go:build integration

package integration

import (
	"io"
	"log"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/reports"
)

// The node image that is built here stands in for the stock one, in a registry on loopback.
func TestAPulledImageRunsAndItsDigestIsRecorded(t *testing.T) {
	m := newMachine(t)
	store := newPublisher(m).store
	release, err := images.FindRelease(images.DefaultVersion, images.Auto)
	m.Expect(err).To(Succeed())
	built, err := store.Node(t.Context(), release)
	m.Expect(err).To(Succeed())
	image, err := tarball.ImageFromPath(built.Archive, nil)
	m.Expect(err).To(Succeed())

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)),
		registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir()))))
	defer server.Close()
	mirror := server.Listener.Addr().String()
	stock, err := name.NewTag(mirror + "/kindest/node:" + release.Stock)
	m.Expect(err).To(Succeed())
	m.Expect(remote.Write(stock, image)).To(Succeed())
	published, err := remote.Head(stock)
	m.Expect(err).To(Succeed())

	tags := func() []string { return m.list("images", "--format", "{{.Repository}}:{{.Tag}}") }
	before := tags()
	t.Setenv("HARUSPEX_CACHE_DIR", t.TempDir())
	p := m.start("run", "--images", "pull", "--registry", mirror,
		"--kind-config", "../../kind-configs/single-node.yaml", "--focus", "^good/")
	report := m.report(p, 0)
	m.Expect(report.Environment.Images).To(ContainElement(reports.Image{
		Name:   stock.Name(),
		Source: reports.Pulled,
		Digest: published.Digest.String(),
	}))
	m.Expect(report.Environment.Nodes).To(HaveLen(1))
	for _, tag := range tags() {
		if !slices.Contains(before, tag) && strings.HasPrefix(tag, "localhost/haruspex/pulled:") {
			m.list("rmi", tag)
		}
	}
}
