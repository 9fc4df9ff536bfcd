package fault

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const (
	landsWithin = 15 * time.Second
	// recoversWithin allows for the kubelet's back-off from a container that has died several times.
	recoversWithin = 4 * time.Minute
	// usualExpiry is when a fault ends by itself if nobody heals it.
	usualExpiry = 2 * time.Minute
)

// Target is what a fault is aimed at. The zero value is the lab's node.
type Target struct {
	Node string
	// Pod is for PodKill and ContainerKill.
	Pod *corev1.Pod
	// Expires is when the fault ends by itself. It defaults to two minutes.
	Expires time.Duration
}

// injector is a way to bring faults about.
type injector interface {
	name() string
	// lacks says why it cannot have the fault on a node, or returns "".
	lacks(ctx context.Context, f *Fault, node string) (string, error)
	// inject registers the undo with the lab before it acts.
	inject(ctx context.Context, l *lab.Lab, f *Fault, on Target) strike
}

// strike is a fault that has been set off.
// landed and healed return what shows that, or else an error that says what does not.
type strike struct {
	target         string
	landed, healed func(context.Context) (string, error)
	undo           func(context.Context) error
	// expires, if set, is the earliest that the fault can end by itself.
	expires time.Time
}

// Series is the faults of one claim, on one clock.
type Series struct {
	lab     *lab.Lab
	started time.Time
	faults  []*injection
	health  *health
}

// Begin starts the clock, once the claim's node works. It notes what else does.
func Begin(ctx context.Context, l *lab.Lab) *Series {
	s := &Series{lab: l, health: awaitHealth(ctx, l)}
	s.started = time.Now()
	return s
}

// Seconds places a moment in the series.
func (s *Series) Seconds(moment time.Time) float64 {
	return moment.Sub(s.started).Round(10 * time.Millisecond).Seconds()
}

// Started is when the clock began.
func (s *Series) Started() time.Time { return s.started }

// Records returns the faults so far.
func (s *Series) Records() []reports.Fault {
	var records []reports.Fault
	for _, i := range s.faults {
		records = append(records, i.record)
	}
	return records
}

// injection is a fault that has landed.
type injection struct {
	strike
	series *Series
	record reports.Fault
	undone bool
}

// Inject returns once the fault is seen to have landed. If it is not, the claim is inconclusive.
func (s *Series) Inject(ctx context.Context, name string, on Target) {
	f := Find(name)
	on.Node, on.Expires = cmp.Or(on.Node, s.lab.Node.Name), cmp.Or(on.Expires, timescale.Stretch(usualExpiry))
	with := injectorFor(ctx, s.lab, f, on)
	i := &injection{series: s, record: reports.Fault{Name: name, Injector: with.name(), StruckAt: s.Seconds(time.Now())}}
	i.strike = with.inject(ctx, s.lab, f, on)
	i.record.Target, i.record.Landed = i.target, eventually(ctx, landsWithin, "the fault "+name+" did not land", i.landed)
	i.record.LandedAt, s.faults = s.Seconds(time.Now()), append(s.faults, i)
	if f.instant {
		i.expires = time.Now()
	}
}

// lift undoes a fault, and does not wait for things to recover.
func (i *injection) lift(ctx context.Context) {
	if i.undone {
		return
	}
	ended := time.Now()
	if !i.expires.IsZero() && i.expires.Before(ended) {
		ended = i.expires
	}
	i.record.UndoneAt, i.undone = i.series.Seconds(ended), true
	lab.Check(i.undo(ctx), "undoing the fault "+i.record.Name)
}

// Heal undoes every fault so far, and returns once each is seen to be gone and the cluster is as healthy as before.
func (s *Series) Heal(ctx context.Context) {
	open := slices.DeleteFunc(slices.Clone(s.faults), func(i *injection) bool { return i.record.Recovered != "" })
	for _, i := range open {
		i.lift(ctx)
	}
	for _, i := range open {
		i.record.Recovered = eventually(ctx, recoversWithin, "the cluster did not recover from "+i.record.Name, i.healed)
	}
	s.health.awaitRecovery(ctx)
	for _, i := range open {
		i.record.RecoveredAt = s.Seconds(time.Now())
	}
}

// eventually takes any error for "not yet": during a fault, most calls fail.
func eventually(
	ctx context.Context, limit time.Duration, failure string, check func(context.Context) (string, error),
) (proof string) {
	var obstacle error
	if !lab.Within(ctx, limit, "checking a fault", func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(landsWithin))
		defer cancel()
		proof, obstacle = check(ctx)
		if obstacle != nil {
			pause(ctx, 400*time.Millisecond) // a check takes a command in a node, and recovery needs the processors
		}
		return obstacle == nil, nil
	}) {
		lab.Abandon("%s within %s: %v", failure, timescale.Stretch(limit), obstacle)
	}
	return proof
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
