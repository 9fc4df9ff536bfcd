//go:build integration

package integration

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

const usernsExample = "../../examples/userns/workloads.yaml"

func testCheckUserns(e *estate) {
	u := e.tenant("reader", nil, "--focus", "^apiserver/", "--namespace", "shop")
	report, _ := u.run(1, "check", "userns", "-f", usernsExample)
	e.Expect(report.Claims).To(ConsistOf(
		verdict("check-userns/workloads-are-admitted", reports.Refuted, "spec.hostNetwork"),
		verdict("check-userns/ids-and-volumes-fit", reports.Refuted, "NFS"),
		verdict("check-userns/nothing-weakens", reports.Refuted, "hostPath"),
	))

	e.Expect(u.says(3, "check", "userns", "--from-namespace", "shop")).To(ContainSubstring("listing deployments"),
		"a 403 is not an empty namespace")
	e.kubectl("--namespace=shop", "create", "rolebinding", "viewer", "--clusterrole=view", "--user="+u.name)
	_, text := u.run(0, "check", "userns", "--from-namespace", "shop")
	e.Expect(regexp.MustCompile(`(?m)^fits .*`).FindAllString(text, -1)).To(ConsistOf(HaveSuffix("Deployment shop/web")),
		"its ReplicaSet and pod are the same workload")
	e.Expect(u.writes()).To(HaveEach(HaveField("RequestURI", ContainSubstring("dryRun=All"))))

	patch := regexp.MustCompile(`patch +(kubectl .*)`).FindStringSubmatch(text)[1]
	dryRun := patch + " --kubeconfig=/etc/kubernetes/admin.conf --dry-run=server --output=yaml"
	e.Expect(e.onNode(controlPlane, "", "sh", "-c", dryRun)).To(ContainSubstring("hostUsers: false"))

	report, _ = u.run(3, "check", "userns", "-n", "elsewhere",
		"-f", e.file("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"))
	e.Expect(report.Claims[0].Verdict).To(Equal(reports.Inconclusive), "a 403 is no refusal of hostUsers")
	u.says(2, "check", "userns", "-f", usernsExample, "--run")
}

// This takes a cluster of its own: a kubelet that has pulled the probe with a login keeps it from pods that have none.
func TestForeignWorkloadsOnOurCluster(t *testing.T) {
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	kept := m.keepCluster()
	t.Run("started both ways", func(t *testing.T) { testCheckUsernsRun(m.in(t), kept) })
	t.Run("at scale", func(t *testing.T) { testCheckUsernsScales(m.in(t), kept) })
}

func testCheckUsernsRun(m *machine, kept string) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	m.output("images", "push", "--registry", server.Listener.Addr().String(), "--focus", "^pods/resize")
	probe := strings.Fields(m.output("images", "list", "--registry", server.Listener.Addr().String()))[0]
	pod := func(name, spec, container string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, "+
			"spec: {containers: [{name: main, image: %q, args: [idle, a], %s}], %s}}\n", name, probe, container, spec)
	}
	plain := pod("plain", "", "envFrom: [{secretRef: {name: own}}]") +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {a: b}}\n"
	m.report(m.start("check", "userns", "--cluster", kept, "--run", "-f", m.file(plain)), 0)
	// With --ids-per-pod too high, only starting it can tell.
	workloads := plain +
		pod("high", "securityContext: {runAsUser: 70000}", "") +
		pod("powerful", "", "securityContext: {privileged: true}") +
		pod("nosy", "volumes: [{name: v, hostPath: {path: /etc}}]", "volumeMounts: [{name: v, mountPath: /v}]")
	p := m.start("check", "userns", "--cluster", kept, "--run", "--ids-per-pod", "131072", "-f", m.file(workloads))
	report := m.report(p, 1)
	m.Expect(report.Claims).To(ContainElements(
		verdict("check-userns/ids-and-volumes-fit", reports.Proven, ""),
		verdict("check-userns/workloads-start-alike", reports.Refuted, "default/high"),
	))
	m.Expect(p.printed()).To(And(
		MatchRegexp(`ready +Pod default/plain`),
		ContainSubstring("powerful: it is not started, because it has privileged"),
		ContainSubstring("nosy: it is not started, because it has hostPath"),
	))
}

func testCheckUsernsScales(m *machine, kept string) {
	took := func(count int) time.Duration {
		var manifests strings.Builder
		for i := range count {
			fmt.Fprintf(&manifests, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: w%d}, "+
				"spec: {template: {spec: {containers: [{name: c, image: i%[1]d}]}}}}\n", i)
		}
		file, started := m.file(manifests.String()), time.Now()
		p := m.start("check", "userns", "--cluster", kept, "-f", file)
		m.Expect(p.status()).To(BeZero())
		m.Expect(strings.Count(p.printed(), "kubectl ")).To(Equal(count))
		return time.Since(started)
	}
	few, many := took(500), took(5000)
	m.t.Logf("500 workloads took %s, and 5,000 took %s", few, many)
	m.Expect(many).To(BeNumerically("<=", 10*few))
}
