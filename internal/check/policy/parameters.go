package policy

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// findParameters marks the bindings that would do nothing in silence, for want of a parameter.
func (h *harness) findParameters(ctx context.Context, p *policy) error {
	kind := p.parameterKind()
	if !p.acts() || kind.Empty() {
		return nil
	}
	mapping, err := h.Kinds.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	for i, b := range p.bindings {
		ref := b.spec.ParamRef
		if ref == nil || *ref.ParameterNotFoundAction != admissionv1.AllowAction { // the server has required the field
			continue
		}
		options := metav1.ListOptions{Limit: 1}
		if ref.Name != "" {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, ref.Name).String()
		} else if selector, err := metav1.LabelSelectorAsSelector(ref.Selector); err == nil {
			options.LabelSelector = selector.String()
		}
		namespace := ref.Namespace
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			namespace = ""
		}
		found, err := h.Dynamic.Resource(mapping.Resource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return err
		}
		p.bindings[i].lacksParameter = len(found.Items) == 0
	}
	return nil
}
