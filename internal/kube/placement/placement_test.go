package placement

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestObstacles(t *testing.T) {
	g := NewWithT(t)
	p, err := Parse("pool in (a, b), !spot", []string{"gpu=yes:NoSchedule"})
	g.Expect(err).To(Succeed())
	taint := func(key, value string, effect corev1.TaintEffect) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Value: value, Effect: effect}} }
	}
	for _, c := range []struct {
		obstacle string
		change   func(*corev1.Node)
	}{
		{"", func(n *corev1.Node) { n.Labels[corev1.LabelArchStable] = "arm64" }},
		{"", taint("gpu", "yes", corev1.TaintEffectNoSchedule)},
		{"", taint("busy", "", corev1.TaintEffectPreferNoSchedule)},
		{"tainted gpu=no:NoSchedule", taint("gpu", "no", corev1.TaintEffectNoSchedule)},
		{"tainted gpu=yes:NoExecute", taint("gpu", "yes", corev1.TaintEffectNoExecute)},
		{"on windows/amd64", func(n *corev1.Node) { n.Labels[corev1.LabelOSStable] = "windows" }},
		{"cordoned", func(n *corev1.Node) { n.Spec.Unschedulable = true }},
		{"not ready", func(n *corev1.Node) { n.Status.Conditions = nil }},
		{"outside --node-selector", func(n *corev1.Node) { n.Labels["spot"] = "" }},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{
			Type:   corev1.NodeReady,
			Status: corev1.ConditionTrue,
		}}}}
		node.Labels = map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", "pool": "a"}
		c.change(node)
		g.Expect(p.Obstacle(node)).To(Equal(c.obstacle))
	}
	for _, toleration := range []string{"", ":NoSchedule", "a:Never", "node.kubernetes.io/unschedulable"} {
		g.Expect(Parse("", []string{toleration})).Error().To(MatchError(ContainSubstring("--toleration")))
	}
}
