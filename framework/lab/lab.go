// Package lab is what a claim's Observe works with: a namespace of its own, pods that run the probe, and a node.
//
// Nothing here returns an error. Whatever keeps a helper from doing its job ends
// the observation, and the claim is inconclusive. Everything made is removed
// when the claim ends, in reverse order.
package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/test/e2e/framework"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/timescale"
)

// RunLabel is on everything that a run creates. Its value is the run's id.
const RunLabel = session.RunLabel

// All of the lab's deadlines.
const (
	pollEvery     = 100 * time.Millisecond
	waitWithin    = 90 * time.Second
	execWithin    = 30 * time.Second
	undoWithin    = 30 * time.Second
	processWithin = 10 * time.Second
	eventWithin   = 3 * time.Second
)

// Lab belongs to one claim.
type Lab struct {
	// Client has no rate limit on a cluster that Haruspex created.
	Client    kubernetes.Interface
	Namespace string
	// Node is where the lab's pods run.
	Node *Node
	// Peer is set for a claim with need.PeerCluster. It is a lab on that cluster, in a namespace of the same name.
	Peer *Lab
	// Framework is for the helpers of Kubernetes' own e2e framework. Their failures are inconclusive too.
	Framework *framework.Framework

	session session.Session
	began   metav1.Time
	kinds   kinds
	// podOwners are for the pods in Namespace.
	podOwners []metav1.OwnerReference
	// probed has the name of every node on which a pod of the lab was seen.
	probed sync.Map
}

// New is called by the worker that runs a claim. A claim is given its lab.
func New(f *framework.Framework, s session.Session, node *corev1.Node) *Lab {
	l := &Lab{
		Client:    f.ClientSet,
		Namespace: f.Namespace.Name,
		Framework: f,
		session:   s,
		began:     metav1.Now().Rfc3339Copy(),
	}
	l.Node = &Node{Name: node.Name, lab: l}
	s.Trail.Begin(node.Name, l.Namespace)
	return l
}

// RunID is the value of RunLabel.
func (l *Lab) RunID() string { return l.session.RunID }

// Seed is the run's seed, for a claim's random choices.
func (l *Lab) Seed() int64 { return l.session.Seed }

// SecondProbeImage names an image that a pod can be updated to.
func (l *Lab) SecondProbeImage() string { return l.session.Supplies.SecondProbeImage }

// Running gives a pod the image that a need has loaded, such as need.Prometheus's. Set its arguments with pod.Doing.
func (l *Lab) Running(image need.Need) pod.Option {
	name := l.session.Supplies.Images[image.AddOn]
	if name == "" {
		Abandon("there is no image for %s; is it among the claim's needs?", image.Name)
	}
	return func(p *corev1.Pod) { p.Spec.Containers[0].Image = name }
}

// NodesProbed returns the nodes that the lab's pods have run on or, if it had none, its own.
func (l *Lab) NodesProbed() (names []string) {
	for name := range l.probed.Range {
		names = append(names, name.(string))
	}
	if len(names) == 0 {
		return []string{l.Node.Name}
	}
	return names
}

// Adjusted reports whether the cluster has the adjustment of that name.
func (l *Lab) Adjusted(name string) bool {
	return slices.Contains(l.session.Supplies.Adjustments, name)
}

// OutsideServers are the addresses of the canary of need.OutsideServer, one for each address family.
// It answers on the next port too.
func (l *Lab) OutsideServers() []netip.AddrPort {
	addresses, err := canary.ParseAddresses(cmp.Or(need.NamedCanary(), l.session.Supplies.OutsideServer))
	Check(err, "finding the server outside the cluster")
	return addresses
}

// OutsideServer is the first of OutsideServers. On a cluster that Haruspex created, pods have only IPv4.
func (l *Lab) OutsideServer() netip.AddrPort { return l.OutsideServers()[0] }

// AwaitQuiet waits until the pods of the run's earlier claims have gone. Call it before taking times.
func (l *Lab) AwaitQuiet(ctx context.Context) {
	Await(ctx, "earlier claims' pods to go", func(ctx context.Context) (bool, error) {
		pods, err := l.Client.CoreV1().Pods(l.session.SharedNamespace()).List(ctx, l.OwnPods())
		terminating := func(p corev1.Pod) bool { return p.DeletionTimestamp != nil }
		return err == nil && !slices.ContainsFunc(pods.Items, terminating), err
	})
}

// Unique returns a name that no other claim or run uses.
func Unique(prefix string) string { return prefix + "-" + session.NewID() }

// Abandon ends the observation, and the claim is inconclusive.
func Abandon(format string, args ...any) {
	ginkgo.GinkgoHelper()
	ginkgo.Fail(fmt.Sprintf(format, args...))
}

// Check abandons the observation if err is not nil. doing reads like "creating the pod".
func Check(err error, doing string) {
	ginkgo.GinkgoHelper()
	if err != nil {
		Abandon("%s: %s", doing, disclose.WithoutValues(err))
	}
}

// Undo has undo called when the claim ends, however it ends. Call it before making the change.
func Undo(undo func(ctx context.Context)) {
	ginkgo.DeferCleanup(undo, ginkgo.NodeTimeout(timescale.Stretch(undoWithin)))
}

// Resource is a typed client, such as l.Client.CoreV1().Secrets(l.Namespace).
type Resource[T metav1.Object] interface {
	Create(ctx context.Context, object T, options metav1.CreateOptions) (T, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

// Create makes a named object with the run's label, and deletes it when the claim ends.
// Name a cluster-wide object with Unique.
func Create[T metav1.Object](ctx context.Context, l *Lab, resource Resource[T], object T) T {
	ginkgo.GinkgoHelper()
	l.Label(object)
	name, refused := object.GetName(), false
	Undo(func(ctx context.Context) {
		if refused {
			return
		}
		options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		if err := resource.Delete(ctx, name, options); !apierrors.IsNotFound(err) {
			Check(err, "deleting "+name)
		}
	})
	created, err := resource.Create(ctx, object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	refused = l.mayBeAnothers(err)
	Check(err, "creating "+name)
	return created
}

// mayBeAnothers reports whether, after a creation failed, an object of that name could be somebody else's.
// In the user's namespace any failure leaves that open, and the run's sweep goes by the label.
func (l *Lab) mayBeAnothers(creation error) bool {
	return apierrors.IsAlreadyExists(creation) || creation != nil && l.OnExistingCluster()
}

// Label adds the run's label to an object.
func (l *Lab) Label(object metav1.Object) {
	labels := map[string]string{RunLabel: l.session.RunID}
	maps.Copy(labels, object.GetLabels())
	object.SetLabels(labels)
}
