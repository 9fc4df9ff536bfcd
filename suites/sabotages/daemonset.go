package sabotages

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/lab"
)

// replaceArgument changes the second argument of a DaemonSet's container, and waits for its new pods.
func replaceArgument(ctx context.Context, l *lab.Lab, namespace, name, old, replacement string) {
	agents := l.Client.AppsV1().DaemonSets(namespace)
	patch := fmt.Appendf(nil, `[{"op": "test", "path": %q, "value": %q}, {"op": "replace", "path": %[1]q, "value": %[3]q}]`, "/spec/template/spec/containers/0/args/1", old, replacement)
	_, err := agents.Patch(ctx, name, ktypes.JSONPatchType, patch, metav1.PatchOptions{})
	lab.Check(err, "changing "+name)
	lab.Await(ctx, name+" to be ready again", func(ctx context.Context) (bool, error) {
		current, err := agents.Get(ctx, name, metav1.GetOptions{})
		status := current.Status
		return status.ObservedGeneration == current.Generation && status.UpdatedNumberScheduled == status.DesiredNumberScheduled &&
			status.NumberReady == status.DesiredNumberScheduled, err
	})
}
