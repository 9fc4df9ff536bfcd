package sabotages

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/haruspex/haruspex/framework/lab"
)

// changeDaemonSet changes a DaemonSet's pods until the sabotage ends, and waits for the new ones.
func changeDaemonSet(ctx context.Context, l *lab.Lab, namespace, name string, change func(*corev1.PodSpec)) {
	original, err := l.Client.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
	lab.Check(err, "reading "+name)
	changed := original.Spec.Template.Spec.DeepCopy()
	change(changed)
	lab.Undo(func(ctx context.Context) { rollOut(ctx, l, namespace, name, original.Spec.Template.Spec) })
	rollOut(ctx, l, namespace, name, *changed)
}

func rollOut(ctx context.Context, l *lab.Lab, namespace, name string, spec corev1.PodSpec) {
	sets := l.Client.AppsV1().DaemonSets(namespace)
	lab.Check(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := sets.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		current.Spec.Template.Spec = spec
		_, err = sets.Update(ctx, current, metav1.UpdateOptions{})
		return err
	}), "changing "+name)
	lab.Await(ctx, name+" to be ready again", func(ctx context.Context) (bool, error) {
		current, err := sets.Get(ctx, name, metav1.GetOptions{})
		status, wanted := current.Status, current.Status.DesiredNumberScheduled
		return status.ObservedGeneration == current.Generation &&
			status.UpdatedNumberScheduled == wanted && status.NumberReady == wanted, err
	})
}

// replaceArgument changes an argument of a DaemonSet's container, and waits for its new pods.
func replaceArgument(ctx context.Context, l *lab.Lab, namespace, name, old, replacement string) {
	current, err := l.Client.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
	lab.Check(err, "reading "+name)
	spec := current.Spec.Template.Spec
	at := slices.Index(spec.Containers[0].Args, old)
	if at < 0 {
		lab.Abandon("%s has no argument %s", name, old)
	}
	spec.Containers[0].Args[at] = replacement
	rollOut(ctx, l, namespace, name, spec)
}
