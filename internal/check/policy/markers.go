package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
	"github.com/haruspex/haruspex/internal/timescale"
)

// The server loads policies about once a second, from watches that deliver in order. So when a marker that was created
// last is seen to act, the others are in force too, and a policy that then does nothing has really done nothing.

// markedName is the ConfigMap that markers match.
const markedName = "haruspex-marked"

// markers returns one for each kind of policy, and for each kind of parameter that those have.
func (h *harness) markers(ctx context.Context) ([]policyCopy, error) {
	wanted := []*policy{newMarker(mutatingKind, nil), newMarker(validatingKind, nil)}
	for _, p := range having(h.policies, (*policy).acts) {
		same := func(marker *policy) bool {
			return marker.GetKind() == p.GetKind() && marker.parameterKind() == p.parameterKind()
		}
		if !slices.ContainsFunc(wanted, same) {
			wanted = append(wanted, newMarker(p.GetKind(), p.spec.ParamKind))
		}
	}
	var markers []policyCopy
	for _, marker := range wanted {
		if err := h.register(marker); err != nil {
			return nil, err
		}
		if !marker.acts() {
			continue
		}
		markers = append(markers, marker.traced())
		if h.hasNodes && isBuiltIn(marker.parameterKind()) {
			if err := h.keepWatched(ctx, marker); err != nil {
				return nil, err
			}
		}
	}
	return markers, nil
}

func newMarker(kind string, parameters *admissionv1.ParamKind) *policy {
	p := &policy{Object: stub("", "", "marker", ""), bindings: []binding{{Object: stub("", "", "marker", "")}}}
	p.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(kind))
	p.spec.ParamKind = parameters
	p.spec.MatchConstraints = &admissionv1.MatchResources{
		ResourceRules: []admissionv1.NamedRuleWithOperations{configMapRule(admissionv1.Create, markedName)},
	}
	if p.mutates() {
		p.spec.ReinvocationPolicy = admissionv1.NeverReinvocationPolicy
	} else {
		p.bindings[0].spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	}
	return p
}

// keepWatched leaves behind a policy that matches nothing and has the marker's built-in kind of parameter.
//
// When the last such policy is deleted, the API server stops watching the kind and never starts again.
// The next check on a kept cluster would then read stale parameters.
func (h *harness) keepWatched(ctx context.Context, marker *policy) error {
	kind, c := marker.spec.ParamKind, marker.traced()
	name := cache.NewKey("haruspex-keeps-watching", kind.APIVersion, kind.Kind).String()
	c.spec.MatchConstraints = &admissionv1.MatchResources{
		ResourceRules: []admissionv1.NamedRuleWithOperations{configMapRule(admissionv1.Create, name)},
	}
	c.bindings[0].PolicyName = name
	err := createWithSpec(ctx, h.testCluster, marker.GetKind(), name, nil, &c.spec)
	if err == nil || apierrors.IsAlreadyExists(err) {
		err = createWithSpec(ctx, h.testCluster, marker.GetKind()+bindingSuffix, name, nil, &c.bindings[0])
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (h *harness) awaitMarkers(ctx context.Context, markers []policyCopy) error {
	marked := creation(stub("ConfigMap", metav1.NamespaceDefault, markedName, "").Unstructured, "")
	for _, marker := range markers {
		var got answer
		err := wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(readyWithin), true,
			func(ctx context.Context) (_ bool, err error) {
				got, err = h.do(ctx, marked.under(marker.name))
				said := got.warnings
				if got.refusal != nil {
					said = append(said, mutation.Causes(got.refusal)...)
				}
				return slices.ContainsFunc(said, func(text string) bool {
					return strings.Contains(text, "'"+marker.name+"'") && strings.Contains(text, matchedMark)
				}), err
			})
		if err != nil && got.refusal != nil {
			err = got.refusal
		}
		if err != nil {
			return fmt.Errorf("waiting for the API server to load the policies: %w", err)
		}
	}
	return nil
}
