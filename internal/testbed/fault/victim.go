package fault

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/haruspex/haruspex/framework/lab"
)

// victims are the claim's live pods in the order of their creation. Their names are random, and that order is not.
type victims struct {
	lab  *lab.Lab
	mu   sync.Mutex
	pods []*corev1.Pod
}

func watchForVictims(ctx context.Context, l *lab.Lab) *victims {
	watcher, err := l.Client.CoreV1().Pods(l.Namespace).Watch(ctx, l.OwnPods())
	lab.Check(err, "watching the claim's pods")
	v := &victims{lab: l}
	go func() { // ends with the claim's context
		for event := range watcher.ResultChan() {
			v.note(event)
		}
	}()
	return v
}

func (v *victims) note(event watch.Event) {
	p, isPod := event.Object.(*corev1.Pod)
	if !isPod {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	ended := p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
	if event.Type == watch.Deleted || ended || p.DeletionTimestamp != nil || len(p.Spec.SchedulingGates) > 0 {
		v.pods = slices.DeleteFunc(v.pods, func(known *corev1.Pod) bool { return known.UID == p.UID })
	} else if event.Type == watch.Added {
		v.pods = append(v.pods, p)
	}
}

// pick returns nil if there is no pod.
func (v *victims) pick(seed int64) *corev1.Pod {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.pods) == 0 {
		return nil
	}
	return v.pods[rand.New(rand.NewPCG(uint64(seed), 0)).IntN(len(v.pods))]
}

// choose picks a pod by the run's seed, and returns it once it runs.
func (v *victims) choose(ctx context.Context) *corev1.Pod {
	victim := v.pick(v.lab.Seed())
	if victim == nil {
		lab.Abandon("the claim has no pod for the fault to strike when its trial begins")
	}
	return v.lab.Adopt(victim).Running(ctx)
}

// struckContainer is the probe's, where the cluster may have put another first.
func struckContainer(p *corev1.Pod) string {
	if slices.ContainsFunc(p.Spec.Containers, func(c corev1.Container) bool { return c.Name == lab.ProbeContainer }) {
		return lab.ProbeContainer
	}
	return p.Spec.Containers[0].Name
}
