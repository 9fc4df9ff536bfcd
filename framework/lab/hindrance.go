package lab

import (
	"context"
	"errors"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/kube/podstate"
)

// OnExistingCluster reports whether the cluster is one that Haruspex did not create.
func (l *Lab) OnExistingCluster() bool { return l.session.Existing != nil }

// OwnPods selects the run's pods. With --namespace, the lab's namespace has others too.
func (l *Lab) OwnPods() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: RunLabel + "=" + l.RunID()}
}

// Hindrance says why a controller's pod cannot be created or started on the user's own cluster: a quota, a policy
// or a full node. That is no finding about the controller.
func (l *Lab) Hindrance(ctx context.Context) error {
	if !l.OnExistingCluster() {
		return nil
	}
	listOptions := metav1.ListOptions{FieldSelector: "reason=FailedCreate"}
	events, err := l.Client.CoreV1().Events(l.Namespace).List(ctx, listOptions)
	Check(err, "reading the events")
	made := l.session.Made()
	for _, event := range events.Items {
		if made(event.InvolvedObject.Name) && !event.LastTimestamp.Before(&l.began) {
			return errors.New(podstate.Describe(event))
		}
	}
	pods, err := l.Client.CoreV1().Pods(l.Namespace).List(ctx, l.OwnPods())
	Check(err, "listing the pods")
	for _, p := range pods.Items {
		if err := podstate.Hindrance(ctx, l.Client, &p); err != nil {
			return err
		}
		if p.Status.Phase == corev1.PodPending && podstate.Stuck(&p) != nil {
			return podstate.Stuck(&p)
		}
	}
	return nil
}

// AwaitPods is Await for pods that a controller makes. It gives up on a Hindrance that lasts.
func (l *Lab) AwaitPods(ctx context.Context, what string, done func(ctx context.Context) (bool, error)) {
	ginkgo.GinkgoHelper()
	var patience podstate.Patience
	Await(ctx, what, func(ctx context.Context) (bool, error) {
		if finished, err := done(ctx); finished || err != nil {
			return finished, err
		}
		return false, patience.Check(func() error { return l.Hindrance(ctx) })
	})
}
