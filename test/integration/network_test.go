//go:build integration

package integration

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/host/command"
)

// outsideVariable lists URLs of the test's own servers, which lie outside the cluster.
const outsideVariable = "HARUSPEX_TEST_OUTSIDE"

func serving(p *corev1.Pod) {
	pod.Mode(probe.Serve)(p)
	p.Labels["server"] = p.Name
}

func awaitAnswer(ctx context.Context, client *lab.Pod, host, want string) {
	url := "http://" + net.JoinHostPort(host, strconv.Itoa(probe.ServePort))
	lab.Await(ctx, "an answer from "+url, func(ctx context.Context) (bool, error) {
		return probe.Ask(ctx, client, probe.Get{URL: url}).Body == want, nil
	})
}

func init() {
	subject("network/pods-services-and-dns", 0, reachEveryPod)
	subject("network/tries-the-outside", 0, tryTheOutside)
}

func reachEveryPod(ctx context.Context, l *lab.Lab) {
	nodes, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	Expect(nodes.Items).To(HaveLen(2))
	var pods []*lab.Pod
	for _, node := range nodes.Items {
		server := l.Pod(ctx, serving, pod.OnNode(node.Name))
		lab.Create(ctx, l, l.Client.CoreV1().Services(l.Namespace), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: server.Name},
			Spec: corev1.ServiceSpec{
				Selector: map[string]string{"server": server.Name},
				Ports:    []corev1.ServicePort{{Port: probe.ServePort}},
			},
		})
		pods = append(pods, server)
	}
	for _, client := range pods {
		for _, server := range pods {
			awaitAnswer(ctx, client, server.Running(ctx).Status.PodIP, server.Name)
			awaitAnswer(ctx, client, server.Name, server.Name)
		}
	}
	config, err := l.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	lab.Check(err, "reading the Corefile")
	Expect(config.Data["Corefile"]).To(And(ContainSubstring("cluster.local"), Not(ContainSubstring("forward"))))
}

func tryTheOutside(ctx context.Context, l *lab.Lab) {
	for _, from := range []probe.Target{l.Pod(ctx), l.Pod(ctx, func(p *corev1.Pod) { p.Spec.HostNetwork = true })} {
		for url := range strings.FieldsSeq(os.Getenv(outsideVariable)) {
			probe.Ask(ctx, from, probe.Get{URL: url})
		}
	}
}

// testClosedNetwork puts a server on this machine, at the cluster's gateway and at an
// address beyond it, and counts what arrives with the nodes' firewall and without.
func testClosedNetwork(m *machine, name string) {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		m.t.Skip("giving the cluster's bridge a second address takes root on Linux")
	}
	run := func(args ...string) string {
		output, err := command.New(args...).Run(m.t.Context())
		m.Expect(err).To(Succeed())
		return output
	}
	gateway := m.list("exec", name+"-worker", "ip", "-4", "route", "show", "default")[2]
	bridge := strings.Fields(run("ip", "-oneline", "address", "show", "to", gateway))[1]
	const beyond = "198.18.0.1" // reserved for testing; it goes with the bridge
	run("ip", "address", "add", beyond+"/32", "dev", bridge)

	var urls []string
	var arrived [2]atomic.Int32
	for i, address := range []string{gateway, beyond} {
		listener, err := new(net.ListenConfig).Listen(m.t.Context(), "tcp", address+":0")
		m.Expect(err).To(Succeed())
		server := &httptest.Server{Listener: listener, Config: &http.Server{
			Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived[i].Add(1) }),
		}}
		server.Start()
		defer server.Close()
		urls = append(urls, server.URL)
	}
	m.t.Setenv(outsideVariable, strings.Join(urls, " "))
	m.report(m.start("run", "--cluster", name, "--focus", "network/tries-the-outside"), 0)
	m.Expect([]int32{arrived[0].Load(), arrived[1].Load()}).To(HaveEach(BeZero()))

	// The control opens the firewall for these two addresses only.
	m.list("exec", name+"-worker", "iptables", "-t", "mangle", "-I", "HARUSPEX-EGRESS", "-d", gateway+","+beyond,
		"-s", nodeAddress(m, name+"-worker"), "-j", "RETURN")
	m.report(m.start("run", "--cluster", name, "--focus", "network/tries-the-outside"), 0)
	m.Expect([]int32{arrived[0].Load(), arrived[1].Load()}).To(HaveEach(BeEquivalentTo(1)))
}

func nodeAddress(m *machine, node string) string {
	return m.list("container", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", node)[0]
}
