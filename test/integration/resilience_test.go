//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/reports"
)

const (
	shopExample = "../../examples/resilience/"
	shopImage   = "localhost/shop-web:1"
)

// anyObjective lets a run pass whatever the clients see, so that it shows only whether each fault lands and heals.
var anyObjective = []string{"--max-errors", "100%", "--max-outage", "5m", "--max-latency", "30s", "--period", "5s"}

// TestResilience uses the kept cluster that HARUSPEX_TEST_CLUSTER names, which must have estateShape, or makes one.
func TestResilience(t *testing.T) {
	e := newGameEstate(t)
	for _, test := range []struct {
		name string
		run  func(*estate)
	}{
		{"broken", testBrokenServices},
		{"sound", testSoundService},
		{"a planted outage", testPlantedOutage},
		{"a dependency", testLostDependency},
		{"the other faults", testOtherFaults},
		{"somebody else's", testSomebodyElsesService},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(e.inSubtest(t)) })
	}
}

func (e *estate) inSubtest(t *testing.T) *estate {
	t.Helper()
	own := *e
	own.machine = e.in(t)
	return &own
}

func newGameEstate(t *testing.T) *estate {
	t.Helper()
	name := os.Getenv("HARUSPEX_TEST_CLUSTER")
	m := &machine{WithT: NewWithT(t), t: t, keyDir: t.TempDir()}
	t.Setenv("HARUSPEX_CONFIG_DIR", m.keyDir)
	if name == "" {
		m = newMachine(t)
	}
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	m.Expect(m.program).To(BeARegularFile(), "run `make e2e-resilience`")
	if name == "" {
		name = m.keepCluster("--kind-config", m.file(fmt.Sprintf(estateShape, m.file(auditPolicy))))
	}
	kept, err := cluster.Find(name)
	m.Expect(err).To(Succeed())
	m.engine, err = engine.Detect(t.Context(), kept.EngineName)
	m.Expect(err).To(Succeed())
	e := &estate{machine: m, cluster: name}
	e.admin, err = clientcmd.LoadFromFile(kept.Kubeconfig())
	m.Expect(err).To(Succeed())

	dir := t.TempDir()
	_, err = command.New("go", "build", "-o", filepath.Join(dir, "web"), shopExample+"image").Run(t.Context())
	m.Expect(err).To(Succeed())
	_, err = m.engine.Run(t.Context(), "build", "--tag", shopImage, "--file", shopExample+"image/Dockerfile", dir)
	m.Expect(err).To(Succeed())
	return e
}

func (e *estate) beginGameDay(flags ...string) *process {
	return e.start(slices.Concat(
		[]string{"check", "resilience", "--cluster", e.cluster, "--scenario", shopExample + "scenario.yaml"}, flags)...)
}

func (e *estate) gameDay(status int, flags ...string) (*process, reports.ObjectResults) {
	e.t.Helper()
	p := e.beginGameDay(flags...)
	return p, e.report(p, status).Claims[0].Objects
}

type gamePeriod struct {
	Fault, Landed, Untried string
	Failed                 int
	OutageSeconds          float64
	Aborted                bool
}

func (m *machine) periods(p *process) []gamePeriod {
	var arms struct {
		Trial struct{ Periods []gamePeriod }
	}
	path := filepath.Join(p.out, reports.EvidencePath("check-resilience/service-meets-objectives"))
	m.Expect(json.Unmarshal([]byte(m.read(path)), &arms)).To(Succeed())
	return arms.Trial.Periods
}

func testSoundService(e *estate) {
	for range 10 {
		e.gameDay(0)
	}
}

func testBrokenServices(e *estate) {
	for _, form := range []struct{ name, fault, cause string }{
		{"one-replica", "pod-kill", "one replica"},
		{"one-node", "drain", "all replicas on one node"},
		{"no-budget", "drain", "no disruption budget"},
		{"blocking-budget", "drain", "a budget that blocks every drain"},
		{"no-probe", "rollout", "no readiness probe"},
		{"no-prestop", "rollout", "requests sent to a pod that is stopping"},
	} {
		e.t.Run(form.name, func(t *testing.T) {
			e := e.inSubtest(t)
			broken := shopExample + "broken/" + form.name
			before, results := e.gameDay(1, "-f", broken, "--under", form.fault)
			causes := slices.DeleteFunc(results, func(r reports.ObjectResult) bool { return r.Diff == nil })
			e.Expect(causes).To(HaveExactElements(HaveField("Part", form.cause)))

			after, _ := e.gameDay(0, "-f", e.patched(broken, causes[0]), "--under", form.fault)
			diff := e.start("diff", after.out, before.out)
			e.Expect(diff.status()).To(Equal(1))
			e.Expect(diff.printed()).To(MatchRegexp(`regression .*under ` + form.fault + `, (errors|recovery)`))
		})
	}
}

