package fault

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/workload"
)

// sign returns what shows that a fault has landed or healed, or else an error that says what does not.
// Those here need no way into the node.
type sign = func(context.Context) (string, error)

func both(first, second sign) sign {
	return func(ctx context.Context) (string, error) {
		one, err := first(ctx)
		if err != nil {
			return "", err
		}
		other, err := second(ctx)
		return one + ", and " + other, err
	}
}

func isRestarted(p *lab.Pod, before *corev1.Pod) sign {
	return func(ctx context.Context) (string, error) { return restartOf(before, p.Get(ctx)) }
}

func restartOf(before, now *corev1.Pod) (string, error) {
	name := struckContainer(before)
	status := lab.Status(now, name)
	switch {
	case status.State.Running != nil && status.ContainerID == lab.Status(before, name).ContainerID:
		return "", errors.New("the container still runs")
	case status.State.Running != nil:
		return "a new container runs in its place", nil
	case status.State.Terminated != nil && now.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return "the container has ended, and its pod does not restart it", nil
	default:
		return "", errors.New("no new container runs")
	}
}

// pressureIs has the thresholds of fault.sh.
func pressureIs(wanted bool, fault string, p probe.Target) sign {
	return func(ctx context.Context) (string, error) {
		load := probe.Ask(ctx, p, workload.MeasureLoad{})
		pressed, seen := load.CorePercent >= 25, fmt.Sprintf("the pod uses %d%% of a core", load.CorePercent)
		if fault == MemoryPressure {
			pressed, seen = load.MiB >= 448, fmt.Sprintf("the pod holds %d MiB", load.MiB)
		}
		if pressed != wanted {
			return "", errors.New(seen)
		}
		return seen, nil
	}
}
