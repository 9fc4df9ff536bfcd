package need

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

func node(kernel, handler string, supported bool) Cluster {
	return Cluster{Node: &corev1.Node{Status: corev1.NodeStatus{
		NodeInfo: corev1.NodeSystemInfo{KernelVersion: kernel, ContainerRuntimeVersion: "containerd://1.7.2"},
		RuntimeHandlers: []corev1.NodeRuntimeHandler{{
			Name:     handler,
			Features: &corev1.NodeRuntimeHandlerFeatures{UserNamespaces: &supported},
		}},
	}}}
}

func TestUserNamespaces(t *testing.T) {
	g := NewWithT(t)
	check := func(cluster Cluster) (*Missing, error) { return UserNamespaces.Check(t.Context(), cluster) }
	notChecked := func(finding string) types.GomegaMatcher {
		return And(HaveField("Finding", ContainSubstring(finding)), HaveField("NotApplicable", false))
	}
	g.Expect(check(node("6.12.48+deb13-amd64", "", true))).To(BeNil())
	g.Expect(check(node("6.1.0-37-amd64", "", true))).To(notChecked("Linux 6.1.0-37-amd64"))
	g.Expect(check(node("6.8.0", "", false))).To(notChecked("containerd://1.7.2"))
	g.Expect(check(node("6.8.0", "other", true))).To(notChecked("default runtime"))
	g.Expect(check(node("", "", true))).Error().To(HaveOccurred())
}

func TestSinceBlamesOnlyAnOlderVersion(t *testing.T) {
	g := NewWithT(t)
	check := func(version string, missing *Missing) (*Missing, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"gitVersion": %q}`, version)
		}))
		defer server.Close()
		own := Need{Check: func(context.Context, Cluster) (*Missing, error) { return missing, nil }}
		return own.Since("1.36", "Gate").Check(t.Context(), Cluster{
			Client: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}),
		})
	}
	absent := &Missing{Finding: "no such device"}
	g.Expect(check("v1.35.4-eks-1", absent)).To(And(
		HaveField("Finding", "Kubernetes 1.35.4 has Gate off by default"),
		HaveField("NotApplicable", true),
	))
	g.Expect(check("v1.35.4", nil)).To(BeNil(), "the gate was turned on")
	g.Expect(check("v1.36.0", absent)).To(Equal(absent))
}

func TestARootlessNodeHasTooFewIDs(t *testing.T) {
	g := NewWithT(t)
	g.Expect(tooFewIDs("n", []probe.IDRange{{Length: 1<<32 - 1}})).To(BeNil())
	g.Expect(tooFewIDs("n", []probe.IDRange{{Outside: 1000, Length: 1}, {Inside: 1, Outside: 100000, Length: 65536}})).To(
		HaveField("Finding", ContainSubstring("only 65537 user ids: the node is rootless")))
}

func TestTheOutsideServerMustHaveEachFamilyThatPodsHave(t *testing.T) {
	g := NewWithT(t)
	dual := []netip.Addr{netip.MustParseAddr("10.244.0.5"), netip.MustParseAddr("fd00::5")}
	g.Expect(untriedFamily(dual[:1], "192.0.2.7:8081")).To(BeNil())
	g.Expect(untriedFamily(dual, "[2001:db8::7]:8081,192.0.2.7:8081")).To(BeNil())
	g.Expect(untriedFamily(dual, "192.0.2.7:8081")).To(HaveField("Finding", ContainSubstring("an IPv6 address")))
	g.Expect(untriedFamily(dual, "[2001:db8::7]:8081")).To(HaveField("Finding", ContainSubstring("an IPv4 address")))
}

// answering is a probe with an answer, as JSON, for each request.
type answering map[string]string

func (a answering) Exchange(_ context.Context, op string, _, reply any) {
	if err := json.Unmarshal([]byte(a[op]), reply); err != nil {
		panic(err)
	}
}

func TestANodeThatAllowsNoUserNamespaceIsNamedWithItsFix(t *testing.T) {
	cluster := node("6.12.46", "", true)
	cluster.Existing = true
	cluster.Start = func(context.Context, ...pod.Option) probe.Target { return answering{"user-namespaces-off": "true"} }
	NewWithT(t).Expect(UserNamespaces.Check(t.Context(), cluster)).To(And(
		HaveField("Finding", HaveSuffix("user.max_user_namespaces=0")),
		HaveField("Supply", ContainSubstring("[settings.kernel.sysctl]")),
		HaveField("NotApplicable", false),
	))
}
