package policy

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/kube/objectdiff"
)

// maxDefaultQuestions bounds the dry runs that only make the diff shorter.
const maxDefaultQuestions = 400

// defaults finds the server's own defaults inside what a policy added, such as a
// sidecar's terminationMessagePath. It asks the server: a field is a default if
// the object comes out the same without it. Answers are reused for other inputs.
type defaults struct {
	// admit is a dry run with none of the user's policies.
	admit   func(context.Context, *unstructured.Unstructured) (answer, error)
	answers map[string]bool
}

// removeFrom returns after without the defaults that before does not have.
func (d *defaults) removeFrom(
	ctx context.Context, before, after *unstructured.Unstructured,
) *unstructured.Unstructured {
	var pruned *unstructured.Unstructured
	restored := func() bool {
		again, err := d.admit(ctx, pruned)
		return err == nil && again.object != nil && reflect.DeepEqual(again.object.Object, after.Object)
	}
	// An answer may not apply to another input, so try again without the cache.
	// For example, imagePullPolicy's default depends on the image.
	for _, finder := range []*defaults{d, {answers: map[string]bool{}}} {
		pruned = after.DeepCopy()
		for key, value := range pruned.Object {
			if key != "metadata" {
				finder.prune(after.GroupVersionKind().String()+"."+key, before.Object[key], value, restored)
			}
		}
		if reflect.DeepEqual(pruned.Object, after.Object) || restored() {
			return pruned
		}
	}
	return after
}

func (d *defaults) prune(path string, before, after any, restored func() bool) {
	switch after := after.(type) {
	case map[string]any:
		known, _ := before.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(after)) {
			value := after[key]
			if _, had := known[key]; !had {
				delete(after, key)
				if d.isDefault(fmt.Sprint(path, ".", key, "=", value), restored) {
					continue
				}
				after[key] = value
			}
			d.prune(path+"."+key, known[key], value, restored)
		}
	case []any:
		known, _ := before.([]any)
		knownNames, names := objectdiff.Names(known), objectdiff.Names(after)
		for i, element := range after {
			if knownNames != nil && names != nil {
				i = slices.Index(knownNames, names[i])
			}
			var counterpart any
			if 0 <= i && i < len(known) {
				counterpart = known[i]
			}
			d.prune(path, counterpart, element, restored)
		}
	}
}

func (d *defaults) isDefault(question string, restored func() bool) bool {
	if _, asked := d.answers[question]; !asked && len(d.answers) < maxDefaultQuestions {
		d.answers[question] = restored()
	}
	return d.answers[question]
}
