//go:build integration

package integration

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

const registryUser, registryPassword = "puller", "registry-password-4711"

var registryLogin = base64.StdEncoding.EncodeToString([]byte(registryUser + ":" + registryPassword))

// startRegistry serves one that wants a login, on this machine's address in the cluster's own
// network, and lets the nodes reach that port.
func (e *estate) startRegistry() {
	gateway := strings.Fields(e.onNode(controlPlane, "", "ip", "-4", "route", "show", "default"))[2]
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)),
		registry.WithBlobHandler(registry.NewDiskBlobHandler(e.t.TempDir())))
	listener, err := new(net.ListenConfig).Listen(e.t.Context(), "tcp", gateway+":0")
	e.Expect(err).To(Succeed())
	server := &httptest.Server{
		Listener: listener,
		Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Basic "+registryLogin {
				inner.ServeHTTP(w, r)
				return
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		})},
	}
	server.Start()
	e.t.Cleanup(server.Close)
	e.registry = listener.Addr().String()
	for _, node := range []string{controlPlane, worker1, worker2} {
		e.onNode(node, fmt.Sprintf("[host.%q]\n", server.URL),
			"sh", "-ec", `mkdir -p "/etc/containerd/certs.d/$0"; cat >"/etc/containerd/certs.d/$0/hosts.toml"
			iptables -t mangle -I HARUSPEX-EGRESS -d "${0%:*}" -p tcp --dport "${0#*:}" -j RETURN`, e.registry)
	}
	docker := e.t.TempDir()
	e.t.Setenv("DOCKER_CONFIG", docker)
	e.Expect(os.WriteFile(filepath.Join(docker, "config.json"),
		fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, e.registry, registryLogin), 0o600)).To(Succeed())
	// As across an air gap: saved on one side, and pushed from the file on the other.
	saved := filepath.Join(e.t.TempDir(), "images.tar")
	e.output("images", "save", saved, "--runner")
	e.output("images", "push", saved, "--registry", e.registry)
}

func (e *estate) images() []string {
	return strings.Fields(e.output("images", "list", "--registry", e.registry))
}

func testPrivateRegistry(e *estate) {
	e.Expect(e.images()).To(HaveLen(3))
	for _, image := range e.images() {
		tag, err := name.NewTag(image)
		e.Expect(err).To(Succeed())
		for _, arch := range []string{"amd64", "arm64"} {
			pushed, err := remote.Image(tag, remote.WithAuthFromKeychain(authn.DefaultKeychain),
				remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
			e.Expect(err).To(Succeed())
			e.Expect(pushed.ConfigFile()).To(HaveField("Architecture", arch))
		}
	}

	stranger := e.tenant("no-secret", []string{
		"--registry", e.registry, "--focus", "^pods/image", "--node-selector", "pool",
	})
	report, _ := stranger.run(3, "run")
	e.Expect(report.SetupError).To(And(ContainSubstring("ImagePull"), ContainSubstring("--pull-secret")))
	e.Expect(atOnce(report)).To(BeTrue())

	u := e.tenant("puller", e.everywhere("--focus", "^pods/image"))
	report, _ = u.run(0, "run")
	e.Expect(report.Environment.Images).To(ConsistOf(And(
		HaveField("Name", e.images()[0]),
		HaveField("Source", reports.Pulled),
	)))
	e.Expect(u.pods()).To(HaveEach(HaveField("Spec", And(
		HaveField("ImagePullSecrets", ConsistOf(HaveField("Name", "pull"))),
		HaveField("Containers", HaveEach(HaveField("Image", BeElementOf(e.images())))),
	))))
}
