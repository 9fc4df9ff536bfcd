package fault

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/protocol/wire"
	"github.com/haruspex/haruspex/internal/session"
)

// podByPod is --under for a network fault of Chaos Mesh, which strikes pods and not nodes.
//
// A fault that blocked the trial and spared the control would pass for the protection. So each of the claim's pods on
// its node gets the fault before it is first used, and keeps it to the end.
type podByPod struct {
	series *Series
	fault  *Fault
	on     Target

	mu sync.Mutex
	// connected are the pods that have had an address on the node.
	connected []*corev1.Pod
	struck    map[ktypes.UID]bool
}

func underPodByPod(ctx context.Context, series *Series, f *Fault, on Target, observe func(context.Context)) Exposure {
	e := &podByPod{series: series, fault: f, on: on, struck: map[ktypes.UID]bool{}}
	watcher := e.watchNewPods(ctx)
	defer watcher.Stop()
	observe(session.WithPodHook(ctx, func(p *corev1.Pod) { e.strike(ctx, p) }))
	select {
	case <-watcher.Done():
		lab.Abandon("the watch on the claim's pods failed, so one may have run without the fault %s", f.Name)
	default:
	}
	ended, missed := time.Now(), e.missed()
	if missed == "" && f.Name == PartitionNodes {
		missed = e.pathThroughService(ctx)
	}
	if len(series.faults) == 0 {
		return Exposure{Missed: missed}
	}
	for _, i := range series.faults {
		eventually(ctx, landsWithin, "the fault "+f.Name+" did not last as long as the trial", i.landed)
	}
	series.Heal(ctx)
	record := series.faults[0].record
	record.Target = fmt.Sprintf("the claim's pods on %s, %d in all", on.Node, len(series.faults))
	record.TrialFrom, record.TrialUntil = record.LandedAt, series.Seconds(ended)
	return Exposure{Fault: &record, Missed: missed}
}

// watchNewPods notes the run's pods in every namespace, since a claim may have several. Those that exist now are not
// the claim's. The watch is resumed if it is cut, as a load balancer does to an idle one.
func (e *podByPod) watchNewPods(ctx context.Context) *watchtools.RetryWatcher {
	pods, own := e.series.lab.Client.CoreV1().Pods(""), e.series.lab.OwnPods()
	earlier, err := pods.List(ctx, own)
	lab.Check(err, "listing the run's pods")
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, earlier.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = own.LabelSelector
			return pods.Watch(ctx, options)
		},
	})
	lab.Check(err, "watching the claim's pods")
	go func() {
		for event := range watcher.ResultChan() {
			p, isPod := event.Object.(*corev1.Pod)
			if isPod && !slices.ContainsFunc(earlier.Items, func(old corev1.Pod) bool { return old.UID == p.UID }) {
				e.note(p)
			}
		}
	}()
	return watcher
}

// note reports whether the pod is one that the fault must reach.
func (e *podByPod) note(p *corev1.Pod) bool {
	if p.Spec.NodeName != e.on.Node || p.Status.PodIP == "" {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.ContainsFunc(e.connected, func(known *corev1.Pod) bool { return known.UID == p.UID }) {
		e.connected = append(e.connected, p)
	}
	return true
}

func (e *podByPod) strike(ctx context.Context, p *corev1.Pod) {
	if !e.note(p) || p.Status.Phase != corev1.PodRunning || e.outOfReach(p) != "" {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.struck[p.UID] {
		e.series.Inject(ctx, e.fault.Name, Target{Node: e.on.Node, Pod: p, Expires: e.on.Expires})
		e.struck[p.UID] = true
	}
}

// outOfReach says why the fault would not cover all of a pod's traffic, or is "".
func (e *podByPod) outOfReach(p *corev1.Pod) string {
	actsAtOnce := func(c corev1.Container) bool { return len(c.Args) > 0 && c.Args[0] == wire.Do }
	switch {
	case p.Spec.HostNetwork:
		return "it uses the node's network"
	case slices.ContainsFunc(slices.Concat(p.Spec.InitContainers, p.Spec.Containers), actsAtOnce):
		return "it acts as soon as it starts"
	case e.fault.Name == PartitionNodes && p.Spec.RuntimeClassName != nil:
		return "a sandboxed runtime bypasses the firewall rules in a pod"
	default:
		return ""
	}
}

// missed says why the claim was not under the fault, or is "".
func (e *podByPod) missed() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.connected) == 0 {
		return "Chaos Mesh strikes only pods with " + e.fault.Name + ", and the claim ran none on its node"
	}
	for _, p := range e.connected {
		if why := e.outOfReach(p); why != "" {
			return fmt.Sprintf("Chaos Mesh cannot strike the %s with %s: %s", titleOf(p), e.fault.Name, why)
		}
		if !e.struck[p.UID] {
			return fmt.Sprintf("the %s ran without the fault %s", titleOf(p), e.fault.Name)
		}
	}
	return ""
}

// pathThroughService looks for a way round a partition. Inside a pod, where Chaos Mesh filters, a packet for a Service
// has no node's or pod's address yet.
func (e *podByPod) pathThroughService(ctx context.Context) string {
	l := e.series.lab
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.connected {
		services, err := l.Client.CoreV1().Services(p.Namespace).List(ctx, l.OwnPods())
		lab.Check(err, "listing the claim's Services")
		if len(services.Items) > 0 {
			return "Chaos Mesh cannot cut the traffic that goes through the Service " + services.Items[0].Name
		}
	}
	return ""
}
