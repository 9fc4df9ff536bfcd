package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/reports"
)

// outageLasts is how long --under keeps up a fault that stops most claims. Leaders lose their leases after 10 s.
const outageLasts = 8 * time.Second

// Exposure is how a claim's trial met the fault of `run --under`.
type Exposure struct {
	// Fault is nil if it never struck.
	Fault *reports.Fault `json:"fault,omitempty"`
	// Missed says why the trial was not under the fault, if it was not.
	Missed string `json:"missed,omitempty"`
}

// Under calls observe with a fault, for `run --under`.
//
// A fault that can last is in force from before observe until after it. Any other strikes at lab.Trial.
func Under(ctx context.Context, l *lab.Lab, name string, limit time.Duration, observe func(context.Context)) Exposure {
	f, series := Find(name), Begin(ctx, l)
	e := &exposure{series: series, fault: f, on: Target{Node: l.Node.Name, Expires: limit}}
	if f.outage {
		e.on.Expires = outageLasts
	}
	_, isMesh := injectorFor(ctx, l, f, e.on).(mesh)
	if isMesh && meshSpecs[name].kind == networkChaos {
		return underPodByPod(ctx, series, f, e.on, observe)
	}
	if name == PodKill || name == ContainerKill {
		e.victims = watchForVictims(ctx, l)
	}
	if f.IsShort() {
		observe(session.WithTrialHook(ctx, func(trial func()) { e.around(ctx, trial) }))
	} else {
		e.around(ctx, func() { observe(ctx) })
	}
	if e.injection == nil {
		return Exposure{Missed: "the claim does not mark its trial, so the short fault " + name + " cannot be timed"}
	}
	series.Heal(ctx)
	return Exposure{Fault: &e.injection.record, Missed: e.missed}
}

type exposure struct {
	series *Series
	fault  *Fault
	on     Target
	// victims is set for a fault on a pod.
	victims   *victims
	injection *injection
	inTrial   bool
	missed    string
}

// around strikes, calls the trial, and finds out whether the two met.
func (e *exposure) around(ctx context.Context, trial func()) {
	if e.inTrial { // a helper's own mark, inside the claim's
		trial()
		return
	}
	if e.injection != nil {
		e.missed = "the claim marks more than one trial, and the fault struck only the first"
		trial()
		return
	}
	if e.victims != nil {
		e.on.Pod = e.victims.choose(ctx)
	}
	e.series.Inject(ctx, e.fault.Name, e.on)
	e.injection = e.series.faults[0]
	record := &e.injection.record
	record.TrialFrom = e.series.Seconds(time.Now())
	missedInstant := e.checkStillDown(ctx)
	e.inTrial = true
	trial()
	e.inTrial = false
	record.TrialUntil = e.series.Seconds(time.Now())
	switch {
	case e.fault.outage:
		pause(ctx, time.Until(e.injection.expires))
		e.injection.lift(ctx)
		e.missed = missedOutage(*record)
	case !e.fault.instant:
		eventually(ctx, landsWithin, "the fault "+e.fault.Name+" did not last as long as the trial", e.injection.landed)
	default:
		e.missed = <-missedInstant
	}
}

// checkStillDown looks, while the trial begins, whether what an instant fault struck has come back already.
// It sends why the trial missed the fault, or "" if it did not.
func (e *exposure) checkStillDown(ctx context.Context) <-chan string {
	missed := make(chan string, 1)
	if !e.fault.instant || e.victims != nil { // the claim's pod does not come back as it was
		missed <- ""
		return missed
	}
	go func() {
		_, err := e.injection.healed(ctx)
		switch {
		case err == nil:
			missed <- "the cluster had recovered from " + e.fault.Name + " before the trial began"
		case errors.As(err, new(stillDownError)):
			missed <- ""
		default:
			missed <- fmt.Sprintf("could not check that %s was in effect when the trial began: %v", e.fault.Name, err)
		}
	}()
	return missed
}

// stillDownError is from a check that saw a fault still in effect. Any other error may be the check's own failure.
type stillDownError struct{ error }

// missedOutage wants the whole trial inside the outage. One that ends later may only have waited for the thaw.
func missedOutage(f reports.Fault) string {
	if f.TrialUntil <= f.UndoneAt {
		return ""
	}
	return fmt.Sprintf("the fault %s ended at %g s, and the trial went on until %g s", f.Name, f.UndoneAt, f.TrialUntil)
}
