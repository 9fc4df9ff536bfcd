//go:build integration

package integration

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/run/specs"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/reports"
)

// keepCluster makes one that lasts as long as the test.
func (m *machine) keepCluster(flags ...string) (name string) {
	name = "haruspex-test-" + session.NewID()
	m.Expect(m.start(append([]string{"cluster", "up", name}, flags...)...).status()).To(BeZero())
	m.t.Cleanup(func() { m.Expect(m.start("cluster", "down", name).status()).To(BeZero()) })
	return name
}

func TestOnAKeptCluster(t *testing.T) {
	outer := newMachine(t)
	name := outer.keepCluster()
	for _, test := range []struct {
		name string
		run  func(*machine, string)
	}{
		{"the name is taken", func(m *machine, name string) {
			m.Expect(m.start("cluster", "up", name).status()).To(Equal(2))
		}},
		{"pods, Services and DNS work across nodes", func(m *machine, name string) {
			m.report(m.start("run", "--cluster", name, "--focus", "network/pods-services-and-dns"), 0)
		}},
		{"a new namespace has the Pod Security level that was asked for", func(m *machine, name string) {
			m.report(m.start("run", "--cluster", name, "--focus", "^namespace/"), 0)
		}},
		{"bad claims are inconclusive and the others go on", testBadClaims},
		{"a skip leaves the run incomplete unless allowed", testSkips},
		{"two runs at once", testTwoRuns},
		{"the specs run under go test", testGinkgo},
		{"a claim runs from a Go test and from a feature", testGoTest},
		{"check policy finds faults", testCheckFindsFaults},
		{"check policy reads fresh parameters", testCheckReadsFreshParameters},
		{"check policy ignores what differs by chance", testCheckIgnoresChance},
		{"check policy runs no workload", testCheckRunsNoWorkload},
		{"check policy takes 100 inputs", testCheckTakes100Inputs},
		{"check policy against a webhook", testCheckAgainstAWebhook},
		{"check egress", testCheckEgress}, // it expects to have installed the only add-on
		{"checks show no value", testChecksShowNoValue},
		{"a fault ends by itself, and cleanup removes the rest", testAFaultOutlivesItsRunner},
		{"nothing is left on the cluster", testNothingIsLeft},
		{"nothing leaves the cluster", testClosedNetwork},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(outer.in(t), name) })
	}
}

func testBadClaims(m *machine, name string) {
	report := m.report(m.start("run", "--cluster", name, "--focus", "^(bad|good)/"), 3)
	m.Expect(report.Claims).To(ConsistOf(
		verdict("good/uses-the-node", reports.Proven, ""),
		verdict("bad/panics", reports.Inconclusive, "the claim panicked: in Observe"),
		verdict("bad/crashes", reports.Inconclusive, "panic: on a goroutine"),
		verdict("bad/exits", reports.Inconclusive, "the worker died"),
		verdict("bad/skips-itself", reports.Inconclusive, "nothing was observed"),
		verdict("bad/hangs", reports.Inconclusive, "no result within 1s"),
		verdict("bad/returns-late", reports.Inconclusive, "no result within 1s"),
		verdict("bad/freezes", reports.Inconclusive, "the worker hung and was killed"),
		verdict("bad/fails-on-a-goroutine", reports.Inconclusive, "out of sight"),
		verdict("bad/is-forbidden", reports.Inconclusive, "forbidden"),
		And(
			verdict("bad/has-no-image", reports.Inconclusive, "ErrImageNeverPull"),
			HaveField("Events", ContainElement(ContainSubstring("localhost/absent"))),
		),
	))
}

func testSkips(m *machine, name string) {
	args := []string{"run", "--cluster", name, "--focus", "^(skip|good)/"}
	p := m.start(args...)
	m.Expect(m.report(p, 3).Claims[1].Skip).To(Equal(&reports.Skip{
		Kind:   reports.NotChecked,
		Need:   "moon",
		Supply: "wait for night",
	}))
	m.Expect(p.printed()).To(And(
		ContainSubstring("there is no moon"),
		ContainSubstring("run --focus '^skip/lacks-a-need$'"),
	))
	m.Expect(m.report(m.start(append(args, "--allow-skips")...), 0).AllowSkips).To(BeTrue())
}

func testTwoRuns(m *machine, name string) {
	args := []string{"run", "--cluster", name, "--focus", "^good/", "--seed", "1"}
	first, second := m.start(args...), m.start(args...)
	m.Expect(m.report(first, 0).Target).To(Equal(m.report(second, 0).Target))
}

func testGinkgo(m *machine, name string) {
	test := command.New("go", "test", "-count=1", "-v", "../../suites", "-ginkgo.no-color",
		"-ginkgo.focus=userns/root-is-remapped")
	test.Env = []string{specs.ClusterVariable + "=" + name}
	m.Expect(test.Run(m.t.Context())).To(ContainSubstring("1 Passed | 0 Failed"))
}

func testNothingIsLeft(m *machine, name string) {
	m.Eventually(func() []string {
		return slices.Concat(
			m.list("exec", name+"-control-plane", "kubectl", "get", "namespaces",
				"--selector", session.RunLabel, "--output", "name"),
			m.list("exec", name+"-worker", "sh", "-c", "ls -d "+probe.NodeRoot+"; pgrep -a -f '^/probe'; true"))
	}).WithTimeout(time.Minute).WithPolling(time.Second).Should(BeEmpty())
}
