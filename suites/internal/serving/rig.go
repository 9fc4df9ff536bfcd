package serving

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
)

// The names of a rig's two models.
const (
	Trial   = "trial"
	Control = "control"
)

// ReactsWithin is how long an autoscaler gets for a step.
// A HorizontalPodAutoscaler looks every 15 s, at metrics as old again.
const ReactsWithin = 90 * time.Second

// usualHold is the seconds that are judged, and those before them in which a queue drains.
const usualHold = (judgedSeconds + 3) * time.Second

// Arm is a model under a scaler.
type Arm struct {
	URL string
	// Scaler is the manifest of the object that scales it, if any.
	Scaler string
}

// Step is a load, and the replicas that each arm should come to.
type Step struct {
	PerSecond      int
	Trial, Control int32
	// Hold is how long both must stay there before the next step, if longer than usual.
	Hold time.Duration
	// Prompt, if set, names the model whose latency must recover too.
	// How long its queues take to drain is a matter of chance.
	Prompt string
	// Do, if set, is called as the step begins. Event says what it does.
	Do    func(context.Context)
	Event string
}

// Rig gives two models the same load at the same time.
type Rig struct {
	lab       *lab.Lab
	generator *lab.Pod

	mu     sync.Mutex
	scales map[string][]moment
	failed error
}

type moment struct {
	at time.Time
	Scale
}

// NewRig starts the generator, and watches every model that is made from now on.
func NewRig(ctx context.Context, l *lab.Lab) *Rig {
	r := &Rig{
		lab:       l,
		generator: l.Pod(ctx, Generating, pod.Labelled(ModelLabel, "generator")),
		scales:    map[string][]moment{},
	}
	deployments := l.Client.AppsV1().Deployments(l.Namespace)
	none, err := deployments.List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the Deployments")
	// A watch, because a size that lasted only an instant counts too.
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, none.ResourceVersion, &toolscache.ListWatch{
		WatchFuncWithContext: deployments.Watch,
	})
	lab.Check(err, "watching the Deployments")
	go func() {
		for event := range watcher.ResultChan() {
			r.note(event)
		}
	}()
	return r
}

func (r *Rig) note(event watch.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d, ok := event.Object.(*appsv1.Deployment)
	if !ok {
		r.failed = apierrors.FromObject(event.Object)
		return
	}
	model, scale := d.Labels[ModelLabel], Scale{Wanted: *d.Spec.Replicas, Ready: d.Status.ReadyReplicas}
	if own := r.scales[model]; len(own) == 0 || own[len(own)-1].Scale != scale {
		r.scales[model] = append(own, moment{time.Now(), scale})
	}
}

// settled returns how long a model has had that many replicas, all ready, or -1.
func (r *Rig) settled(model string, replicas ...int32) (time.Duration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if own := r.scales[model]; len(own) > 0 {
		if last := own[len(own)-1]; last.Wanted == last.Ready && (replicas == nil || last.Ready == replicas[0]) {
			return time.Since(last.at), r.failed
		}
	}
	return -1, r.failed
}

// AwaitReady waits for the generator, and for the replicas that the models begin with. Make their scalers after it.
func (r *Rig) AwaitReady(ctx context.Context) {
	r.generator.Ready(ctx)
	for _, model := range []string{Trial, Control} {
		r.lab.AwaitPods(ctx, "the "+model+"'s replicas to be ready", func(context.Context) (bool, error) {
			since, err := r.settled(model)
			return since >= 0, err
		})
	}
}

// Run goes through the steps. Each lasts until both arms have held their replicas and latency has recovered,
// or ReactsWithin has passed.
// After one that fails, the rest wait only for the control.
func (r *Rig) Run(ctx context.Context, trial, control Arm, steps ...Step) claim.Arms[Timeline] {
	generator, trialFailed := r.generator.Program(traffic.Program), false
	var phases []Phase
	var origin time.Time
	for _, step := range steps {
		from := probe.Ask(ctx, generator, traffic.Offer{
			Targets:   map[string]string{Trial: trial.URL, Control: control.URL},
			PerSecond: step.PerSecond,
		})
		if origin.IsZero() {
			origin = time.Now().Add(-from)
		}
		if step.Do != nil {
			step.Do(ctx)
		}
		to, held := r.hold(ctx, step, trialFailed, origin)
		if !held {
			lab.Check(r.lab.Hindrance(ctx), "scaling the model")
		}
		trialFailed = trialFailed || !held
		phases = append(phases, Phase{PerSecond: step.PerSecond, From: seconds(from), To: seconds(to), Event: step.Event})
	}
	requests := probe.Ask(ctx, generator, traffic.ReadTimeline{})
	arms := claim.Arms[Timeline]{
		Trial:   r.timeline(Trial, trial, origin, phases, requests),
		Control: r.timeline(Control, control, origin, phases, requests),
	}
	if trialFailed {
		lab.Check(arms.Control.CheckPace(), "the load did not run as designed")
	}
	return arms
}

// hold returns the end of the step's phase.
func (r *Rig) hold(ctx context.Context, step Step, trialFailed bool, origin time.Time) (to time.Duration, held bool) {
	began, hold := time.Now(), max(step.Hold, usualHold)
	var peeked time.Duration
	held = lab.WithinExactly(ctx, ReactsWithin+hold, "watching the replicas", func(ctx context.Context) (bool, error) {
		trial, _ := r.settled(Trial, step.Trial)
		control, err := r.settled(Control, step.Control)
		to = time.Since(origin)
		if trialFailed {
			trial = control
		}
		settled := min(trial, control, time.Since(began)) >= hold
		if !settled || step.Prompt == "" || trialFailed && step.Prompt == Trial {
			return settled, err
		}
		// The last second's requests may be in flight.
		to = (to - time.Second).Truncate(time.Second)
		if to == peeked {
			return false, err
		}
		peeked = to
		return r.endsPromptly(ctx, step, to), err
	})
	return to, held
}

func (r *Rig) endsPromptly(ctx context.Context, step Step, to time.Duration) bool {
	requests := probe.Ask(ctx, r.generator.Program(traffic.Program), traffic.Peek{From: to - judgedSeconds*time.Second})
	phase := Phase{To: seconds(to)}
	last := Timeline{Seconds: secondsOf(requests, step.Prompt, []Phase{phase})}.tail(phase)
	// A second that is short of requests has some that are still waiting.
	return !slices.ContainsFunc(last, func(s Second) bool { return !s.isPrompt() || s.Sent < step.PerSecond-1 })
}

func (r *Rig) timeline(model string, arm Arm, origin time.Time, phases []Phase, requests []traffic.Sent) Timeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := Timeline{Scaler: arm.Scaler, Phases: slices.Clone(phases), Seconds: secondsOf(requests, model, phases)}
	for _, m := range r.scales[model] {
		m.At = seconds(m.at.Sub(origin))
		t.Scales = append(t.Scales, m.Scale)
	}
	for i, p := range t.Phases {
		t.Phases[i].ReactedIn = max(0, math.Round(10*(t.scaleAt(p.To).At-p.From))/10)
	}
	return t
}

func seconds(d time.Duration) float64 { return d.Round(10 * time.Millisecond).Seconds() }
