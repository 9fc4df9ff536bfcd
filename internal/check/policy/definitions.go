package policy

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/timescale"
)

// installDefinitions creates those that the objects or the policies' parameters need, and waits until they are served.
func (h *harness) installDefinitions(ctx context.Context, objects []manifest.Object) error {
	used := map[schema.GroupKind]bool{}
	for _, object := range objects {
		used[object.GroupVersionKind().GroupKind()] = true
	}
	for _, p := range h.policies {
		used[p.parameterKind().GroupKind()] = true
	}
	var needed []manifest.Object
	var awaited []schema.GroupVersionKind
	for _, definition := range ofKind(h.prerequisites, definitionKind) {
		if kind, served := definition.DefinedKinds(); used[kind] {
			needed, awaited = append(needed, definition), append(awaited, served...)
			h.defined[kind] = true
			if err := h.setNamespace(definition); err != nil {
				return err
			}
			h.installed[h.identityOf(definition)] = definition
		}
	}
	if err := inParallel(needed, func(o manifest.Object) error { return h.blameFile(o, h.create(ctx, o)) }); err != nil {
		return err
	}
	for _, kind := range awaited {
		err := wait.PollUntilContextTimeout(ctx, pollEvery, timescale.Stretch(check.RequestTimeout), true,
			func(context.Context) (bool, error) {
				_, err := h.Kinds.RESTMapping(kind.GroupKind(), kind.Version)
				if meta.IsNoMatchError(err) {
					h.Kinds.Reset()
					return false, nil
				}
				return true, err
			})
		if err != nil {
			return fmt.Errorf("waiting for the API server to serve %s: %w", kind.Kind, err)
		}
	}
	return nil
}
