//go:build integration

package integration

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/reports"
)

// duds has one fault of each way in which a landing is shown.
var duds = []string{
	chaos.PodKill, chaos.NodeRestart, "kubelet-kill", "kubelet-restart", "kubelet-freeze",
	chaos.PartitionNodes, chaos.PacketLoss, chaos.BandwidthLimit, chaos.CPUPressure, chaos.MemoryPressure,
}

func pausingTrial(ctx context.Context, lasts time.Duration) {
	lab.Trial(ctx, func() bool {
		chaos.Pause(ctx, lasts)
		return true
	})
}

func init() {
	subject("fault/asks-nothing", 0, func(ctx context.Context, _ *lab.Lab) { pausingTrial(ctx, time.Second) })
	subject("fault/marks-no-trial", 0, func(context.Context, *lab.Lab) {})
	subject("fault/outlasts-an-outage", 0, func(ctx context.Context, _ *lab.Lab) { pausingTrial(ctx, 10*time.Second) })
	subject("fault/has-a-pod", 0, func(ctx context.Context, l *lab.Lab) {
		l.Pod(ctx).Running(ctx)
		pausingTrial(ctx, time.Second)
	})
	for _, name := range duds {
		subject("dud/"+name, 0, func(ctx context.Context, l *lab.Lab) {
			fault.MakeDuds(ctx, l)
			on := chaos.Target{}
			if name == chaos.PodKill {
				on.Pod = l.Pod(ctx).Running(ctx)
			}
			chaos.Begin(ctx, l).Inject(ctx, name, on)
		}, chaos.Needs(name)...)
	}
}

func TestChaosFaultsLandAndHeal(t *testing.T) {
	outer := newMachine(t)
	name := outer.keepCluster("--kind-config", "testdata/quick-restarts.yaml")
	t.Run("one that does nothing is inconclusive", func(t *testing.T) {
		m := outer.in(t)
		m.Expect(m.report(m.start("run", "--cluster", name, "--focus", "^dud/", "--parallel", "1"), 3).Claims).To(And(
			HaveLen(len(duds)),
			HaveEach(And(HaveField("Verdict", reports.Inconclusive), HaveField("Reason", ContainSubstring("did not land")))),
		))
	})
	t.Run("a trial outside the fault proves nothing", func(t *testing.T) {
		m := outer.in(t)
		p := m.start("run", "--cluster", name, "--focus", "^fault/(marks-no|outlasts)", "--under", "kubelet-freeze")
		claims := m.report(p, 3).Claims
		m.Expect(claims).To(HaveExactElements(
			verdict("fault/marks-no-trial", reports.Inconclusive, "does not mark its trial"),
			verdict("fault/outlasts-an-outage", reports.Inconclusive, "the trial went on until")))
		m.Expect(claims[1].Fault.UndoneAt - claims[1].Fault.StruckAt).To(BeNumerically("~", 8, 2))
	})
	for _, f := range fault.All() {
		t.Run(f.Name, func(t *testing.T) {
			m, focus := outer.in(t), "^fault/asks-nothing"
			if f.Name == chaos.PodKill || f.Name == chaos.ContainerKill {
				focus = "^fault/has-a-pod"
			}
			p := m.start("run", "--cluster", name, "--focus", focus, "--under", f.Name)
			if p.status() == 3 && strings.Contains(p.printed(), "is not available: the kernel has no") {
				t.Skip("this kernel cannot have it")
			}
			entry := m.report(p, 0).Claims[0]
			m.Expect(entry.Fault).To(And(HaveField("Name", f.Name), HaveField("LandedAndHealed()", true)))
			m.Expect(entry.CleanupError).To(BeEmpty())
			m.Expect(m.faultsOn(name)).To(BeEmpty())
		})
	}
	t.Run("the cluster works afterwards", func(t *testing.T) {
		m := outer.in(t)
		m.report(m.start("run", "--cluster", name, "--focus", "^good/|network/pods-services-and-dns"), 0)
		testNothingIsLeft(m, name)
	})
}

// faultsOn lists whatever a native fault could leave in force in a cluster's nodes.
func (m *machine) faultsOn(name string) (found []string) {
	for _, node := range []string{name + "-control-plane", name + "-worker"} {
		found = append(found, m.list("exec", node, "sh", "-c", `iptables --table mangle --list-rules | grep HARUSPEX-FAULT
tc qdisc show | grep 4a2:
pgrep --list-name --runstates T
systemctl list-units --no-legend 'haruspex-fault-*'`)...)
	}
	return found
}
