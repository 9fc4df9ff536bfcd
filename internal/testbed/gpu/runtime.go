package gpu

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
)

// ToReadRuntimeClasses is the need of RuntimeClasses.
var ToReadRuntimeClasses = need.Rights(need.To("list", "runtimeclasses.node.k8s.io").In(need.Everywhere))

// RuntimeClasses returns those by which a pod may come to the GPU's runtime: the one that admission gave this tenant,
// and those of NVIDIA's that its node has. Any pod can name one.
func (t *Tenant) RuntimeClasses(ctx context.Context) []string {
	client := t.bench.lab.Client
	classes, err := client.NodeV1().RuntimeClasses().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the RuntimeClasses")
	node, err := client.CoreV1().Nodes().Get(ctx, t.bench.Node, metav1.GetOptions{})
	lab.Check(err, "reading the GPU's node")
	return gpuRuntimeClasses(t.Get(ctx).Spec.RuntimeClassName, classes.Items, node.Status.RuntimeHandlers)
}

func gpuRuntimeClasses(given *string, all []nodev1.RuntimeClass, handlers []corev1.NodeRuntimeHandler) []string {
	var names []string
	if len(handlers) == 0 { // an older runtime does not list them
		handlers = []corev1.NodeRuntimeHandler{{Name: "nvidia"}}
	}
	for _, class := range all {
		// Some distributions define classes for handlers that no node has.
		onNode := slices.ContainsFunc(handlers, func(h corev1.NodeRuntimeHandler) bool {
			return h.Name == class.Handler
		})
		if given != nil && class.Name == *given || onNode && strings.HasPrefix(class.Handler, "nvidia") {
			names = append(names, class.Name)
		}
	}
	return names
}
