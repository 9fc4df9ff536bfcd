package policy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/timescale"
)

// The server has no dry run for an update of an object that does not exist. So the object is stored for a moment,
// with no policy acting, and in a form that runs nothing.

const neverRuns = "haruspex.dev/never-runs"

// influencesAdmission reports whether storing the object could change what happens to another.
func (h *harness) influencesAdmission(object manifest.Object) bool {
	kinds := []string{"IngressClass", "LimitRange", "PriorityClass", "ResourceQuota", "StorageClass"}
	return slices.Contains(kinds, object.GetKind()) || h.isParameter(object) ||
		isRBAC(object) && h.anyPolicy((*policy).readsAuthorizer)
}

// staysStored reports whether the object is slow to delete, or is a prerequisite. Its name then stays taken.
func (h *harness) staysStored(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Namespace" || object.GetKind() == definitionKind || h.isInstalled(object)
}

func (h *harness) isInstalled(content *unstructured.Unstructured) bool {
	object := manifest.Object{Unstructured: content}
	installed, found := h.installed[h.identityOf(object)]
	return found && sameContent(installed, object)
}

// storeFailure says why an object could not be stored. Both fields are empty if it was.
type storeFailure struct {
	obstacle string
	refused  answer
}

// whileStored stores an object for as long as use takes.
func (out *sender) whileStored(
	ctx context.Context, object *unstructured.Unstructured, use func(stored *unstructured.Unstructured),
) storeFailure {
	if out.isInstalled(object) {
		use(object)
		return storeFailure{}
	}
	c := creation(object, "")
	c.persists = true
	if obstacle := out.makeInert(c.object); obstacle != "" || out.err != nil {
		return storeFailure{obstacle: obstacle}
	}
	if object.GetName() != "" { // two inputs may have one name
		lock, _ := out.nameLocks.LoadOrStore(out.identityOf(manifest.Object{Unstructured: object}), new(sync.Mutex))
		lock.(*sync.Mutex).Lock()
		defer lock.(*sync.Mutex).Unlock()
	}
	// Ctrl-C must not come between storing it and knowing its name.
	steady := context.WithoutCancel(ctx)
	got := out.send(steady, c)
	if got.nameTaken {
		byName := having(out.policiesFor(object), func(p *policy) bool {
			return p.matchesStoredObjects() && p.singlesOut(object)
		})
		if len(byName) > 0 {
			return storeFailure{obstacle: nameMatters(byName)}
		}
		c.object = renamed(c.object)
		got = out.send(steady, c)
	}
	if got.object == nil {
		return storeFailure{obstacle: "it could not be stored first: " + out.refusalIn(got), refused: got}
	}
	use(got.object)
	out.fail(out.remove(steady, got.object))
	return storeFailure{}
}

// makeInert keeps a stored object from acting on the cluster. If it cannot, it says why.
func (h *harness) makeInert(object *unstructured.Unstructured) (obstacle string) {
	if object.GetKind() == "APIService" {
		return "an APIService is not stored, since it would take over its API group"
	}
	if kindOf(object).Group == admissionv1.GroupName {
		for _, webhook := range objectsIn(object.Object, "webhooks") {
			addTo(webhook, "matchConditions", map[string]any{"name": neverRuns, "expression": "false"})
		}
	}
	if !h.hasNodes {
		return ""
	}
	h.addLabels(object)
	owners := object.GetOwnerReferences()
	for i := range owners {
		owners[i].APIVersion += "unknown" // or the garbage collector would find the owner missing
	}
	object.SetOwnerReferences(owners)

	pods := h.finder.Find(manifest.Object{Unstructured: object})
	if !isBuiltIn(object.GroupVersionKind()) {
		if hasController := !h.defined[kindOf(object)]; hasController && pods.MayExist() {
			return "it is not stored on a cluster that would run its pods; leave out --cluster"
		}
		return ""
	}
	for _, template := range pods.Templates {
		if slices.Contains(h.nodeNames, template.Spec.NodeName) {
			return "it is not stored, since it names a node that would run it; leave out --cluster"
		}
		found, _, _ := unstructured.NestedFieldNoCopy(object.Object, template.SpecPath...)
		if spec, isMap := found.(map[string]any); isMap && template.Spec.NodeName == "" {
			addTo(spec, "schedulingGates", map[string]any{"name": neverRuns})
		}
	}
	return ""
}

func addTo(parent map[string]any, list string, element map[string]any) {
	elements, _ := parent[list].([]any)
	parent[list] = append(elements, element)
}

// remove returns once the object's name is free. What it cannot remove now is left for tearDown.
func (h *harness) remove(ctx context.Context, stored *unstructured.Unstructured) error {
	resource, err := h.Resource(stored.DeepCopy())
	if err != nil {
		return err
	}
	if h.staysStored(stored) {
		h.deleteLater(resource, stored.GetName())
		return nil
	}
	dropFinalizers := call{
		verb: admissionv1.Update, object: stored, patch: []byte(`{"metadata": {"finalizers": null}}`), persists: true,
	}
	err = wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(check.RequestTimeout), true,
		func(ctx context.Context) (bool, error) {
			got, err := h.do(ctx, call{verb: admissionv1.Delete, object: stored, persists: true})
			if err == nil && got.refusal == nil && !got.absent && len(stored.GetFinalizers()) > 0 {
				got, err = h.do(ctx, dropFinalizers)
			}
			if got.refusal != nil { // by a policy whose parameter is missing, which the dry runs have reported
				h.deleteLater(resource, stored.GetName())
				return true, err
			}
			if err != nil || got.absent || !h.hasNodes && len(stored.GetFinalizers()) == 0 {
				return true, err
			}
			current, err := resource.Get(ctx, stored.GetName(), metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return true, nil
			}
			stored = current // a controller may have added a finalizer
			return false, err
		})
	if err != nil {
		h.deleteLater(resource, dropFinalizers.object.GetName())
		return fmt.Errorf("deleting it after its updates: %w", err)
	}
	return nil
}
