package policy

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/manifest"
)

func (h *harness) gapOf(object *unstructured.Unstructured, reason string) *gap {
	return &gap{Reason: reason, Excused: manifest.Object{Unstructured: object}.IsOfKind(h.flags.ExcusedKinds)}
}

// gapOfUnserved is nil for a well-known kind that no policy has a rule for.
func (h *harness) gapOfUnserved(t *testCase, pods manifest.Pods) *gap {
	kind := t.GroupVersionKind()
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	isRuled := h.anyPolicy(func(p *policy) bool {
		return p.namesGroup(kind.Group) || p.mayMatchResource(resource.GroupResource())
	})
	if !isRuled && t.denial == nil && pods.Missing == "" {
		return nil
	}
	return h.gapOf(t.Unstructured, fmt.Sprintf("is not sent: the API server has no kind %s in %s; give its %s with -f",
		kind.Kind, t.GetAPIVersion(), definitionKind))
}

const enforceLabel = "pod-security.kubernetes.io/enforce"

// podsMatter reports whether anything in the files could deny or change a pod in the namespace.
func (h *harness) podsMatter(namespace string) bool {
	defined, isDefined := h.installed[h.identityOf(stub("Namespace", "", namespace, ""))]
	return h.anyPolicy((*policy).mayMatchPods) || isDefined && defined.GetLabels()[enforceLabel] != ""
}
