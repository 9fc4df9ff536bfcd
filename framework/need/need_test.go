package need

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
)

func node(kernel, handler string, supported bool) Cluster {
	return Cluster{Node: &corev1.Node{Status: corev1.NodeStatus{
		NodeInfo:        corev1.NodeSystemInfo{KernelVersion: kernel, ContainerRuntimeVersion: "containerd://1.7.2"},
		RuntimeHandlers: []corev1.NodeRuntimeHandler{{Name: handler, Features: &corev1.NodeRuntimeHandlerFeatures{UserNamespaces: &supported}}},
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
