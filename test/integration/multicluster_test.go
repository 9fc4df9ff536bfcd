//go:build integration

package integration

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/reports"
)

const (
	multicluster = "--focus=^multicluster/"
	oneImport    = "--focus=^multicluster/service-is-imported$"
)

var oneCiliumNode = []string{"--network", "cilium", "--kind-config", "../../kind-configs/single-node.yaml"}

func newMachineWithProgram(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	m.Expect(m.program).To(BeARegularFile(), "run `make e2e-multicluster`")
	return m
}

func TestMulticlusterKilledWhileThePeerIsCreated(t *testing.T) {
	m := newMachineWithProgram(t)
	p := m.start(append([]string{"run", multicluster}, oneCiliumNode...)...)
	peerNodes := func() (nodes []string) {
		for _, name := range cluster.Names() {
			nodes = append(nodes, m.list("ps", "--quiet", "--filter", "name=^"+name+"-peer-control-plane$")...)
		}
		return nodes
	}
	m.Eventually(peerNodes).WithTimeout(45 * time.Minute).WithPolling(2 * time.Second).ShouldNot(BeEmpty()) // it may build
	m.kill(p, true)
	names := cluster.Names()
	m.Expect(m.cleanup()).To(MatchRegexp(`removed +the cluster haruspex-\w+\n.*removed +the cluster haruspex-\w+-peer`))
	m.Expect(cluster.Names()).To(BeEmpty())
	m.Expect(m.list("ps", "--all", "--quiet", "--filter", "name="+names[0])).To(BeEmpty())
}

func TestMulticlusterOnAKeptCluster(t *testing.T) {
	outer := newMachineWithProgram(t)
	name := outer.keepCluster(oneCiliumNode...)
	for _, test := range []struct {
		name string
		run  func(clusterSet)
	}{
		{"a peer comes with the first claim that needs one, and stays", testPeerStays},
		{"the peer sends nothing beyond the two clusters", testPeerIsClosedIn},
		{"as a user's two clusters, with the least role", testUsersClusterSet},
		{"one cluster under two names is refused", testPeerIsSelf},
		{"a killed run leaves nothing on a user's peer", testKilledOnUsersClusterSet},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(clusterSet{outer.in(t), name, name + "-peer"}) })
	}
}

// clusterSet is a kept cluster and its peer.
type clusterSet struct {
	*machine
	home, peer string
}

func (c clusterSet) kubectl(on, input string, args ...string) string {
	c.t.Helper()
	call := c.engine.Command(append([]string{"exec", "--interactive", on + "-control-plane", "kubectl"}, args...)...)
	call.Stdin = strings.NewReader(input)
	printed, err := call.Run(context.Background())
	c.Expect(err).To(Succeed())
	return printed
}

func (c clusterSet) labelled(on string) string {
	return c.kubectl(on, "", "get", "namespaces,pods,services,serviceexports", "--all-namespaces", "--output=name",
		"--selector", session.RunLabel)
}

// user returns the kubeconfig of a new account, which has exactly the role that `haruspex rbac` prints.
func (c clusterSet) user(on string, flags ...string) string {
	account := "user-" + session.NewID()
	c.kubectl(on, "", "create", "serviceaccount", account)
	rbac := append([]string{"rbac", multicluster, "--name", account, "--service-account", "default:" + account}, flags...)
	c.kubectl(on, c.output(rbac...), "apply", "--filename=-")
	kept, err := cluster.Find(on)
	c.Expect(err).To(Succeed())
	config, err := clientcmd.LoadFromFile(kept.Kubeconfig())
	c.Expect(err).To(Succeed())
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: c.kubectl(on, "", "create", "token", account)}
	}
	text, err := clientcmd.Write(*config)
	c.Expect(err).To(Succeed())
	return c.file(string(text))
}

