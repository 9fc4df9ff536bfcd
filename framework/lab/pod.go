package lab

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/session"
)

// ProbeContainer is the name of the probe's container. It is the first, until a cluster injects another.
const ProbeContainer = session.ProbeContainer

// Pod is a pod that runs the probe. It is a probe.Target. Whatever needs it
// running waits for that, so pods that are made together start together.
type Pod struct {
	Name, Namespace string

	lab     *Lab
	running *corev1.Pod
	line    line
}

// PodSpec returns a pod for the lab's node without creating it. Its name is also its process's marker.
func (l *Lab) PodSpec(options ...pod.Option) *corev1.Pod {
	return l.session.ProbePod(l.Namespace, append([]pod.Option{pod.OnNode(l.Node.Name)}, options...)...)
}

// Pod creates a pod on the lab's node.
func (l *Lab) Pod(ctx context.Context, options ...pod.Option) *Pod {
	spec := l.PodSpec(options...)
	if spec.Namespace == l.Namespace {
		spec.OwnerReferences = append(spec.OwnerReferences, l.podOwners...)
	}
	created := Create(ctx, l, l.Client.CoreV1().Pods(spec.Namespace), spec)
	l.session.Trail.AddPod(spec, created)
	return l.Adopt(created)
}

// Adopt wraps a pod from PodSpec that was created some other way.
func (l *Lab) Adopt(created *corev1.Pod) *Pod {
	return &Pod{Name: created.Name, Namespace: created.Namespace, lab: l}
}

// Running waits for the pod's containers to run, and returns the pod as it was then.
func (p *Pod) Running(ctx context.Context) *corev1.Pod {
	if p.running == nil {
		p.running = p.Await(ctx, "start", func(current *corev1.Pod) bool {
			statuses := current.Status.ContainerStatuses
			return len(statuses) > 0 &&
				!slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.State.Running == nil })
		})
		p.lab.probed.Store(p.running.Spec.NodeName, true)
	}
	return p.running
}

// Ready waits for the pod's readiness probes to pass.
func (p *Pod) Ready(ctx context.Context) *corev1.Pod {
	return p.Await(ctx, "be ready", podstate.IsReady)
}

// Ended waits for the first container to end, and returns how it did.
func (p *Pod) Ended(ctx context.Context) *corev1.ContainerStateTerminated {
	ending := func(current *corev1.Pod) *corev1.ContainerStateTerminated {
		return Status(current, ProbeContainer).State.Terminated
	}
	return ending(p.Await(ctx, "end", func(current *corev1.Pod) bool { return ending(current) != nil }))
}

// Delete asks for the pod to go, and does not wait.
func (p *Pod) Delete(ctx context.Context) {
	Check(p.lab.Client.CoreV1().Pods(p.Namespace).Delete(ctx, p.Name, metav1.DeleteOptions{}), "deleting the pod "+p.Name)
}

// Gone waits for a pod that is being deleted to be no more.
func (p *Pod) Gone(ctx context.Context) {
	Await(ctx, "the pod "+p.Name+" to go", func(ctx context.Context) (bool, error) {
		_, err := p.lab.Client.CoreV1().Pods(p.Namespace).Get(ctx, p.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return true, nil
		}
		return false, err
	})
}

// Get returns the pod as it is now.
func (p *Pod) Get(ctx context.Context) *corev1.Pod {
	current, err := p.lab.Client.CoreV1().Pods(p.Namespace).Get(ctx, p.Name, metav1.GetOptions{})
	Check(err, "reading the pod "+p.Name)
	return current
}

// Status returns a container's status, init containers included, or the zero value if it has none yet.
func Status(current *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range slices.Concat(current.Status.InitContainerStatuses, current.Status.ContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// Container returns a pod's container by name, init containers included, or the zero value if it has none.
func Container(current *corev1.Pod, name string) corev1.Container {
	for _, container := range slices.Concat(current.Spec.InitContainers, current.Spec.Containers) {
		if container.Name == name {
			return container
		}
	}
	return corev1.Container{}
}

// OthersRunning names a pod's running containers, apart from the probe's and these. They are the cluster's.
func OthersRunning(current *corev1.Pod, own ...string) []string {
	var others []string
	for _, status := range slices.Concat(current.Status.InitContainerStatuses, current.Status.ContainerStatuses) {
		if status.State.Running != nil && status.Name != ProbeContainer && !slices.Contains(own, status.Name) {
			others = append(others, status.Name)
		}
	}
	return others
}

// Log returns what a container has printed.
func (p *Pod) Log(ctx context.Context, container string) []byte {
	options := &corev1.PodLogOptions{Container: container}
	log, err := p.lab.Client.CoreV1().Pods(p.Namespace).GetLogs(p.Name, options).DoRaw(ctx)
	Check(err, "reading the log of "+container)
	return log
}

// Await returns the pod once it satisfies done, and gives up at once on a pod that never will.
// what reads like "start".
func (p *Pod) Await(ctx context.Context, what string, done func(*corev1.Pod) bool) *corev1.Pod {
	var current *corev1.Pod
	var patience podstate.Patience
	changes := follower{pod: p}
	defer changes.stop()
	Await(ctx, fmt.Sprintf("the pod %s to %s", p.Name, what), func(ctx context.Context) (bool, error) {
		var err error
		current, err = changes.next(ctx)
		if err != nil || done(current) {
			return true, err
		}
		if err := podstate.Stuck(current); err != nil {
			p.awaitWarning(ctx)
			return false, err
		}
		if !p.lab.OnExistingCluster() { // on a cluster of ours, only a fault or a busy node holds a pod up, and that ends
			changes.watchFrom(ctx, current)
			return false, nil
		}
		return false, patience.Check(func() error { return podstate.Hindrance(ctx, p.lab.Client, current) })
	})
	session.BeforeUsing(ctx, current)
	return current
}

// awaitWarning gives the event that explains a failure time to arrive; it travels apart from the status.
func (p *Pod) awaitWarning(ctx context.Context) {
	about := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + p.Name}
	_ = poll(ctx, eventWithin, func(ctx context.Context) (bool, error) {
		events, err := p.lab.Client.CoreV1().Events(p.Namespace).List(ctx, about)
		return err == nil && len(events.Items) > 0, err
	})
}

// Process is the pod's main process as the node sees it.
func (p *Pod) Process(ctx context.Context) Process {
	p.Running(ctx)
	p.lab.Node.AwaitProcess(ctx, p.Name)
	return p.lab.Node.Find(ctx, p.Name)
}

// VolumeOnDisk is where the kubelet keeps one of the pod's volumes. plugin is such as "empty-dir" or "secret".
func (p *Pod) VolumeOnDisk(ctx context.Context, plugin, volume string) string {
	return fmt.Sprintf("/var/lib/kubelet/pods/%s/volumes/kubernetes.io~%s/%s", p.Running(ctx).UID, plugin, volume)
}
