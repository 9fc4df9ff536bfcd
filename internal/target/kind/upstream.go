package kind

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/kind/upstream"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// RunUpstream runs Kubernetes' own e2e specs of the cluster's minor version.
// It returns the report's section, filled in as far as it got.
func (t *Target) RunUpstream(ctx context.Context, s session.Session, timeline *target.Timeline) *reports.Upstream {
	specs, err := t.upstreamSpecs(ctx)
	if err != nil {
		return &reports.Upstream{Error: err.Error()}
	}
	section := &reports.Upstream{Version: specs.Version}
	for _, name := range slices.Sorted(maps.Keys(specs.Images)) {
		image := specs.Images[name].Image
		image.Name = name
		section.Images = append(section.Images, image)
	}
	defer timeline.Start("upstream")()
	err = t.store.Display.Step("run Kubernetes' own specs", func(*progress.Task) (err error) {
		section.Specs, err = upstream.Run(ctx, t.Cluster, specs, s.RunID, s.Seed)
		return err
	})
	if err != nil {
		section.Error = err.Error()
	}
	return section
}

func (t *Target) upstreamSpecs(ctx context.Context) (images.Upstream, error) {
	served, err := version.ParseGeneric(t.facts.Kubernetes)
	if err != nil {
		return images.Upstream{}, err
	}
	release, err := images.FindRelease(fmt.Sprintf("%d.%d", served.Major(), served.Minor()), images.Auto)
	if err != nil {
		return images.Upstream{}, err
	}
	return t.store.Upstream(ctx, release)
}
