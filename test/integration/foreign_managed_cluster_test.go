//go:build integration

package integration

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haruspex/haruspex/internal/cluster"
)

const (
	outsideV4, outsideV6 = "192.0.2.2:8081", "[2001:db8::2]:8081"
	outsideBoth          = outsideV4 + "," + outsideV6
	// lag is how much later than the others one API server hears from etcd.
	lag = 1500 * time.Millisecond
)

var (
	managedNodes = []string{controlPlane, worker1}
	serverPorts  = []string{"6443", "6444", "6445"}
)

// managed is a cluster that is unlike ours in every way at once. testdata/managed has the details.
type managed struct {
	*estate
	// balancer sends each request to the next of three API servers.
	balancer string
}

func newManaged(m *machine) managed {
	m.t.Cleanup(func() { m.Expect(m.start("cluster", "down", estateName).status()).To(BeZero()) })
	m.Expect(m.start("cluster", "up", estateName, "--kind-config", "testdata/managed/kind.yaml").status()).To(BeZero())
	// This run installs the add-ons, and loads the probe.
	m.report(m.start("run", "--cluster", estateName, "--focus", "^sandbox/ingress-blocked$"), 0)
	kept, err := cluster.Find(estateName)
	m.Expect(err).To(Succeed())
	c := managed{estate: &estate{machine: m}}
	c.admin, err = clientcmd.LoadFromFile(kept.Kubeconfig())
	m.Expect(err).To(Succeed())

	probe := strings.Fields(c.output("images", "list", "--focus", "^pods/resize"))[0]
	c.kubectl("create", "namespace", "users")
	c.kubectl("--namespace=users", "create", "deployment", "crashing", "--image="+probe, "--", "/probe", "no-such-mode")
	c.kubectl("taint", "node", controlPlane, "node-role.kubernetes.io/control-plane-")
	c.apply(c.read("testdata/managed/admission.yaml"))
	c.apply(strings.ReplaceAll(c.read("testdata/injector.yaml"), `"IMAGE"`, `"`+probe+`"`))
	var delay atomic.Int64 // a server would take minutes to start with it
	c.script(controlPlane, "api-servers.sh", c.startSlowEtcd(&delay))
	for i, node := range managedNodes {
		_, err := c.engine.Run(c.t.Context(), "cp", c.program, node+":/usr/local/bin/haruspex")
		c.Expect(err).To(Succeed())
		c.script(node, "dual-stack.sh", fmt.Sprint(1+i), fmt.Sprint(2-i), outsideBoth)
	}
	c.Eventually(func() []string { return c.onEachServer("", "get", "--raw=/readyz") }, 4*time.Minute, time.Second).
		Should(HaveEach("ok"))
	delay.Store(int64(lag))
	c.kubectl("--namespace=kube-system", "delete", "pods", "--selector=tier=control-plane", "--force")
	c.balancer = c.startBalancer()
	return c
}

func (c managed) script(node, name string, args ...string) {
	c.onNode(node, "", append([]string{"sh", "-ec", c.read("testdata/managed/" + name), name}, args...)...)
}

// onEachServer returns what kubectl prints with each API server, errors included.
func (c managed) onEachServer(input string, args ...string) (printed []string) {
	for _, port := range serverPorts {
		printed = append(printed, c.onNode(controlPlane, input, append([]string{
			"sh", "-c", `kubectl --kubeconfig=/etc/kubernetes/admin.conf --server="$0" "$@" 2>&1 || true`,
			"https://" + net.JoinHostPort(controlPlane, port),
		}, args...)...))
	}
	return printed
}

// controlPlaneAddress is in the cluster's own network.
func (c managed) controlPlaneAddress(port string) string {
	const path = `--output=jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`
	return net.JoinHostPort(c.kubectl("get", "node", controlPlane, path), port)
}

// startSlowEtcd relays connections to etcd, on this machine's address in the cluster's network.
func (c managed) startSlowEtcd(delay *atomic.Int64) string {
	gateway := strings.Fields(c.onNode(controlPlane, "", "ip", "-4", "route", "show", "default"))[2]
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", gateway+":0")
	c.Expect(err).To(Succeed())
	c.t.Cleanup(func() { _ = listener.Close() })
	etcd := c.controlPlaneAddress("2379")
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(c.t.Context(), "tcp", etcd)
			if err != nil {
				near.Close()
				continue
			}
			go copyLate(far, near, new(atomic.Int64))
			go copyLate(near, far, delay)
		}
	}()
	return listener.Addr().String()
}

func copyLate(to, from net.Conn, delay *atomic.Int64) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	go func() {
		defer to.Close()
		for c := range chunks {
			<-time.After(time.Until(c.due))
			_, _ = to.Write(c.data) // the other direction ends too
		}
	}()
	defer close(chunks)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		chunks <- chunk{slices.Clone(buffer[:n]), time.Now().Add(time.Duration(delay.Load()))}
	}
}

func (c managed) startBalancer() string {
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAData:     c.admin.Clusters["kind-"+estateName].CertificateAuthorityData,
		NextProtos: []string{"http/1.1"},
	}})
	c.Expect(err).To(Succeed())
	var servers []*url.URL
	for _, port := range serverPorts {
		servers = append(servers, &url.URL{Scheme: "https", Host: c.controlPlaneAddress(port)})
	}
	var requests atomic.Int64
	quiet := log.New(io.Discard, "", 0)
	balancer := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(servers[int(requests.Add(1))%len(servers)]) },
		Transport: transport,
		ErrorLog:  quiet,
	})
	balancer.Config.ErrorLog = quiet
	balancer.EnableHTTP2, balancer.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	balancer.StartTLS()
	c.t.Cleanup(balancer.Close)
	return balancer.URL
}

// user has the least role for the flags, and comes through the balancer. A privileged one may use that SCC too.
func (c managed) user(name string, privileged bool, flags ...string) *tenant {
	if privileged {
		c.kubectl("create", "clusterrolebinding", name+"-scc", "--clusterrole=privileged-scc",
			"--serviceaccount=users:"+name)
	}
	u := c.tenant(name, flags)
	c.Eventually(func() []string { return c.onEachServer("", "auth", "can-i", "create", "pods", "--as="+u.name) },
		time.Minute).Should(HaveEach("yes"))
	u.configure(func(server *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		*server = clientcmdapi.Cluster{Server: c.balancer, InsecureSkipTLSVerify: true}
	})
	return u
}
