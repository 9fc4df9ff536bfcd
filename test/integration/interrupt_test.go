//go:build integration

package integration

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

func TestCtrlCLeavesNothingAndSignsAnIncompleteReport(t *testing.T) {
	for moment, reached := range map[string]func(m *machine, before []string) bool{
		"as the network appears": func(m *machine, before []string) bool { return len(m.inventory()) > len(before) },
		"as the control plane starts": func(m *machine, _ []string) bool {
			nodes := m.list("ps", "--quiet", "--filter", "name="+strings.Join(cluster.Names(), "")+"-control-plane")
			if len(cluster.Names()) == 0 || len(nodes) == 0 {
				return false
			}
			_, err := m.engine.Run(m.t.Context(), "exec", nodes[0], "pgrep", "kubelet")
			return err == nil
		},
		"during a claim": func(*machine, []string) bool { return host.Exists(os.Getenv(startedVariable)) },
	} {
		t.Run(moment, func(t *testing.T) {
			m := newMachine(t)
			t.Setenv(startedVariable, filepath.Join(t.TempDir(), "started"))
			before := m.inventory()
			p := m.start("run", "--focus", "^slow/")
			// A failure here must still press Ctrl-C, or the run would outlive the test.
			err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 20*time.Minute, true,
				func(context.Context) (bool, error) {
					return reached(m, before), nil
				})
			m.Expect(p.pressCtrlC()).To(Succeed())
			m.Eventually(p.printed).WithTimeout(time.Minute).Should(ContainSubstring("cleaning up"))
			_ = p.pressCtrlC() // an impatient second one, unless the run has ended
			report := m.report(p, 3)
			m.Expect(err).To(Succeed())
			m.Expect(report).To(And(HaveField("Result", reports.Incomplete), HaveField("Interrupted", true)))
			m.Expect(report.Claims).To(ConsistOf(verdict("slow/waits", reports.Inconclusive, "")))
		})
	}
}

func TestAFullDiskIsRefusedBeforeAnySlowWork(t *testing.T) {
	m := newMachine(t)
	disk := t.TempDir()
	if _, err := command.New("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk).Run(t.Context()); err != nil {
		t.Skipf("no small disk can be made: %v", err)
	}
	defer func() { m.Expect(command.New("umount", disk).Run(context.Background())).To(BeEmpty()) }()
	refused := func(args ...string) {
		p := m.start(args...)
		m.Expect(p.status()).To(Equal(3))
		m.Expect(p.printed()).To(And(HavePrefix("haruspex: the disk is too full"), ContainSubstring(disk)))
	}
	refused("run", "--out", disk)
	t.Setenv("HARUSPEX_CACHE_DIR", disk)
	refused("run")
}
