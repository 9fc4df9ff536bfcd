// Package chaos lets a claim inject faults into the run's own nodes and pods, and record what it saw meanwhile.
// docs/chaos.md gives the method.
package chaos

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/reports"
)

// The faults on pods, nodes and the network.
// `haruspex list faults` also shows those on a component, such as "kubelet-restart".
const (
	PodKill               = fault.PodKill
	ContainerKill         = fault.ContainerKill
	NodeRestart           = fault.NodeRestart
	PartitionNodes        = fault.PartitionNodes
	PartitionControlPlane = fault.PartitionControlPlane
	PacketLoss            = fault.PacketLoss
	BandwidthLimit        = fault.BandwidthLimit
	Delay                 = fault.Delay
	CPUPressure           = fault.CPUPressure
	MemoryPressure        = fault.MemoryPressure
)

// Needs returns all that the faults take, for a claim that injects them. It panics on an unknown name.
func Needs(names ...string) []need.Need {
	var needs []need.Need
	for _, name := range names {
		f := fault.Find(name)
		if f == nil {
			panic(fmt.Sprintf("there is no fault %q", name))
		}
		needs = append(needs, f.Needs...)
		needs = append(needs, f.Available())
	}
	return needs
}

// Target is what a fault is aimed at. The zero value is the lab's node.
type Target struct {
	Node string
	// Pod is for PodKill and ContainerKill.
	Pod *corev1.Pod
	// Expires is when the fault ends by itself. It defaults to two minutes.
	Expires time.Duration
}

// Story is the faults and the observations of one claim, on one clock.
type Story struct{ faults *fault.Series }

// Begin starts the clock, once the cluster is healthy.
func Begin(ctx context.Context, l *lab.Lab) *Story { return &Story{faults: fault.Begin(ctx, l)} }

// Inject returns once the fault is seen to have landed. If it is not, the claim is inconclusive.
func (s *Story) Inject(ctx context.Context, name string, on Target) {
	s.faults.Inject(ctx, name, fault.Target(on))
}

// Heal undoes every fault so far, and returns once each is seen to be gone and the cluster is healthy.
func (s *Story) Heal(ctx context.Context) { s.faults.Heal(ctx) }

// Seconds places a moment in the story.
func (s *Story) Seconds(moment time.Time) float64 { return s.faults.Seconds(moment) }

// Timeline returns the faults so far, with the events of one arm.
func (s *Story) Timeline(events ...Event) Timeline {
	return Timeline{Faults: s.faults.Records(), Events: events}
}

// Pause lets a fault last. Here the time itself is what is tested.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Suffer is a Premise for evidence that has a Timeline as its field of that name:
// these faults landed in this order, and healed.
func Suffer(names ...string) types.GomegaMatcher {
	return HaveField("Timeline.Faults",
		Show(fmt.Sprint("the faults ", names, " to land and heal"), func(faults []reports.Fault) bool {
			return slices.EqualFunc(faults, names, func(f reports.Fault, name string) bool {
				return f.Name == name && f.LandedAndHealed()
			})
		}))
}