// patched returns a kustomization that applies the report's own patch to a folder.
func (m *machine) patched(base string, cause reports.ObjectResult) string {
	dir := m.t.TempDir()
	m.Expect(os.CopyFS(dir, os.DirFS(shopExample))).To(Succeed())
	dir = filepath.Join(dir, "fixed")
	resource := "../" + strings.TrimPrefix(base, shopExample)
	kustomization := fmt.Sprintf("{resources: [%s], patches: [{path: fix.yaml}]}", resource)
	if strings.HasSuffix(cause.Message, "Add this object:") {
		kustomization = fmt.Sprintf("{resources: [%s, fix.yaml]}", resource)
	}
	fix := strings.ReplaceAll("\n"+strings.Join(cause.Diff, "\n"), "\n+ ", "\n")
	m.Expect(os.Mkdir(dir, 0o755)).To(Succeed())
	m.Expect(os.WriteFile(filepath.Join(dir, "fix.yaml"), []byte(fix), 0o644)).To(Succeed())
	m.Expect(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o644)).To(Succeed())
	return dir
}

func (e *estate) replicas(namespace string) string {
	return e.kubectl("--namespace="+namespace, "get", "deployment/web", "--ignore-not-found",
		"--output=jsonpath={.spec.replicas}")
}

// testPlantedOutage stops the load's packets in its node, while a scale-down holds a period open.
func testPlantedOutage(e *estate) {
	for _, action := range []string{"DROP", "REJECT --reject-with tcp-reset"} {
		p := e.beginGameDay("--under", "scale-down", "--max-errors", "100%")
		e.Eventually(func() string { return e.replicas("shop") }, 3*time.Minute, time.Second).Should(Equal("1"))
		rule := "FORWARD --protocol tcp --dport 8080 --jump " + action
		times := strings.Fields(e.onNode(e.controlPlaneNode(), "", "bash", "-ec",
			`sleep 3; iptables --wait -I $0; echo $EPOCHREALTIME; sleep 5; iptables --wait -D $0; echo $EPOCHREALTIME`, rule))
		from, _ := strconv.ParseFloat(times[0], 64)
		until, _ := strconv.ParseFloat(times[1], 64)
		e.report(p, 1)
		measured := e.periods(p)[0].OutageSeconds
		e.t.Logf("an outage of %.2f s by %s was measured as %.2f s", until-from, action, measured)
		e.Expect(measured).To(BeNumerically("~", 5, 0.5))
	}
}

func testLostDependency(e *estate) {
	flags := []string{"-f", "testdata/dependent-service.yaml", "--service", "default/front", "--period", "11s"}
	p, results := e.gameDay(1, append(flags, "--under", "dependency=statefulset/db")...)
	e.Expect(e.periods(p)[0].Landed).To(HavePrefix("StatefulSet default/db had 0 of its 1 pods"))
	e.Expect(results).To(ContainElements(
		And(HaveField("Message", ContainSubstring("HTTP 502")), HaveField("Outcome", reports.ObjectFailed)),
		And(HaveField("Name", HaveSuffix("recovery")), HaveField("Outcome", reports.ObjectPassed)),
		And(HaveField("Part", "--excuse storage"), HaveField("Outcome", reports.ObjectIncomplete))))
	e.Eventually(func() string { return e.kubectl("get", "deployments,statefulsets,pods", "--output=name") },
		time.Minute, time.Second).Should(BeEmpty(), "the namespace default stays, and the objects in it go")
}

func testOtherFaults(e *estate) {
	p, _ := e.gameDay(0, append(anyObjective, "--protocol", "tcp", "--path", "/", "--under",
		"eviction,container-kill,partition-nodes,partition-control-plane,packet-loss,bandwidth-limit,"+
			"cpu-pressure,memory-pressure,node-restart")...)
	felt := []string{"container-kill", "partition-nodes", "node-restart"}
	for _, period := range e.periods(p) {
		e.Expect(period.Landed).NotTo(BeEmpty())
		e.Expect(period.Failed > 0 || !slices.Contains(felt, period.Fault)).To(BeTrue(), period.Fault)
	}
}
