package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// servedKind returns a kind of policy or binding at the version that the server prefers.
func (s *testCluster) servedKind(kind string) (*meta.RESTMapping, error) {
	return s.Kinds.RESTMapping(schema.GroupKind{Group: admissionv1.GroupName, Kind: kind})
}

// register gives a policy its name and version on the server, or says why it is left out.
func (s *testCluster) register(p *policy) error {
	p.id = fmt.Sprintf("hx-%s-%d", s.runID, len(s.policiesByID))
	s.policiesByID[p.id] = p
	served, err := s.servedKind(p.GetKind())
	if meta.IsNoMatchError(err) {
		p.leftOut = "this version of Kubernetes does not serve " + p.GetKind() + " by default"
		return nil
	}
	if err != nil {
		return err
	}
	p.servedAs = served.GroupVersionKind.Version
	if kind := p.parameterKind(); !kind.Empty() {
		_, err = s.Kinds.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if meta.IsNoMatchError(err) {
		p.leftOut = fmt.Sprintf("the API server has no kind %s in %s for its parameters; give its %s with -f",
			p.spec.ParamKind.Kind, p.spec.ParamKind.APIVersion, definitionKind)
		return nil
	}
	return err
}

// copies registers the policies, and returns their copies. Each excludes the ConfigMaps with these names.
func (h *harness) copies(excluded []string) (asWritten, traced []policyCopy, err error) {
	for _, p := range h.policies {
		if err := h.register(p); err != nil {
			return nil, nil, err
		}
		if p.servedAs == "" {
			continue
		}
		if len(p.spec.MatchConditions) >= maxConditions { // its other copies have a condition that is not as written
			asWritten = append(asWritten, p.unbound())
		}
		written := p.asWritten().excluding(excluded)
		if p.acts() {
			traced = append(traced, p.traced().excluding(excluded))
		} else {
			written.bindings = nil // it is installed only to be validated
		}
		asWritten = append(asWritten, written)
	}
	return asWritten, traced, nil
}

// installPolicies installs the user's policies and the controls, and returns once they are in force.
func (h *harness) installPolicies(ctx context.Context, controls *harness) error {
	asWritten, traced, err := h.copies(ownConfigMaps)
	if err != nil {
		return err
	}
	planted, plantedTraced, err := controls.copies(nil)
	if err != nil {
		return err
	}
	markers, err := h.markers(ctx)
	if err != nil {
		return err
	}
	derived := slices.Concat(traced, planted, plantedTraced)
	// The server compiles a policy once it is bound, so the bindings go last, and those of the markers last of all.
	for _, step := range []struct {
		copies  []policyCopy
		install func(context.Context, policyCopy) error
	}{
		{asWritten, h.createUsersPolicy}, {slices.Concat(derived, markers), h.createPolicy},
		{asWritten, h.createUsersBindings}, {derived, h.createBindings}, {markers, h.createBindings},
	} {
		if err := inParallel(step.copies, func(c policyCopy) error { return step.install(ctx, c) }); err != nil {
			return err
		}
	}
	if err := inParallel(h.policies, func(p *policy) error { return h.findParameters(ctx, p) }); err != nil {
		return err
	}
	return h.awaitMarkers(ctx, markers)
}

func (h *harness) createUsersPolicy(ctx context.Context, c policyCopy) error {
	return h.blameFile(c.of.Object, h.createPolicy(ctx, c))
}

func (h *harness) createUsersBindings(ctx context.Context, c policyCopy) error {
	for i := range c.bindings {
		if err := h.createBinding(ctx, c, i); err != nil {
			return h.blameFile(c.of.bindings[i].Object, err)
		}
	}
	return nil
}

// blameFile turns the server's refusal of one of the user's objects into invalid input.
func (h *harness) blameFile(object manifest.Object, err error) error {
	if h.isRefusal(err) || apierrors.IsAlreadyExists(err) {
		return check.Invalid(object.Errorf("%s", h.filter.Message(withoutSubject(err))))
	}
	return err
}

func (h *harness) createPolicy(ctx context.Context, c policyCopy) error {
	return createWithSpec(ctx, h.testCluster, c.of.GetKind(), c.name, h.labels(), &c.spec)
}

func (h *harness) createBindings(ctx context.Context, c policyCopy) error {
	for i := range c.bindings {
		if err := h.createBinding(ctx, c, i); err != nil {
			return err
		}
	}
	return nil
}

func (h *harness) createBinding(ctx context.Context, c policyCopy, i int) error {
	kind := c.of.GetKind() + bindingSuffix
	return createWithSpec(ctx, h.testCluster, kind, bindingName(c.name, i), h.labels(), &c.bindings[i])
}

func createWithSpec[T any](
	ctx context.Context, s *testCluster, kind, name string, labels map[string]string, spec *T,
) error {
	served, err := s.servedKind(kind)
	if err != nil {
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	object.SetGroupVersionKind(served.GroupVersionKind)
	object.SetName(name)
	object.SetLabels(labels)
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	_, err = s.Dynamic.Resource(served.Resource).Create(ctx, object, options)
	return err
}

// removePolicies removes those of any check, including one that was killed.
func (s *testCluster) removePolicies(ctx context.Context) error {
	var problems []error
	for _, kind := range []string{
		mutatingKind + bindingSuffix, validatingKind + bindingSuffix, mutatingKind, validatingKind,
	} {
		served, err := s.servedKind(kind)
		if err == nil {
			ofChecks := metav1.ListOptions{LabelSelector: checkLabel}
			err = s.Dynamic.Resource(served.Resource).DeleteCollection(ctx, metav1.DeleteOptions{}, ofChecks)
		}
		if !meta.IsNoMatchError(err) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}
