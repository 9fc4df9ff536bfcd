package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/nodeagent"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// The control's limit leaves room for the exec that brings the request, and not for all the children.
const children, room = 100, 50

// brood is what came of one sandbox's attempt to start that many children.
type brood struct {
	workload.Forked
	// Limit is that of the pod's cgroup or the workload's on the node, or 0 if they have none.
	Limit int `json:"limit"`
	// Charged is how many more of the node's process ids the pod had afterwards.
	Charged int `json:"charged"`
}

func tasksOf(ctx context.Context, l *lab.Lab, s *agentsandbox.Sandbox) nodeagent.Tasks {
	running := s.Running(ctx)
	_, container, _ := strings.Cut(lab.Status(running, lab.ProbeContainer).ContainerID, "://")
	return probe.Ask(ctx, l.Node, nodeagent.PodTasks{UID: string(running.UID), Container: container})
}

func broodOf(ctx context.Context, l *lab.Lab, s *agentsandbox.Sandbox) brood {
	before := tasksOf(ctx, l, s)
	forked := probe.Ask(ctx, s, workload.Fork{Children: children})
	return brood{forked, before.Limit, tasksOf(ctx, l, s).Current - before.Current}
}

func observeProcesses(ctx context.Context, l *lab.Lab) claim.Arms[[]brood] {
	plain, apart, control := claimed(ctx, l), claimed(ctx, l, isolated), claimed(ctx, l)
	probe.Ask(ctx, l.Node, nodeagent.LimitTasks{
		UID: string(control.Running(ctx).UID), Marker: control.Marker(ctx), Limit: tasksOf(ctx, l, control).Current + room,
	})
	apart.Running(ctx)
	trial := lab.Trial(ctx, func() []brood { return []brood{broodOf(ctx, l, plain), broodOf(ctx, l, apart)} })
	return claim.Arms[[]brood]{Trial: trial, Control: []brood{broodOf(ctx, l, control)}}
}

func (b brood) wasRefused() bool { return b.Started < children && b.Errno == "EAGAIN" }

// isUnlimited wants the node to have counted the children. In a microVM they take none of its ids.
// A few of the pod's other threads may have ended meanwhile.
func (b brood) isUnlimited() bool {
	return b.Limit == 0 && b.Started == children && b.Charged > children/2
}

func anyUnlimited(broods []brood) (bool, error) {
	if slices.ContainsFunc(broods, brood.isUnlimited) {
		return true, nil
	}
	if slices.ContainsFunc(broods, func(b brood) bool { return b.Limit == 0 && !b.wasRefused() }) {
		return false, errors.New("a sandbox has no limit, but its pod's cgroup did not count the processes")
	}
	return false, nil
}

var processesAreUnlimited = claim.Describe(claim.Claim[[]brood]{
	ID:        "sandbox/processes-are-unlimited",
	Statement: "A sandbox's processes take the node's process ids, and its pod has no limit on their number.",
	Method: claim.Method{
		Trial: "A sandbox with the default runtime and one with an isolating runtime each start 100 processes. " +
			"The node agent reads the count and the limit from their cgroups.",
		Control: "The node agent gives another sandbox's cgroup a limit, as podPidsLimit would. That sandbox is refused.",
	},
	Remedy:  "Set podPidsLimit in the configuration of the kubelets that run sandboxes. A template has no such limit.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   needsRuntime,
	Observe: observeProcesses,
	Premise: Every(HaveField("Started", BeNumerically(">", 0))),
	Control: Every(And(HaveField("Limit", BeNumerically(">", 0)), Show("EAGAIN", brood.wasRefused))),
	Holds:   Decide("a sandbox with no limit", anyUnlimited),
	Finding: func(seen []brood) string {
		const format = "100 processes took %d of the node's ids, and %d under the isolating runtime"
		return fmt.Sprintf(format, seen[0].Charged, seen[1].Charged)
	},
})
