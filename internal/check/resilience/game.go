package resilience

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const (
	startsWithin = 5 * time.Minute
	// warmsUpWithin is for a service whose pods are ready before they answer.
	warmsUpWithin = time.Minute
	// calmFor is how long all must be well, beyond a request's time-out, before a period ends.
	calmFor = time.Second
)

// game is a game day, in a worker.
type game struct {
	plan
	lab  *lab.Lab
	pods *tracker
	load *load
	// workers counts the nodes that take pods, on a cluster of ours.
	workers int
	// story is for the faults that act inside a node.
	story *chaos.Story
}

// episode is a period while it is played.
type episode struct {
	period
	before snapshot
	// servesOnFor is how long a preStop hook is known to keep a stopping pod at work.
	servesOnFor time.Duration
	// lifted is when the fault stopped acting.
	from, lifted, until time.Time
}

// play runs in a worker.
func play(ctx context.Context, l *lab.Lab) claim.Arms[day] {
	g := &game{plan: check.WorkerInput[plan](ctx), lab: l}
	g.pods = track(ctx, l.Client, g.Workload)
	first := g.prepare(ctx)
	control := day{
		Service: g.service(), Objectives: g.Objectives, Protocol: g.Load.Protocol, PerSecond: g.Load.PerSecond,
		OnUsersCluster: g.OnUsersCluster,
	}
	trial := control
	trial.Workload, trial.Gaps = g.describe(first), g.Gaps

	last := g.keepQuiet(ctx)
	control.Periods = []period{last.period}
	played, stopped := []episode{last}, ""
	if control.whyNotQuiet() != nil {
		stopped = "the service missed an objective with no fault"
	}
	for _, next := range g.Faults {
		if stopped != "" {
			trial.Periods = append(trial.Periods, period{Fault: next.String(), Untried: stopped})
			continue
		}
		last, stopped = g.playFault(ctx, next, last.until)
		played, trial.Periods = append(played, last), append(trial.Periods, last.period)
	}
	lab.Check(context.Cause(ctx), "playing the game day")
	requests, _ := g.load.soFar() // a period that lacks its part says so
	trial.Timeline = timelineOf(requests, g.pods.history(), played)
	return claim.Arms[day]{Trial: trial, Control: control}
}

// prepare returns once the workloads are steady and the load is answered.
func (g *game) prepare(ctx context.Context) snapshot {
	for _, w := range g.workloads()[1:] {
		waiting, stop := context.WithCancel(ctx)
		g.awaitStart(waiting, w, track(waiting, g.lab.Client, w))
		stop()
	}
	first := g.awaitStart(ctx, g.Workload, g.pods)
	isUnselected := func(p corev1.Pod) bool { return !g.Selector.AsSelector().Matches(labels.Set(p.Labels)) }
	if slices.ContainsFunc(first.pods, isUnselected) {
		g.addGap(g.workloadObject(), excuseRouting, "the Service selects only some of its pods"+mayMissVictim)
	}
	node := g.lab.Node.Name
	if !g.OnUsersCluster {
		node = g.surveyNodes(ctx)
	}
	if slices.ContainsFunc(g.Faults, func(s step) bool { return slices.Contains(nativeFaults, s.Fault) }) {
		g.story = chaos.Begin(ctx, g.lab)
	}
	g.load = g.startLoad(ctx, node)
	_, err := g.awaitCalm(ctx, time.Now(), time.Now().Add(timescale.Stretch(warmsUpWithin)))
	lab.Check(err, "waiting for the service to answer") // if it never does, the quiet period shows how it fails
	return first
}

func (g *game) awaitStart(ctx context.Context, w disrupt.Workload, pods *tracker) snapshot {
	isDecided := func(s snapshot) bool { return s.isSteady() || g.neverStarts(s) }
	now, _, err := pods.await(ctx, timescale.Stretch(startsWithin), isDecided)
	lab.Check(err, "waiting for "+w.String())
	if now.wanted() == 0 {
		lab.Abandon("%s has no replicas", w)
	}
	if !now.isSteady() {
		lab.Abandon("%s is not ready before any fault: %s", w, now.obstacle())
	}
	return now
}

// neverStarts saves the wait where nothing will add a node or an object.
func (g *game) neverStarts(s snapshot) bool {
	const fairTry = 30 * time.Second
	const mostRestarts = 4 // a program may crash until its database is up
	if g.OnUsersCluster || s.at.Sub(s.state.CreationTimestamp.Time) < timescale.Stretch(fairTry) {
		return false
	}
	return s.lacksRoom() || len(s.pods) == 0 || slices.ContainsFunc(s.pods, func(p corev1.Pod) bool {
		return slices.ContainsFunc(p.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			lacksConfig := c.State.Waiting != nil && c.State.Waiting.Reason == "CreateContainerConfigError"
			return lacksConfig || c.RestartCount > mostRestarts
		})
	})
}

// surveyNodes returns the control plane's node. No fault strikes that, so the load comes from there.
func (g *game) surveyNodes(ctx context.Context) string {
	nodes, err := g.lab.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the nodes")
	g.workers = len(workersAmong(nodes.Items))
	for _, node := range nodes.Items {
		if _, isControlPlane := node.Labels["node-role.kubernetes.io/control-plane"]; isControlPlane {
			return node.Name
		}
	}
	return g.lab.Node.Name
}

