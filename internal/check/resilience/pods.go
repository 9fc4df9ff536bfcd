package resilience

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/kube/podstate"
)

// owners finds the workloads of pods. Labels do not tell: the selectors of two workloads may overlap.
type owners struct {
	client kubernetes.Interface
	bySet  map[types.UID]disrupt.Workload
}

func newOwners(client kubernetes.Interface) owners {
	return owners{client, map[types.UID]disrupt.Workload{}}
}

// of returns the zero value for a pod of neither kind.
func (o owners) of(ctx context.Context, p corev1.Pod) (w disrupt.Workload, _ error) {
	owner := metav1.GetControllerOf(&p)
	switch {
	case owner == nil || owner.APIVersion != "apps/v1":
		return w, nil
	case owner.Kind == disrupt.StatefulSet:
		return disrupt.Workload{Kind: owner.Kind, Namespace: p.Namespace, Name: owner.Name}, nil
	case owner.Kind != "ReplicaSet":
		return w, nil
	}
	if w, known := o.bySet[owner.UID]; known {
		return w, nil
	}
	set, err := o.client.AppsV1().ReplicaSets(p.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return w, nil
	} else if err != nil {
		return w, err
	}
	if above := metav1.GetControllerOf(set); set.UID == owner.UID && above != nil && above.Kind == disrupt.Deployment {
		w = disrupt.Workload{Kind: above.Kind, Namespace: p.Namespace, Name: above.Name}
	}
	o.bySet[owner.UID] = w
	return w, nil
}

// snapshot is a workload and its pods, oldest first. It leaves out those that have ended.
type snapshot struct {
	// at is when the reading began.
	at    time.Time
	state disrupt.State
	pods  []corev1.Pod
}

func takeSnapshot(ctx context.Context, known owners, w disrupt.Workload) (s snapshot, err error) {
	s.at = time.Now()
	if s.state, err = w.Read(ctx, known.client); err != nil {
		return s, err
	}
	selector, err := metav1.LabelSelectorAsSelector(s.state.Spec.Selector)
	if err != nil {
		return s, err
	}
	pods, err := known.client.CoreV1().Pods(w.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: selector.String(), FieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return s, err
	}
	for _, p := range pods.Items {
		if owner, err := known.of(ctx, p); err != nil {
			return s, err
		} else if owner == w {
			s.pods = append(s.pods, p)
		}
	}
	slices.SortStableFunc(s.pods, func(a, b corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return s, nil
}

func isStopping(p corev1.Pod) bool { return p.DeletionTimestamp != nil }
func isServing(p corev1.Pod) bool  { return podstate.IsReady(&p) && !isStopping(p) }

func (s snapshot) where(holds func(corev1.Pod) bool) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(s.pods), func(p corev1.Pod) bool { return !holds(p) })
}

// still returns those of some earlier pods that are there now.
func (s snapshot) still(earlier []corev1.Pod) []corev1.Pod {
	return s.where(func(p corev1.Pod) bool {
		return slices.ContainsFunc(earlier, func(old corev1.Pod) bool { return old.UID == p.UID })
	})
}

func (s snapshot) ready() int  { return len(s.where(isServing)) }
func (s snapshot) wanted() int { return int(s.state.Spec.Replicas) }

// isSteady reports whether the workload has its replicas, all ready, and no other pod.
func (s snapshot) isSteady() bool { return s.ready() == s.wanted() && len(s.pods) == s.wanted() }

// isWindingDown is true while a pod uses its grace period, however long that is.
func (s snapshot) isWindingDown() bool {
	const lateness = time.Minute
	return slices.ContainsFunc(s.pods, func(p corev1.Pod) bool {
		return isStopping(p) && p.DeletionTimestamp.Add(lateness).After(s.at)
	})
}

func (s snapshot) lacksRoom() bool {
	return slices.ContainsFunc(s.pods, func(p corev1.Pod) bool { return podstate.Unschedulable(&p) != nil })
}

func (s snapshot) ranOutOfMemory() bool {
	return slices.ContainsFunc(s.pods, func(p corev1.Pod) bool {
		return slices.ContainsFunc(p.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
			return ended != nil && ended.Reason == "OOMKilled"
		})
	})
}

// nodes has those with the most pods first.
func (s snapshot) nodes() (names []string) {
	count := map[string]int{}
	for _, p := range s.pods {
		if count[p.Spec.NodeName]++; p.Spec.NodeName != "" && !slices.Contains(names, p.Spec.NodeName) {
			names = append(names, p.Spec.NodeName)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(count[b], count[a]) })
	return names
}

// obstacle says why the workload is not steady. It gives the kubelet's reasons, and not its messages, which may quote
// the user's values.
func (s snapshot) obstacle() string {
	tally := fmt.Sprintf("%d of %d replicas are ready", s.ready(), s.wanted())
	for _, p := range s.pods {
		if err := podstate.Unschedulable(&p); err != nil {
			return fmt.Sprintf("%s, and %s fits on no node: %.300s", tally, p.Name, err)
		}
		for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			if waiting := status.State.Waiting; waiting != nil {
				return fmt.Sprintf("%s, and the container %s of %s is in %s", tally, status.Name, p.Name, waiting.Reason)
			}
		}
	}
	return tally
}

// workersAmong returns the nodes that take a pod with no tolerations.
func workersAmong(nodes []corev1.Node) []corev1.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node corev1.Node) bool {
		return !placement.IsReady(&node) || len(node.Spec.Taints) > 0 || node.Spec.Unschedulable
	})
}
