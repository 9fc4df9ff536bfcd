package resilience

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	// drainedInTurn is 2 because a budget matters only when the next drain starts before the last one's pods are back.
	drainedInTurn = 2
	// hopelessAfter is how long a fault is pressed while nothing is under way that could let it go on.
	hopelessAfter = 10 * time.Second
	evictEvery    = time.Second
)

// stuckError is a fault that the workload does not let finish.
type stuckError struct {
	why       string
	lacksRoom bool
}

func (s stuckError) Error() string { return s.why }

func (g *game) evictPod(ctx context.Context, e *episode) error {
	victims := e.before.pods[:1]
	if err := g.awaitStopping(ctx, e, victims, g.evict); err != nil {
		return err
	}
	e.lifted = time.Now()
	if err := g.awaitGone(ctx, g.pods, victims...); err != nil {
		return err
	}
	e.Landed = "the pod " + victims[0].Name + " was evicted"
	return nil
}

// drainNodes drains as an upgrade does: it goes on to the next node once the pods have left the last.
func (g *game) drainNodes(ctx context.Context, e *episode) error {
	nodes := e.before.nodes()
	nodes = nodes[:min(len(nodes), drainedInTurn)]
	for _, node := range nodes {
		cordon, err := g.change(ctx, disrupt.Change{Cordon: &disrupt.Cordon{Node: node, RunID: g.lab.RunID()}})
		if err == nil {
			err = g.empty(ctx, node, e)
		}
		if err = undoAfter(ctx, err, cordon); err != nil {
			return err
		}
	}
	e.Landed = "its pods left " + strings.Join(nodes, ", and then ")
	return nil
}

// empty evicts only the workload's pods. It has a second go, for a pod that was placed just as the cordon came.
func (g *game) empty(ctx context.Context, node string, e *episode) error {
	for round := 1; ; round++ {
		now, err := g.pods.next(ctx)
		if err != nil {
			return err
		}
		victims := now.where(func(p corev1.Pod) bool { return p.Spec.NodeName == node })
		if len(victims) == 0 {
			return nil
		}
		if round > 2 {
			return stuckError{why: "its pods come back to the node " + node + " although it is cordoned"}
		}
		if err := g.awaitStopping(ctx, e, victims, g.evict); err != nil {
			return err
		}
		if err := g.awaitGone(ctx, g.pods, victims...); err != nil {
			return err
		}
	}
}

// evict does not mind a budget's refusal, which may end.
func (g *game) evict(ctx context.Context, p corev1.Pod) error {
	err := g.lab.Client.PolicyV1().Evictions(p.Namespace).Evict(ctx, &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.UID}},
	})
	switch {
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return nil
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause),
		strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

// awaitStopping returns once all the victims are stopping or gone. It calls push, if set, for each that is neither.
func (g *game) awaitStopping(
	ctx context.Context, e *episode, victims []corev1.Pod, push func(context.Context, corev1.Pod) error,
) error {
	lastProgress, lastHope := time.Now(), time.Now()
	var lastPush time.Time
	for {
		now, err := g.pods.next(ctx)
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(now.still(victims), isStopping)
		if len(left) == 0 {
			return nil
		}
		progressed := len(left) < len(victims) || now.isWindingDown()
		if progressed {
			victims, lastProgress = left, now.at
		}
		isBlocked := push != nil && now.isSteady()
		findsNoNode := !g.OnUsersCluster && now.lacksRoom() // the user's cluster may add one
		if hopeless := isBlocked || findsNoNode; progressed || !hopeless {
			lastHope = now.at
		}
		if now.at.Sub(lastHope) > timescale.Stretch(hopelessAfter) || now.at.Sub(lastProgress) > g.patience(now) {
			return g.giveUp(ctx, e, now, isBlocked)
		}
		if push == nil || time.Since(lastPush) < evictEvery {
			continue
		}
		for _, p := range left {
			if err := push(ctx, p); err != nil {
				return err
			}
		}
		lastPush = time.Now()
	}
}

// patience is how long it may take until one more pod can be stopped.
func (g *game) patience(now snapshot) time.Duration {
	minReady := time.Duration(now.state.Spec.MinReadySeconds) * time.Second
	return max(seconds(g.Objectives.RecoverySeconds), 2*timescale.Stretch(hopelessAfter)) + minReady
}

func (g *game) giveUp(ctx context.Context, e *episode, now snapshot, isBlocked bool) (err error) {
	if !isBlocked {
		return stuckError{why: "it made no progress: " + now.obstacle(), lacksRoom: now.lacksRoom()}
	}
	if e.Budgets, err = g.readBudgets(ctx, now); err != nil {
		return err
	}
	e.Blocked = true
	return stuckError{why: fmt.Sprintf("every eviction was refused, although all %d replicas were ready", now.wanted())}
}
