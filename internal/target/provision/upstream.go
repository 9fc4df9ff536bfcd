package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/doctor"
	"github.com/haruspex/haruspex/internal/target/kind/upstream"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// ExamineUpstream checks, after Examine, that the specs can be built.
// Otherwise that would come out only after the claims.
func (p *Plan) ExamineUpstream(ctx context.Context) doctor.Findings {
	if p.store.HasUpstream(p.release) {
		return nil
	}
	return doctor.Go(ctx)
}

// CrossCheck runs Kubernetes' own specs of the cluster's minor version, and fills in the report's
// section as far as it gets.
func (s *Site) CrossCheck(
	ctx context.Context, run session.Session, section *reports.Upstream, timeline *Timeline,
) error {
	served, err := version.ParseGeneric(s.environment.Kubernetes)
	if err != nil {
		return err
	}
	release, err := images.FindRelease(fmt.Sprintf("%d.%d", served.Major(), served.Minor()), images.Auto)
	if err != nil {
		return err
	}
	specs, err := s.store.Upstream(ctx, release)
	if err != nil {
		return err
	}
	section.Version = specs.Version
	for _, name := range slices.Sorted(maps.Keys(specs.Images)) {
		image := specs.Images[name].Image
		image.Name = name
		section.Images = append(section.Images, image)
	}
	return timeline.Time("upstream", func() error {
		return s.store.Display.Step("run Kubernetes' own specs", func(*progress.Task) (err error) {
			section.Specs, err = upstream.Run(ctx, s.Cluster, specs, run.RunID, run.Seed)
			return err
		})
	})
}
