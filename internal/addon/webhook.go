package addon

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/e2e-framework/klient/decoder"
	"sigs.k8s.io/e2e-framework/klient/k8s/resources"
)

// refreshAnnotation is for a pod that writes its own certificate into a Secret, and then waits to find it in a volume.
// The kubelet updates that volume only after a minute or more, unless the pod changes.
const refreshAnnotation = "haruspex.dev/refresh-secrets"

// refreshSecrets changes a pod that asks for it, once a second.
func refreshSecrets(ctx context.Context, pods typedcorev1.PodInterface, pod *corev1.Pod) {
	last, wanted := pod.Annotations[refreshAnnotation]
	now := time.Now().UTC().Format(time.RFC3339)
	if !wanted || last == now || pod.Status.Phase != corev1.PodRunning {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, refreshAnnotation, now)
	_, _ = pods.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}) // it only saves time
}

// awaitWebhooks waits until a dry run of an object is accepted. A pod is ready before its Service leads to it.
func awaitWebhooks(ctx context.Context, config *rest.Config, text string) error {
	server, err := resources.New(config)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if err := decoder.Decode(strings.NewReader(text), object); err != nil {
		return err
	}
	dryRun := func(options *metav1.CreateOptions) { options.DryRun = []string{metav1.DryRunAll} }
	var refusal error
	err = WaitFor(ctx, func(ctx context.Context) (bool, error) {
		err := server.Create(ctx, object.DeepCopy(), dryRun)
		if ctx.Err() == nil {
			refusal = err
		}
		return err == nil, nil
	})
	if err != nil && refusal != nil {
		return fmt.Errorf("%w: %w", err, refusal)
	}
	return err
}
