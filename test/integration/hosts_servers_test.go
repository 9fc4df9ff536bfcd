//go:build integration

package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/keyutil"

	"github.com/haruspex/haruspex/internal/host/engine"
)

// certify writes one self-signed certificate as Docker's three files. It serves as authority, server and client.
func (m *machine) certify(dir string, names []string, addresses ...net.IP) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	m.Expect(err).To(Succeed())
	template := &x509.Certificate{
		DNSNames: names, IPAddresses: addresses, NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = filepath.Base(dir)
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	m.Expect(err).To(Succeed())
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	m.Expect(err).To(Succeed())
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	for file, content := range map[string][]byte{"ca.pem": public, "cert.pem": public, "key.pem": private} {
		m.Expect(os.WriteFile(filepath.Join(dir, file), content, 0o600)).To(Succeed())
	}
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}
}

// publish serves images under their public names, behind an HTTPS proxy on loopback that leads nowhere else.
func (p publisher) publish(published map[string]v1.Image) (proxyURL, authority string) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)),
		registry.WithBlobHandler(registry.NewDiskBlobHandler(p.t.TempDir())))
	plain := httptest.NewServer(store)
	defer plain.Close()
	var hosts []string
	for reference, image := range published {
		hosts = append(hosts, p.tag(reference).RegistryStr())
		index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: p.store.Arch}},
		})
		p.Expect(remote.WriteIndex(p.tag(plain.Listener.Addr().String()+"/"+reference), index)).To(Succeed())
	}
	public := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest := strings.TrimPrefix(r.URL.Path, "/v2/"); rest != "" {
			r.URL.Path = "/v2/" + r.Host + "/" + rest
		}
		store.ServeHTTP(w, r)
	}))
	dir := p.t.TempDir()
	public.TLS = &tls.Config{Certificates: []tls.Certificate{p.certify(dir, hosts)}}
	public.StartTLS()
	p.t.Cleanup(public.Close)
	proxy := httptest.NewServer(tunnelTo(public.Listener.Addr().String()))
	p.t.Cleanup(proxy.Close)
	return proxy.URL, filepath.Join(dir, "ca.pem")
}

func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		w.WriteHeader(http.StatusOK)
		client, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, buffered) // it may hold the first bytes
	}
}

// dockerInDocker waits for its certificate, which names its address. On cgroup v2, it must first leave the root cgroup.
const dockerInDocker = `export PATH=/usr/sbin:/usr/bin
ln -s xtables-legacy-multi /usr/sbin/iptables
if cd /sys/fs/cgroup && [ -e cgroup.controllers ]; then
	mkdir init && echo 1 >init/cgroup.procs
	for controller in $(cat cgroup.controllers); do echo "+$controller" >cgroup.subtree_control; done
fi
cd /certs
until [ -e ready ]; do sleep 1; done
exec dockerd --host=tcp://0.0.0.0:2376 --tlsverify --tlscacert=ca.pem --tlscert=cert.pem --tlskey=key.pem`

// startDockerInDocker starts a daemon in a container, as GitLab CI does. It has neither our files nor our loopback.
func (p publisher) startDockerInDocker() (address, certificates string) {
	const name, image = "haruspex-test-dind", "localhost/haruspex/test-dind:1"
	certificates = p.t.TempDir()
	p.list("import", p.debianArchive("dind", nil,
		"--variant=extract", "--include=base-files,coreutils,dash,docker.io,iptables", "trixie"), image)
	p.t.Cleanup(func() { p.list("rmi", image) })
	p.list("network", "create", name)
	p.t.Cleanup(func() { p.list("network", "rm", name) })
	p.list("volume", "create", name)
	p.t.Cleanup(func() { p.list("volume", "rm", name) })
	storage := name + ":/var/lib/docker"
	if p.engine.Name == engine.Podman {
		storage += ":suid,dev" // as Docker's volumes are
	}
	p.list("run", "--detach", "--name", name, "--privileged", "--network", name, "--volume", storage,
		"--volume", certificates+":/certs:ro", "--volume", "/lib/modules:/lib/modules:ro",
		image, "/usr/bin/dash", "-ec", dockerInDocker)
	p.t.Cleanup(func() { p.list("rm", "--force", name) })
	address = nodeAddress(p.machine, name)
	p.certify(certificates, nil, net.ParseIP(address))
	p.Expect(os.WriteFile(filepath.Join(certificates, "ready"), nil, 0o600)).To(Succeed())
	return address, certificates
}
