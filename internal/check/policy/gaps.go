package policy

import (
	"fmt"
	"slices"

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

// podsMatter reports whether anything could deny or change a pod that cannot be found.
// Its namespace is not known either: a HelmRelease or a cluster-wide object makes pods in others.
func (h *harness) podsMatter() bool {
	restrictsPods := func(object manifest.Object) bool {
		level := object.GetLabels()[enforceLabel]
		return object.GetKind() == "LimitRange" || object.GetKind() == "Namespace" && level != "" && level != "privileged"
	}
	return h.old != nil || h.anyPolicy((*policy).mayMatchPods) || slices.ContainsFunc(h.prerequisites, restrictsPods) ||
		slices.ContainsFunc(h.inputs, func(in *input) bool { return restrictsPods(in.Object) })
}
