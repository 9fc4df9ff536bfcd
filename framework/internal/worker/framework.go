package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/test/e2e/framework"
	psa "k8s.io/pod-security-admission/api"

	"github.com/haruspex/haruspex/framework/internal/session"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	maxNamespaceBase = 50
	maxEvents        = 5
)

// newFramework gives a spec a client and a namespace, by way of Kubernetes' e2e framework.
func newFramework(id string, s *session.Session) *framework.Framework {
	ginkgo.BeforeEach(func() {
		// With no kubeconfig, the framework would fall back to the credentials of a pod that it runs in.
		if s.Kubeconfig == "" {
			lab.Abandon("no cluster was named")
		}
		settings := &framework.TestContext
		settings.KubeConfig, settings.CloudConfig.Provider = s.Kubeconfig, framework.NullProvider{}
		settings.VerifyServiceAccount, settings.DeleteNamespace, settings.DeleteNamespaceOnFailure = true, true, true
		settings.CreateTestingNS = func(ctx context.Context, base string, client kubernetes.Interface, labels map[string]string) (*corev1.Namespace, error) {
			labels[session.RunLabel] = s.RunID
			return framework.CreateTestingNS(ctx, base, client, labels)
		}
	})
	base := session.NamespacePrefix + strings.ReplaceAll(id, "/", "-")
	base = strings.TrimSuffix(base[:min(len(base), maxNamespaceBase)], "-")
	f := framework.NewFramework(base, framework.Options{ClientQPS: -1}, nil)
	f.NamespacePodSecurityLevel = psa.LevelPrivileged // control arms are unprotected on purpose
	return f
}

// chooseNode returns the first node that is ready for ordinary pods.
func chooseNode(ctx context.Context, f *framework.Framework) *corev1.Node {
	nodes, err := f.ClientSet.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	for _, node := range nodes.Items {
		// Nodes that are not ready, cordoned or for the control plane all have such a taint.
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }) {
			return &node
		}
	}
	lab.Abandon("each of the %d nodes is tainted, cordoned or not ready", len(nodes.Items))
	return nil
}

// warnings returns the first few warnings about the claim's pods, and then about the agents.
func warnings(ctx context.Context, f *framework.Framework, s session.Session) []string {
	if f.Namespace == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(eventsWithin))
	defer cancel()
	var lines []string
	for _, namespace := range []string{f.Namespace.Name, s.AgentNamespace()} {
		events, err := f.ClientSet.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
		if err != nil {
			return append(lines, "the events could not be read: "+err.Error())
		}
		told := map[string]bool{} // the kubelet repeats itself at every try
		for _, event := range events.Items {
			if about := event.InvolvedObject.Name + " " + event.Reason; !told[about] {
				lines, told[about] = append(lines, about+": "+event.Message), true
			}
		}
	}
	return lines[:min(len(lines), maxEvents)]
}
