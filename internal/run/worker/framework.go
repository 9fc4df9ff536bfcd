package worker

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/test/e2e/framework"
	psa "k8s.io/pod-security-admission/api"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	maxNamespaceBase = 50
	maxEvents        = 5
)

// newFramework gives a spec a client and a namespace, by way of Kubernetes' e2e framework.
func newFramework(id string, s *session.Session) *framework.Framework {
	var f *framework.Framework
	var namespaces []string
	ginkgo.BeforeEach(func() {
		// With no kubeconfig, the framework would fall back to the credentials of a pod that it runs in.
		if s.Kubeconfig == "" {
			lab.Abandon("no cluster was named")
		}
		settings := &framework.TestContext
		settings.KubeConfig, settings.CloudConfig.Provider = s.Kubeconfig, framework.NullProvider{}
		settings.VerifyServiceAccount, settings.DeleteNamespace, settings.DeleteNamespaceOnFailure = true, true, true
		settings.CreateTestingNS = func(
			ctx context.Context, base string, client kubernetes.Interface, labels map[string]string,
		) (*corev1.Namespace, error) {
			if s.Foreign != nil {
				return foreign.MakeNamespace(ctx, client, *s, s.NamespaceName(base), labels)
			}
			labels[session.RunLabel] = s.RunID
			made, err := framework.CreateTestingNS(ctx, base, client, labels)
			if err == nil {
				namespaces = append(namespaces, made.Name)
			}
			return made, err
		}
		f.SkipNamespaceCreation = s.Foreign != nil
	})
	base := session.NamespacePrefix + strings.ReplaceAll(id, "/", "-")
	base = strings.TrimSuffix(base[:min(len(base), maxNamespaceBase)], "-")
	f = framework.NewFramework(base, framework.Options{ClientQPS: -1}, nil)
	f.NamespacePodSecurityLevel = psa.LevelPrivileged // control arms are unprotected on purpose
	ginkgo.BeforeEach(func(ctx context.Context) {
		if s.Foreign != nil {
			useGuardedClients(ctx, f, *s)
		}
		if s.Disposable { // this runs after the claim's own clean-up, and before the framework's
			lab.Undo(func(ctx context.Context) {
				framework.TestContext.DeleteNamespace = slices.ContainsFunc(namespaces, func(name string) bool {
					return !isIdle(ctx, f.ClientSet, name)
				})
			})
		}
	})
	return f
}

// isIdle reports whether nothing will go on running in a namespace. Such a one may stay on a disposable
// cluster: to delete it, the controller asks the API server for every kind of object, and again while pods are left.
func isIdle(ctx context.Context, client kubernetes.Interface, namespace string) bool {
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	return err == nil && !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp == nil })
}

// deadEnd is the framework's kubeconfig on a foreign cluster, so that a helper which makes a client
// of its own cannot get round the guard.
const deadEnd = `{apiVersion: v1, kind: Config, current-context: none,
  contexts: [{name: none, context: {cluster: none}}],
  clusters: [{name: none, cluster: {server: "https://127.0.0.1:0"}}]}`

func useGuardedClients(ctx context.Context, f *framework.Framework, s session.Session) {
	config, err := s.Config()
	lab.Check(err, "reading the kubeconfig")
	f.SetClientConfig(config)
	f.ClientSet, f.DynamicClient = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	if shared := s.SharedNamespace(); shared != "" {
		f.Namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: shared}}
		return
	}
	f.Namespace, err = f.CreateNamespace(ctx, f.BaseName, nil)
	lab.Check(err, "creating a namespace")
}

// chooseNode returns the node that the runner has chosen, or else the first that is eligible.
func chooseNode(ctx context.Context, f *framework.Framework, s session.Session) *corev1.Node {
	if s.Foreign != nil && s.Foreign.HidesNodes {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.Node}}
	}
	if s.Node != "" {
		node, err := f.ClientSet.CoreV1().Nodes().Get(ctx, s.Node, metav1.GetOptions{})
		lab.Check(err, "reading the node")
		return node
	}
	nodes, err := f.ClientSet.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	eligible, err := s.Placement.Eligible(nodes.Items)
	lab.Check(err, "choosing a node")
	return &eligible[0]
}

// warnings returns the first few warnings about the claim's pods, and then about the agents.
func warnings(ctx context.Context, f *framework.Framework, s session.Session) []string {
	if f.Namespace == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(eventsWithin))
	defer cancel()
	var lines []string
	made, began := s.Made(), ginkgo.CurrentSpecReport().StartTime.Truncate(time.Second)
	for _, namespace := range slices.Compact([]string{f.Namespace.Name, s.AgentNamespace()}) {
		events, err := f.ClientSet.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
		if err != nil {
			return append(lines, "the events could not be read: "+err.Error())
		}
		told := map[string]bool{} // the kubelet repeats itself at every try
		for _, event := range events.Items {
			about := event.InvolvedObject.Name + " " + event.Reason
			if !told[about] && made(event.InvolvedObject.Name) &&
				(s.Foreign == nil || !event.CreationTimestamp.Time.Before(began)) {
				lines, told[about] = append(lines, event.InvolvedObject.Name+" "+podstate.Describe(event)), true
			}
		}
	}
	return lines[:min(len(lines), maxEvents)]
}
