package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/test/e2e/framework"
	psa "k8s.io/pod-security-admission/api"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/existing"
)

const maxNamespaceBase = 50

// newFramework gives a spec a client and a namespace, by way of Kubernetes' e2e framework.
// The session may be filled in after this call, until the spec starts.
func newFramework(id string, s *session.Session) *framework.Framework {
	var f *framework.Framework
	var namespaces namespaceMaker
	// The framework's own BeforeEach runs between these two.
	ginkgo.BeforeEach(func() {
		// With no kubeconfig, the framework would fall back to the credentials of a pod that it runs in.
		if s.Kind.Kubeconfig == "" {
			lab.Abandon("no cluster was named")
		}
		namespaces = &onKind{session: *s}
		if s.Existing != nil {
			namespaces, f.SkipNamespaceCreation = onExisting{*s}, true
		}
		settings := &framework.TestContext
		settings.KubeConfig, settings.CloudConfig.Provider = s.Kind.Kubeconfig, framework.NullProvider{}
		settings.VerifyServiceAccount, settings.DeleteNamespace, settings.DeleteNamespaceOnFailure = true, true, true
		settings.CreateTestingNS = namespaces.create
	})
	base := session.NamespacePrefix + strings.ReplaceAll(id, "/", "-")
	base = strings.TrimSuffix(base[:min(len(base), maxNamespaceBase)], "-")
	f = framework.NewFramework(base, framework.Options{ClientQPS: -1}, nil)
	f.NamespacePodSecurityLevel = psa.LevelPrivileged // control arms are unprotected on purpose
	ginkgo.BeforeEach(func(ctx context.Context) { namespaces.finishSetUp(ctx, f) })
	return f
}

// namespaceMaker is what the framework does differently on the two kinds of target.
type namespaceMaker interface {
	create(
		ctx context.Context, base string, client kubernetes.Interface, labels map[string]string,
	) (*corev1.Namespace, error)
	finishSetUp(ctx context.Context, f *framework.Framework)
}

type onKind struct {
	session session.Session
	made    []string
}

func (k *onKind) create(
	ctx context.Context, base string, client kubernetes.Interface, labels map[string]string,
) (*corev1.Namespace, error) {
	labels[session.RunLabel] = k.session.RunID
	namespace, err := framework.CreateTestingNS(ctx, base, client, labels)
	if err == nil {
		k.made = append(k.made, namespace.Name)
	}
	return namespace, err
}

func (k *onKind) finishSetUp(_ context.Context, f *framework.Framework) {
	lab.Undo(func(ctx context.Context) { // this runs after the claim's own clean-up, and before the framework's
		isBusy := func(name string) bool { return !isIdle(ctx, f.ClientSet, name) }
		framework.TestContext.DeleteNamespace = slices.ContainsFunc(k.made, isBusy)
	})
}

// isIdle reports whether nothing will go on running in a namespace. Such a one is left to the run's sweep:
// to delete it, the controller asks the API server for every kind of object, and again while pods are left.
func isIdle(ctx context.Context, client kubernetes.Interface, namespace string) bool {
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	return err == nil && !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp == nil })
}

// deadEnd is the framework's kubeconfig on a cluster of the user's, so that a helper which makes a client
// of its own cannot get round the guard.
const deadEnd = `{apiVersion: v1, kind: Config, current-context: none,
  contexts: [{name: none, context: {cluster: none}}],
  clusters: [{name: none, cluster: {server: "https://127.0.0.1:0"}}]}`

type onExisting struct{ session session.Session }

func (e onExisting) create(
	ctx context.Context, base string, client kubernetes.Interface, labels map[string]string,
) (*corev1.Namespace, error) {
	return existing.MakeNamespace(ctx, client, e.session, e.session.NamespaceName(base), labels)
}

// finishSetUp swaps the framework's clients for guarded ones, and only then makes the namespace.
func (e onExisting) finishSetUp(ctx context.Context, f *framework.Framework) {
	config, err := e.session.Config()
	lab.Check(err, "reading the kubeconfig")
	f.SetClientConfig(config)
	f.ClientSet, f.DynamicClient = kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	if shared := e.session.SharedNamespace(); shared != "" {
		f.Namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: shared}}
		return
	}
	f.Namespace, err = f.CreateNamespace(ctx, f.BaseName, nil)
	lab.Check(err, "creating a namespace")
}

// chooseNode returns the node that the runner has chosen, or else the first that is eligible.
func chooseNode(ctx context.Context, f *framework.Framework, s session.Session) *corev1.Node {
	if s.Existing != nil && s.Existing.HidesNodes {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.Nodes.Main}}
	}
	if s.Nodes.Main != "" {
		node, err := f.ClientSet.CoreV1().Nodes().Get(ctx, s.Nodes.Main, metav1.GetOptions{})
		lab.Check(err, "reading the node")
		return node
	}
	nodes, err := f.ClientSet.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	eligible, err := s.Nodes.Placement.Eligible(nodes.Items)
	lab.Check(err, "choosing a node")
	return &eligible[0]
}