// sharedNamespace makes a namespace in both clusters, and returns the flags that keep a run to it.
func (c clusterSet) sharedNamespace() []string {
	name := "team-" + session.NewID()
	for _, on := range []string{c.home, c.peer} {
		c.kubectl(on, "", "create", "namespace", name)
		c.kubectl(on, "", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
		c.kubectl(on, "", "wait", "--namespace", name, "--for=create", "serviceaccount/default")
	}
	return []string{"--namespace", name}
}

func (c clusterSet) asUser(flags ...string) []string {
	return slices.Concat([]string{
		"run", "--kubeconfig", c.user(c.home, flags...), "--peer-kubeconfig", c.user(c.peer, flags...),
	}, flags)
}

func testPeerStays(c clusterSet) {
	c.report(c.start("run", "--cluster", c.home, "--focus", "^pods/native-sidecar$"), 0)
	c.Expect(cluster.Names()).To(ConsistOf(c.home))

	report := c.report(c.start("run", "--cluster", c.home, multicluster), 0)
	c.Expect(report.Claims).To(HaveEach(And(HaveField("Verdict", reports.Proven), HaveField("Fidelity", reports.Real))))
	c.Expect(report.Target.Peer).To(HaveField("Cluster", c.peer))
	c.Expect(cluster.Names()).To(ConsistOf(c.home, c.peer))
	c.Expect(c.start("cluster", "down", c.peer).status()).To(Equal(2))
	c.Expect(c.start("run", "--cluster", c.peer, multicluster).status()).To(Equal(2))
	for _, on := range []string{c.home, c.peer} {
		c.Eventually(c.labelled).WithArguments(on).WithTimeout(2 * time.Minute).WithPolling(2 * time.Second).Should(BeEmpty())
	}
}

// testPeerIsClosedIn reads the rules and routes, and sends nothing. testClosedNetwork shows that such rules hold.
func testPeerIsClosedIn(c clusterSet) {
	for on, othersPods := range map[string]string{c.home: "10.245", c.peer: "10.244"} {
		node := on + "-control-plane"
		rules := strings.Join(c.list("exec", node, "iptables", "-t", "mangle", "-S", "HARUSPEX-EGRESS"), " ")
		c.Expect(rules).To(And(ContainSubstring(othersPods+".0.0/16 -j RETURN"), HaveSuffix("HARUSPEX-EGRESS -j DROP")))
		c.Expect(strings.Count(rules, "-j RETURN")).To(Equal(4), "replies, the nodes, and each cluster's pods")
		c.Expect(c.list("exec", node, "ip", "route", "show", othersPods+".0.0/16")).To(ContainElement("unreachable"))
		corefile := c.kubectl(on, "", "get", "configmap", "coredns", "--namespace=kube-system", "--output=yaml")
		c.Expect(corefile).To(And(ContainSubstring("multicluster clusterset.local"), Not(ContainSubstring("forward"))))
	}
}

func testUsersClusterSet(c clusterSet) {
	p := c.start(append(c.asUser(), multicluster, "--redact")...)
	report := c.report(p, 0)
	c.Expect(report.Claims).To(HaveEach(HaveField("Verdict", reports.Proven)))
	c.Expect(report.Target.Peer).To(HaveField("Identity", HavePrefix("system:serviceaccount:default:user-")))
	c.Expect(c.read(p.out + "/" + reports.ReportFile)).NotTo(ContainSubstring(c.peer + "-control-plane"))
	c.Expect(c.labelled(c.home) + c.labelled(c.peer)).To(BeEmpty())

	c.report(c.start(append(c.asUser(c.sharedNamespace()...), multicluster)...), 0)
	c.Expect(c.labelled(c.home) + c.labelled(c.peer)).To(BeEmpty())
}

// In one namespace, the user cannot read the id of either cluster.
func testPeerIsSelf(c clusterSet) {
	for _, flags := range [][]string{nil, c.sharedNamespace()} {
		both := []string{"run", "--kubeconfig", c.user(c.home, flags...), "--peer-kubeconfig", c.user(c.home, flags...)}
		p := c.start(slices.Concat(both, flags, []string{oneImport})...)
		c.Expect(p.status()).To(Equal(2))
		c.Expect(p.printed()).To(ContainSubstring("the peer is the cluster under test itself"))
		c.Expect(c.labelled(c.home)).To(BeEmpty())
	}
}

func testKilledOnUsersClusterSet(c clusterSet) {
	for _, flags := range [][]string{nil, c.sharedNamespace()} {
		p := c.start(append(c.asUser(flags...), "--focus=^multicluster/fails-over$")...)
		c.Eventually(c.labelled).WithArguments(c.peer).WithTimeout(5 * time.Minute).WithPolling(2 * time.Second).
			Should(ContainSubstring("serviceexport"))
		c.kill(p, true)
		c.Expect(c.cleanup()).To(MatchRegexp(`removed +\S+ on the peer cluster`), fmt.Sprint(flags))
		c.Expect(c.labelled(c.home) + c.labelled(c.peer)).To(BeEmpty())
	}
}
