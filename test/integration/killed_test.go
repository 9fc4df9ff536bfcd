//go:build integration

package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/run"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

func init() {
	subject("killed/ends-first", 0, func(context.Context, *lab.Lab) {})
	// It makes one of everything that a run can leave, and does not end.
	subject("killed/makes-a-mess", 10*time.Minute, func(ctx context.Context, l *lab.Lab) {
		useTheNode(ctx, l)
		policy.StartWebhook(ctx, l).Register(ctx, mutator.InjectSidecar, policy.InNamespace(l.Namespace), l.Namespace)
		story := chaos.Begin(ctx, l)
		for _, name := range []string{chaos.BandwidthLimit, chaos.PartitionNodes, "kubelet-freeze", "apiserver-freeze"} {
			story.Inject(ctx, name, chaos.Target{Expires: 10 * time.Minute})
		}
		<-ctx.Done()
	}, need.OutsideServer)
	subject("expiring/fault", 0, func(ctx context.Context, l *lab.Lab) {
		chaos.Begin(ctx, l).Inject(ctx, chaos.PartitionNodes, chaos.Target{Expires: 10 * time.Second})
		lab.Check(os.WriteFile(os.Getenv(startedVariable), nil, 0o600), "saying so")
		<-ctx.Done()
	})
}

// kill is kill -9 of the runner and, so that nothing cleans up for it, perhaps of the children that it has.
func (m *machine) kill(p *process, childrenToo bool) {
	victims := []int{p.Process.Pid}
	m.Expect(p.Process.Signal(syscall.SIGSTOP)).To(Succeed())
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	for _, list := range lists {
		for child := range strings.FieldsSeq(m.read(list)) {
			if pid, err := strconv.Atoi(child); err == nil && childrenToo {
				victims = append([]int{pid}, victims...)
			}
		}
	}
	for _, pid := range victims {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
	}
	m.Expect(p.status()).To(Equal(-1))
}

func (m *machine) cleanup(args ...string) string {
	p := m.start(append([]string{"cleanup"}, args...)...)
	m.Expect(p.status()).To(BeZero())
	return p.printed()
}

func (m *machine) awaitStart(args ...string) *process {
	started := filepath.Join(m.t.TempDir(), "started")
	m.t.Setenv(startedVariable, started)
	p := m.start(args...)
	m.Eventually(started).WithTimeout(2 * time.Minute).Should(BeARegularFile())
	return p
}

func testAFaultOutlivesItsRunner(m *machine, name string) {
	live := m.awaitStart("run", "--cluster", name, "--focus", "^slow/")
	dead := m.awaitStart("run", "--cluster", name, "--focus", "^expiring/|^killed/ends-first")
	m.Eventually(dead.printed).WithTimeout(time.Minute).Should(ContainSubstring("proven"))
	m.kill(dead, true)
	m.Expect(m.read(filepath.Join(dead.out, run.JournalFile))).To(MatchRegexp(`killed/ends-first.*"proven"`))
	m.Expect(m.cleanup("--dry-run")).To(MatchRegexp(`would remove +the fault partition`))
	m.Expect(m.faultsOn(name)).NotTo(BeEmpty())
	m.Eventually(m.faultsOn).WithArguments(name).WithTimeout(30 * time.Second).WithPolling(time.Second).Should(BeEmpty())

	next := m.start("run", "--cluster", name, "--focus", "^killed/ends-first")
	m.report(next, 0)
	m.Expect(next.printed()).To(ContainSubstring("cleanup` removes them"))
	m.Expect(m.cleanup()).To(And(MatchRegexp(`removed +namespaces/hx-expiring`), Not(ContainSubstring("hx-slow"))))
	m.Expect(m.cleanup()).To(ContainSubstring("No dead run"))
	m.Expect(m.list("exec", name+"-control-plane", "kubectl", "get", "pods", "--all-namespaces", "--output", "name")).
		To(ContainElement(HavePrefix("pod/probe-")))
	m.Expect(live.pressCtrlC()).To(Succeed())
	m.report(live, 3)
}

func TestChaosTenKillsLeaveNothing(t *testing.T) {
	outer, random := newMachine(t), rand.New(rand.NewPCG(8, 0))
	// Each kill falls in its own part of the span, so that together they cover it.
	killAtRandom := func(kills int, span time.Duration, isClean func(*machine), args ...string) {
		for i := range kills {
			moment := time.Duration((float64(i) + random.Float64()) / float64(kills) * float64(span)).Round(time.Millisecond)
			t.Run(fmt.Sprint(args, " after ", moment), func(t *testing.T) {
				m := outer.in(t)
				before := m.inventory()
				p := m.start(append([]string{"run", "--focus", "^killed/"}, args...)...)
				chaos.Pause(t.Context(), moment)
				m.kill(p, i%2 == 0)
				m.cleanup()
				m.Expect(m.inventory()).To(ConsistOf(before))
				isClean(m)
				m.Expect(m.cleanup()).To(ContainSubstring("No dead run"))
			})
		}
	}
	killAtRandom(4, time.Minute, func(m *machine) { m.Expect(cluster.Names()).To(BeEmpty()) })
	name := outer.keepCluster("--kind-config", "testdata/quick-restarts.yaml")
	killAtRandom(6, 24*time.Second, func(m *machine) {
		m.Expect(m.faultsOn(name)).To(BeEmpty())
		m.Expect(m.list("exec", name+"-control-plane", "kubectl", "get", "mutatingwebhookconfigurations",
			"--output", "name")).To(BeEmpty())
		testNothingIsLeft(m, name)
	}, "--cluster", name)
	outer.report(outer.start("run", "--cluster", name, "--focus", "^good/|network/pods-services-and-dns"), 0)
}