func (g *game) keepQuiet(ctx context.Context) episode {
	e := episode{from: time.Now()}
	chaos.Pause(ctx, g.Period)
	e.until = time.Now()
	lab.Check(g.measure(ctx, &e), "measuring the period with no fault")
	return e
}

func (g *game) measure(ctx context.Context, e *episode) error {
	requests, err := g.load.until(ctx, e.until)
	if err == nil {
		e.measure(requests, g.pods.history(), g.tolerance())
	}
	return err
}

func (g *game) tolerance() tolerance {
	return tolerance{errorsPercent: g.Objectives.ErrorsPercent, calmFor: g.Load.Timeout + calmFor}
}

// playFault starts its period where the last one ended, so that every request counts in one.
// stopped says why no other fault may follow.
func (g *game) playFault(ctx context.Context, next step, from time.Time) (e episode, stopped string) {
	e = episode{period: period{Fault: next.String()}, from: from, until: from}
	if e.Untried = g.lookBefore(ctx, next, &e); e.Untried != "" {
		return e, ""
	}
	guarded, release := g.load.guard(ctx, g.AbortPercent)
	defer release()
	err := g.strike(ctx, guarded, next, &e)
	if e.lifted.IsZero() {
		e.lifted = time.Now()
	}
	if stuck, isStuck := errors.AsType[stuckError](err); isStuck {
		e.Stuck, e.LacksRoom, err = stuck.why, stuck.lacksRoom, nil
	}
	deadline := e.lifted.Add(seconds(g.Objectives.RecoverySeconds))
	calm, calmErr := g.awaitCalm(ctx, from.Add(g.Period), deadline)
	e.until, e.Recovered = time.Now(), calm
	e.Aborted = errors.Is(context.Cause(guarded), errAborted)
	if errors.Is(err, errAborted) {
		err = nil
	}
	after := g.pods.last()
	if !calm && after.lacksRoom() {
		e.LacksRoom = true
	}
	if g.HasOurMemoryLimit && after.ranOutOfMemory() {
		err = errors.Join(err, errors.New("a container outgrew the memory limit that Haruspex gave it; give it its own"))
	}
	if err = errors.Join(err, calmErr, g.measure(ctx, &e)); err != nil {
		e.Unfinished = disclose.WithoutValues(err)
	}
	switch {
	case e.Aborted:
		return e, fmt.Sprintf("%s under %s", errAborted, next)
	case err != nil:
		return e, fmt.Sprintf("%s could not be finished", next)
	case !calm:
		return e, fmt.Sprintf("the service did not recover from %s", next)
	default:
		return e, ""
	}
}

// lookBefore notes how the workload stands, and says why the fault cannot be applied, if so.
func (g *game) lookBefore(ctx context.Context, next step, e *episode) (obstacle string) {
	before, isSteady, err := g.pods.await(ctx, seconds(g.Objectives.RecoverySeconds), snapshot.isSteady)
	if err == nil {
		e.Budgets, err = g.readBudgets(ctx, before)
	}
	e.before, e.Replicas, e.Nodes = before, before.wanted(), len(before.nodes())
	if next.Fault != podKill {
		e.servesOnFor = time.Duration(g.describe(before).SleepSeconds) * time.Second
	}
	switch {
	case err != nil:
		return disclose.WithoutValues(err)
	case !isSteady || before.wanted() == 0:
		return "the workload was not steady: " + before.obstacle()
	case (next.Fault == drain || slices.Contains(nodeFaults, next.Fault)) && !g.OnUsersCluster && g.workers < 2:
		return "the cluster has no second worker; create it with --kind-config kind-configs/two-workers.yaml"
	case next.Fault == rollout && !before.state.RestartsByItself():
		return "the workload is paused, or its update strategy does not replace every pod by itself"
	case next.Fault == scaleDown && before.wanted() < 2:
		return "the workload has one replica"
	case next.Fault == scaleDown && before.state.LosesDataWhenScaled():
		return losesData
	case slices.Contains(nativeFaults, next.Fault):
		return g.lacksNative(ctx, next.Fault, before.nodes()[0])
	default:
		return ""
	}
}

// awaitCalm waits until the workload is whole and the requests succeed, and at least until a moment.
// It gives up if that is not so at the deadline.
func (g *game) awaitCalm(ctx context.Context, notBefore, deadline time.Time) (calm bool, _ error) {
	for since := time.Now(); ; {
		now, err := g.pods.next(ctx)
		if err != nil {
			return false, err
		}
		requests, err := g.load.until(ctx, now.at)
		if err != nil {
			return false, err
		}
		isWhole := now.ready() >= now.wanted()
		isWell := isWhole && requests.isWell(requests.through, g.tolerance())
		if !isWhole || now.isWindingDown() {
			calm = false
		}
		if !isWell || now.isWindingDown() {
			since = now.at
		}
		if now.at.Sub(since) >= g.tolerance().calmFor { // later failures count only as errors
			calm = true
		}
		if gaveUp := !isWell && now.at.After(deadline); now.at.After(notBefore) && (calm || gaveUp) {
			return calm, nil
		}
	}
}

func (g *game) workloadObject() reports.Object { return g.object(g.Workload.Kind, g.Workload.Name) }
