package routes

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
)

// experiment is the user's files, validated as far as is possible without a cluster.
type experiment struct {
	plan *testbed.Plan
	// objects is all that was read, and used has those that are in the plan.
	objects []manifest.Object
	used    map[identity]manifest.Object
	// routing is what goes to the API server. It is kept so that an error can name the file and line.
	routing []manifest.Object
	// filter hides the objects' values in messages from a server or a worker.
	filter *disclose.Filter
}

// identity has the group, since Istio has a Gateway too, and Knative a Service.
type identity struct{ group, title string }

var routingKinds = []string{"Ingress", "Gateway", "HTTPRoute", "ReferenceGrant"}

// add puts objects into the plan, and notes the kinds that it does not use.
func (e *experiment) add(in *check.Input, objects []manifest.Object, namespace string) error {
	var unused []string
	for _, object := range objects {
		if object.GetKind() != "Namespace" {
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		e.objects = append(e.objects, object)
		id := identity{object.GroupVersionKind().Group, object.Title()}
		if earlier, repeated := e.used[id]; repeated {
			if reflect.DeepEqual(earlier.Object, object.Object) {
				continue // both flags may name the same folder
			}
			return object.Errorf("it is also at %s, with different content", earlier.Source)
		}
		used, err := e.plan.Add(object.Unstructured)
		if err != nil {
			return object.Errorf("%w", err)
		}
		if !used { // two overlays may each have it, and a chart may give it random values
			unused = append(unused, object.GetKind())
			continue
		}
		e.used[id] = object
		if slices.Contains(routingKinds, object.GetKind()) {
			e.routing = append(e.routing, object)
		}
	}
	if len(unused) > 0 {
		slices.Sort(unused)
		in.Note("these kinds are not used: " + strings.Join(slices.Compact(unused), ", "))
	}
	return nil
}
