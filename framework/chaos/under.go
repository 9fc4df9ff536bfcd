package chaos

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"
	corev1 "k8s.io/api/core/v1"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/reports"
)

// outageLasts is how long --under keeps up a fault under which hardly a claim could go on. Leaders lose their leases after 10 s.
const outageLasts = 8 * time.Second

// Under calls observe during a fault, for `run --under`. The record's times are from the start.
//
// A fault on a pod strikes one of those that observe makes, chosen by the seed. Any other lands just before observe begins.
// An outage ends by itself, and any other lasting fault must still be in force when observe ends.
func Under(ctx context.Context, l *lab.Lab, name string, limit time.Duration, observe func()) reports.Fault {
	f, story := Find(name), Begin(ctx, l)
	on := Target{Node: l.Node.Name, Expires: limit}
	if f.outage {
		on.Expires = outageLasts
	}
	var injection *Injection
	if _, isMesh := injectorFor(ctx, l, f, on).(mesh); name == PodKill || name == ContainerKill || isMesh && meshSpecs[name].kind == "NetworkChaos" {
		injection = story.strikeDuring(ctx, name, on, observe)
	} else {
		injection = story.Inject(ctx, name, on)
		observe()
	}
	if !f.instant && !f.outage {
		eventually(ctx, landsWithin, "the fault "+name+" did not last as long as the claim", injection.landed)
	}
	story.Heal(ctx)
	return injection.record
}

func (s *Story) strikeDuring(ctx context.Context, name string, on Target, observe func()) (injection *Injection) {
	observing, observed := context.WithCancel(ctx)
	watcher, err := s.lab.Client.CoreV1().Pods(s.lab.Namespace).Watch(observing, s.lab.OwnPods())
	var striking sync.WaitGroup
	defer striking.Wait()
	defer observed()
	lab.Check(err, "watching the claim's pods")
	striking.Go(func() {
		defer ginkgo.GinkgoRecover()
		if on.Pod = chooseVictim(watcher.ResultChan(), s.lab.Seed()); on.Pod != nil {
			injection = s.Inject(ctx, name, on)
		}
	})
	observe()
	ended := s.Seconds(time.Now())
	observed()
	striking.Wait()
	if injection == nil || injection.record.LandedAt > ended {
		lab.Abandon("the claim ended before the fault %s could land on a pod of its own", name)
	}
	return injection
}

// chooseVictim picks among the pods that exist when the first of them runs, by the order of their making, and returns it once it runs.
func chooseVictim(events <-chan watch.Event, seed int64) *corev1.Pod {
	var made []ktypes.UID
	var victim ktypes.UID
	for event := range events {
		p, ok := event.Object.(*corev1.Pod)
		if !ok {
			continue
		}
		if event.Type == watch.Added {
			made = append(made, p.UID)
		}
		if p.Status.Phase != corev1.PodRunning {
			continue
		}
		if victim == "" {
			victim = made[rand.New(rand.NewPCG(uint64(seed), 0)).IntN(len(made))]
		}
		if p.UID == victim {
			return p
		}
	}
	return nil
}
