package resilience

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Each fault here returns once it has been seen to land and is undone. It notes what it saw in the episode.

const losesData = "a scale-down would delete its volumes, because its retention policy has whenScaled: Delete"

// strike applies a fault. guarded ends early if the errors pass the abort limit.
func (g *game) strike(ctx, guarded context.Context, next step, e *episode) error {
	switch next.Fault {
	case podKill:
		return g.killPod(guarded, e)
	case eviction:
		return g.evictPod(guarded, e)
	case drain:
		return g.drainNodes(guarded, e)
	case rollout:
		return g.restart(guarded, e)
	case scaleDown:
		return g.scale(guarded, g.Workload, g.pods, e.before.wanted()-1, e)
	case dependency:
		return g.loseDependency(guarded, next.Dependency, e)
	default:
		g.injectNative(ctx, guarded, next.Fault, e)
		return context.Cause(guarded)
	}
}

// killPod leaves a second of grace. With none, a StatefulSet could start the pod again while it still runs.
func (g *game) killPod(ctx context.Context, e *episode) error {
	victim := e.before.pods[0]
	options := metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(1)), Preconditions: &metav1.Preconditions{UID: &victim.UID},
	}
	if err := g.lab.Client.CoreV1().Pods(victim.Namespace).Delete(ctx, victim.Name, options); err != nil {
		return err
	}
	e.lifted = time.Now()
	if err := g.awaitGone(ctx, g.pods, victim); err != nil {
		return err
	}
	e.Landed = "the pod " + victim.Name + " has gone"
	return nil
}

func (g *game) awaitGone(ctx context.Context, pods *tracker, victims ...corev1.Pod) error {
	now, _, err := pods.await(ctx, timescale.Stretch(startsWithin), func(s snapshot) bool {
		return len(s.still(victims)) == 0
	})
	for err == nil && len(now.still(victims)) > 0 && now.isWindingDown() { // a grace period may be longer
		now, err = pods.next(ctx)
	}
	if left := now.still(victims); err == nil && len(left) > 0 {
		return fmt.Errorf("the pod %s has not gone", left[0].Name)
	}
	return err
}

func (g *game) change(ctx context.Context, change disrupt.Change) (session.Pending, error) {
	return session.From(ctx).Change(ctx, g.lab.Client, change)
}

// restart does what `kubectl rollout restart` does. It rolls back if it has to give up while old pods still run.
func (g *game) restart(ctx context.Context, e *episode) error {
	pending, err := g.change(ctx, disrupt.Change{Restart: &disrupt.Restart{
		Workload: g.Workload, From: e.before.state.Spec.Template.Annotations[disrupt.RestartedAt],
		To: time.Now().UTC().Format(time.RFC3339),
	}})
	if err == nil {
		err = g.awaitStopping(ctx, e, e.before.pods, nil)
	}
	if err != nil {
		return undoAfter(ctx, err, pending)
	}
	e.lifted = time.Now()
	if err := pending.Keep(); err != nil {
		return err
	}
	if err := g.awaitGone(ctx, g.pods, e.before.pods...); err != nil {
		return err
	}
	e.Landed = fmt.Sprintf("all %d pods were replaced", len(e.before.pods))
	return nil
}

// undoAfter returns a failure to undo in place of err, so that nothing hides it.
func undoAfter(ctx context.Context, err error, pending session.Pending) error {
	if undoErr := pending.Undo(ctx); undoErr != nil {
		return undoErr
	}
	return err
}

// scale holds a workload at fewer replicas for one period.
func (g *game) scale(ctx context.Context, w disrupt.Workload, pods *tracker, to int, e *episode) error {
	before, err := pods.next(ctx)
	switch {
	case err != nil:
		return err
	case before.state.LosesDataWhenScaled():
		return errors.New(losesData)
	case before.wanted() <= to:
		return fmt.Errorf("%s has %d replicas already", w, before.wanted())
	}
	pending, err := g.change(ctx, disrupt.Change{
		Scale: &disrupt.Scale{Workload: w, From: int32(before.wanted()), To: int32(to)},
	})
	if err == nil {
		err = g.holdScaled(ctx, pods, to)
	}
	if err == nil {
		e.Landed = fmt.Sprintf("%s had %d of its %d pods for %s", w, to, before.wanted(), g.Period)
	}
	return undoAfter(ctx, err, pending)
}

func (g *game) holdScaled(ctx context.Context, pods *tracker, to int) error {
	isOverruled := func(s snapshot) bool { return s.wanted() != to }
	now, landed, err := pods.await(ctx, timescale.Stretch(startsWithin), func(s snapshot) bool {
		return len(s.pods) <= to || isOverruled(s)
	})
	if err == nil && !landed {
		return errors.New("its pods have not gone")
	}
	if err == nil && !isOverruled(now) {
		now, _, err = pods.await(ctx, g.Period, isOverruled)
	}
	if err == nil && isOverruled(now) {
		return fmt.Errorf("something else, such as an autoscaler, set the replicas to %d", now.wanted())
	}
	return err
}

// loseDependency counts the fault as lasting until the dependency is ready again.
func (g *game) loseDependency(ctx context.Context, w disrupt.Workload, e *episode) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pods := track(ctx, g.lab.Client, w)
	if err := g.scale(ctx, w, pods, 0, e); err != nil {
		return err
	}
	now, isBack, err := pods.await(ctx, timescale.Stretch(startsWithin), snapshot.isSteady)
	if err == nil && !isBack {
		return fmt.Errorf("%s did not come back: %s", w, now.obstacle())
	}
	return err
}

func (g *game) lacksNative(ctx context.Context, name, node string) string {
	on := need.Cluster{Client: g.lab.Client, Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}}
	lacking, err := fault.Find(name).Available().Check(ctx, on)
	switch {
	case err != nil:
		return disclose.WithoutValues(err)
	case lacking != nil:
		return lacking.Finding
	default:
		return ""
	}
}

// injectNative strikes the node with the most pods, or the serving container of a pod there.
func (g *game) injectNative(ctx, guarded context.Context, name string, e *episode) {
	node := e.before.nodes()[0]
	victim := e.before.where(func(p corev1.Pod) bool { return p.Spec.NodeName == node })[0]
	victim.Spec.Containers = []corev1.Container{g.servingContainer(victim.Spec)}
	g.story.Inject(ctx, name, chaos.Target{Node: node, Pod: &victim, Expires: g.Period + timescale.Stretch(time.Minute)})
	if !slices.Contains([]string{chaos.ContainerKill, chaos.NodeRestart}, name) {
		chaos.Pause(guarded, g.Period)
	}
	e.lifted = time.Now()
	g.story.Heal(ctx)
	struck := g.story.Timeline().Faults
	e.Landed = "on " + node + ", " + struck[len(struck)-1].Landed
}
