package run

import (
	"context"
	"errors"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/apiserver"
	"github.com/haruspex/haruspex/internal/target/kind"
)

// Setup is a cluster that is ready for the claims, with all that an Experiment needs to observe them.
type Setup struct {
	Claims  []*catalog.Claim
	Target  target.Target
	Session session.Session
	Options Options
	Printer Printer
	// NoteLeftovers records that the experiment could not remove something. It changes no verdict.
	NoteLeftovers func(error)

	// supplier is set if add-ons may still be on their way. Session then lacks what they bring.
	supplier target.Supplier
}

// GetTarget creates the cluster, or connects to it.
func (d *Draft) GetTarget(ctx context.Context) (target.Target, error) {
	r := d.runner
	if provider, can := r.provider.(target.Anticipator); can {
		provider.Anticipate(Needs(d.claims, r.Under))
	}
	found, err := r.provider.Get(ctx, r.id, r.Display, &d.timeline)
	if errors.Is(err, cluster.ErrNotDeleted) {
		d.NoteLeftovers(err)
	}
	return found, d.fail(ctx, err)
}

// Prepare supplies what the claims need. The session of the setup must be swept, even after an error.
func (d *Draft) Prepare(ctx context.Context, on target.Target, s session.Session) (Setup, error) {
	return d.prepare(ctx, on, s, false)
}

// prepare returns early if it may, and if the target can go on by itself.
func (d *Draft) prepare(ctx context.Context, on target.Target, s session.Session, mayReturnEarly bool) (Setup, error) {
	r := d.runner
	d.cluster = on
	setup := Setup{
		Claims: d.claims, Target: on, Session: s, Options: r.Options, Printer: Printer{r}, NoteLeftovers: d.NoteLeftovers,
	}
	if err := r.Register(s); err != nil {
		return setup, d.fail(ctx, err)
	}
	defer d.timeline.Start("add-ons")()
	var err error
	if supplier, can := on.(target.Supplier); can && mayReturnEarly {
		setup.Session, setup.supplier = supplier.Supply(supplier.BeginToPrepare(ctx, Needs(d.claims, s.Under), s)), supplier
	} else {
		setup.Session, err = on.Prepare(ctx, Needs(d.claims, s.Under), s)
	}
	addNodeNames(&r.redactor, on.Nodes(), setup.Session)
	return setup, d.fail(ctx, err)
}

// runUpstream is for --upstream. Those specs decide nothing, so their failure is not the run's.
func (d *Draft) runUpstream(ctx context.Context, setup Setup) {
	if ours, isKind := setup.Target.(*kind.Target); isKind && setup.Options.Cluster.Upstream && ctx.Err() == nil {
		d.Report.Upstream = ours.RunUpstream(ctx, setup.Session, &d.timeline)
	}
}

// noteCrash returns err, unless the run's own API server has died. That is then the cause of whatever else failed.
func (d *Draft) noteCrash(ctx context.Context, setup Setup, err error) error {
	if ours, isAPIServer := setup.Target.(*apiserver.Target); isAPIServer && ours.Crash() != nil {
		return d.fail(ctx, ours.Crash())
	}
	return err
}

func (d *Draft) cleanUp(ctx context.Context, setup Setup) {
	defer d.timeline.Start("cleanup")()
	d.NoteLeftovers(setup.Target.Sweep(ctx, setup.Session))
	d.NoteLeftovers(setup.Target.Close(ctx))
}
