// Package checkroutes shows where a user's Ingresses and their Gateway API translation answer differently.
// Nothing of the user's runs: echo servers stand behind every Service.
package checkroutes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

// Options are the flags of `haruspex check routes`.
type Options struct {
	Ingresses, Translation []string
	Namespace              string
	// Providers is for ingress2gateway.
	Providers string
}

// Check is the user's files, read and found sound as far as that can be told with no cluster.
type Check struct {
	plan *routes.Plan
	// sent are the objects that go to the API server, for its errors to be told by their places.
	sent []manifest.Object
	// filter is for what a server or a worker says of them.
	filter *disclose.Filter
	// Notes name what was read and has no effect.
	Notes []string
}

// Load reads the files. Every error is a fault of the input.
func Load(ctx context.Context, options Options, stdin io.Reader) (*Check, error) {
	if len(options.Ingresses) == 0 {
		return nil, errors.New("--ingress is required")
	}
	if problems := validation.IsDNS1123Label(options.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("--namespace is %q, which is not the name of a namespace", options.Namespace)
	}
	reader := &manifest.Reader{Stdin: stdin}
	objects, err := reader.Read(slices.Concat(options.Ingresses, options.Translation))
	if err != nil {
		return nil, err
	}
	c, read := &Check{plan: routes.NewPlan()}, map[string]manifest.Object{}
	if err := c.add(objects, options.Namespace, read); err != nil {
		return nil, err
	}
	if len(options.Translation) == 0 && len(c.plan.Ingresses) > 0 {
		if objects, err = c.translate(ctx, objects, options.Providers); err != nil {
			return nil, err
		}
		if err := c.add(objects, options.Namespace, read); err != nil {
			return nil, err
		}
	}
	if err := c.plan.Finish(); err != nil {
		return nil, err
	}
	c.filter = disclose.NewFilter(slices.Collect(maps.Values(read)))
	return c, nil
}

func (c *Check) add(objects []manifest.Object, namespace string, read map[string]manifest.Object) error {
	var ignored []string
	for _, object := range objects {
		if object.GetKind() != "Namespace" {
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		// Both flags may name the one folder.
		if earlier, again := read[object.Title()]; again && reflect.DeepEqual(earlier.Object, object.Object) {
			continue
		} else if again {
			return object.Errorf("it is also at %s, with other content", earlier.Source)
		}
		read[object.Title()] = object
		if used, err := c.plan.Add(object.Unstructured); err != nil {
			return object.Errorf("%w", err)
		} else if !used {
			ignored = append(ignored, object.GetKind())
		} else if slices.Contains([]string{"Ingress", "Gateway", "HTTPRoute", "ReferenceGrant"}, object.GetKind()) {
			c.sent = append(c.sent, object)
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		c.Notes = append(c.Notes, "these kinds are not used: "+strings.Join(slices.Compact(ignored), ", "))
	}
	return nil
}
