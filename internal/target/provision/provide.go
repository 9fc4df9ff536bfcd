package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/session/nodefault"
	"github.com/haruspex/haruspex/internal/target/foreign"
	"github.com/haruspex/haruspex/internal/target/kind/cluster"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// keptAnswersWithin bounds the first contact with a kept cluster, whose nodes may have stopped.
const keptAnswersWithin = time.Minute

// Site is a cluster that claims can run on.
type Site struct {
	// Cluster is nil for a foreign cluster, and Access for one of Haruspex's.
	Cluster *cluster.Cluster
	Access  *foreign.Access
	// Disposable is set for a cluster that Close deletes.
	Disposable bool
	Target     reports.Target

	environment reports.Environment
	nodes       []corev1.Node
	placement   placement.Placement
	probe       images.Image
	store       *images.Store
}

// Timeline is the time that each phase of a run took.
type Timeline []reports.Phase

// Time runs one phase.
func (t *Timeline) Time(name string, phase func() error) error {
	started := time.Now()
	err := phase()
	*t = append(*t, reports.Phase{Name: name, DurationSeconds: time.Since(started).Round(time.Millisecond).Seconds()})
	return err
}

// Provide gets the images and the cluster. A new cluster is given name, and is disposable unless keep is set.
// If Provide fails, it leaves no cluster that it made.
func (p *Plan) Provide(
	ctx context.Context, name string, keep bool, display *progress.Display, timeline *Timeline,
) (*Site, error) {
	p.store.Display = display
	if p.Foreign != nil {
		return p.Reach(ctx)
	}
	var probe, node images.Image
	err := timeline.Time("images", func() (err error) {
		if probe, err = p.store.Probe(ctx); err == nil && p.kept == nil {
			node, err = p.nodeImage(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	site := &Site{
		Cluster:    p.kept,
		Disposable: p.kept == nil && !keep,
		probe:      probe,
		store:      p.store,
		placement:  p.placement,
	}
	err = timeline.Time("cluster", func() error {
		if p.kept != nil {
			return site.attach(ctx, p, probe)
		}
		return display.Step("create the cluster "+name, func(task *progress.Task) (err error) {
			spec := cluster.Spec{Name: name, Shape: p.shape, Engine: p.engine, NodeImage: node, Preload: []images.Image{probe}}
			if site.Cluster, err = cluster.Create(ctx, spec, task); err != nil {
				return err
			}
			if err := site.describeOwn(ctx, probe); err != nil {
				return errors.Join(err, site.Cluster.Delete(ctx))
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return site, nil
}

func (p *Plan) nodeImage(ctx context.Context) (images.Image, error) {
	reference := p.options.NodeImage
	if reference == "" {
		return p.store.Node(ctx, p.release)
	}
	if id, found := p.engine.ImageID(ctx, reference); found {
		// kind would read a short name as one on Docker Hub, so the image gets a name that means only itself.
		image := images.Local(reference, id)
		_, err := p.engine.Run(ctx, "tag", id, image.Tag)
		return image, err
	}
	return p.store.Named(ctx, reference)
}

func (s *Site) attach(ctx context.Context, p *Plan, probe images.Image) error {
	s.Cluster.Engine = p.engine
	bounded, cancel := context.WithTimeout(ctx, timescale.Stretch(keptAnswersWithin))
	defer cancel()
	err := s.Cluster.Load(bounded, probe)
	if err == nil {
		err = s.describeOwn(bounded, probe)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the cluster %s does not work; `haruspex cluster down %[1]s` removes it: %w", s.Cluster.Name, err)
	}
	return err
}

func (s *Site) describeOwn(ctx context.Context, probe images.Image) error {
	c := s.Cluster
	s.Target.Cluster = c.Name
	s.environment = reports.Environment{
		Engine:      c.Engine.String(),
		CgroupMode:  c.Engine.CgroupMode,
		Adjustments: c.Adjustments,
		Images:      []reports.Image{c.NodeImage, probe.Image},
	}
	client, err := c.Client()
	if err != nil {
		return err
	}
	return s.describe(ctx, client)
}

// NewSession starts a run on the site.
func (s *Site) NewSession(seed int64) session.Session {
	if s.Access != nil {
		return s.foreignSession(seed)
	}
	return session.Session{
		Placement:        s.placement,
		RunID:            session.NewID(),
		Kubeconfig:       s.Cluster.Kubeconfig(),
		Seed:             seed,
		Adjustments:      s.adjustmentNames(),
		Cluster:          s.Cluster.Name,
		Engine:           s.Cluster.Engine.Name,
		EngineEnv:        s.Cluster.Engine.Env,
		ProbeImage:       s.probe.Tag,
		SecondProbeImage: images.SecondTag(s.probe.Tag),
	}
}

// Sweep undoes a run's faults and removes its objects, which a worker that was killed could not.
func (s *Site) Sweep(ctx context.Context, run session.Session) error {
	if s.Access != nil {
		return run.SweepAndWait(context.WithoutCancel(ctx))
	}
	var problems []error
	for _, node := range s.Cluster.Nodes {
		problems = append(problems,
			nodefault.Shell{Engine: s.Cluster.Engine, RunID: run.RunID}.Clear(context.WithoutCancel(ctx), node))
	}
	return errors.Join(append(problems, run.Sweep(ctx))...)
}

// Close deletes a disposable cluster, even if ctx is cancelled.
func (s *Site) Close(ctx context.Context, display *progress.Display) error {
	if !s.Disposable {
		return nil
	}
	return display.Step("delete the cluster "+s.Cluster.Name, func(*progress.Task) error { return s.Cluster.Delete(ctx) })
}
