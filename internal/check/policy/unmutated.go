package policy

import (
	"context"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/manifest"
)

// Prerequisites are installed as their files have them. On a real cluster a policy may have mutated them first.

// findUnmutated gives each policy the titles of the prerequisites that it would change in a way that admission reads.
func (h *harness) findUnmutated(ctx context.Context) error {
	out := &sender{harness: h}
	for _, object := range h.prerequisitesInUse() {
		c := creation(object.Unstructured, "")
		var r ruling
		out.traceMutators(ctx, c, having(out.candidates(c), (*policy).mutates), &r)
		if len(r.matched) == 0 {
			continue
		}
		plain, byName := out.resultOf(ctx, c.object, "").object, out.mutatorsByName(ctx, c, r.matched)
		for _, p := range r.matched {
			changed := out.resultOf(ctx, c.object, "", p.id).object
			if slices.Contains(byName, p) || plain != nil && changed != nil && h.isChangeRead(plain, changed) {
				p.unmutated = append(p.unmutated, object.Title())
			}
		}
	}
	return out.err
}

// prerequisitesInUse leaves out definitions, and the namespaces that no input is in.
func (h *harness) prerequisitesInUse() []manifest.Object {
	hasInputs := map[string]bool{}
	for _, object := range h.sentObjects() {
		hasInputs[object.GetNamespace()] = true
	}
	objects := slices.SortedFunc(maps.Values(h.installed), func(a, b manifest.Object) int {
		return strings.Compare(a.Title(), b.Title())
	})
	objects = append(objects, slices.DeleteFunc(slices.Clone(h.stubs), isOnEveryCluster)...)
	return slices.DeleteFunc(objects, func(object manifest.Object) bool {
		return object.GetKind() == definitionKind || object.GetKind() == "Namespace" && !hasInputs[object.GetName()]
	})
}

var parameterMetadataUse = regexp.MustCompile(`\bparams\.\??metadata\b`)

// isChangeRead reports whether a change to a prerequisite could change what happens to an input.
func (h *harness) isChangeRead(before, after *unstructured.Unstructured) bool {
	if reflect.DeepEqual(before, after) {
		return false
	}
	if before.GetKind() == "Namespace" {
		isChanged := func(key string) bool { return before.GetLabels()[key] != after.GetLabels()[key] }
		return isChanged(enforceLabel) || isChanged(enforceLabel+"-version") || h.anyPolicy(func(p *policy) bool {
			return p.readsNamespaceObject() || p.selectsNamespacesBy(isChanged)
		})
	}
	withOldMetadata := after.DeepCopy()
	withOldMetadata.Object["metadata"] = before.Object["metadata"]
	if !reflect.DeepEqual(before, withOldMetadata) {
		return true
	}
	bySelector := func(b binding) bool { return b.spec.ParamRef != nil && b.spec.ParamRef.Selector != nil }
	return h.anyPolicy(func(p *policy) bool {
		return p.parameterKind().GroupKind() == kindOf(before) &&
			(parameterMetadataUse.MatchString(p.source) || slices.ContainsFunc(p.bindings, bySelector))
	})
}
