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

	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

const usernsExample = "../../examples/userns/workloads.yaml"

func testCheckUserns(e *estate) {
	u := e.tenant("reader", nil, "--focus", "^apiserver/", "--namespace", "shop")
	report, _ := u.run(1, "check", "userns", "-f", usernsExample)
	e.Expect(report.Claims).To(ConsistOf(
		verdict("check-userns/workloads-are-admitted", reports.Refuted, "spec.hostNetwork"),
		And(verdict("check-userns/ids-and-volumes-fit", reports.Refuted, "runAsUser"),
			HaveField("Objects", ContainElement(HaveField("Message", ContainSubstring("NFS"))))),
		verdict("check-userns/nothing-weakens", reports.Refuted, "hostPath"),
	))

	e.Expect(u.says(3, "check", "userns", "--from-namespace", "shop")).To(MatchRegexp("may not list .*deployments"),
		"a 403 is not an empty namespace")
	e.kubectl("--namespace=shop", "create", "rolebinding", "viewer", "--clusterrole=view", "--user="+u.name)
	unlisted := regexp.MustCompile(`--excuse-kind ([\w.,-]+)`).
		FindStringSubmatch(u.says(3, "check", "userns", "--from-namespace", "shop"))
	e.Expect(unlisted).To(ContainElement(ContainSubstring("Sandbox.agents.x-k8s.io")), "the view role has no Sandbox")
	_, text := u.run(0, "check", "userns", "--from-namespace", "shop", "--excuse-kind", unlisted[1])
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

func testCheckUsernsAudit(e *estate) {
	e.during(fmt.Sprintf(`{apiVersion: agents.x-k8s.io/v1beta1, kind: Sandbox, metadata: {name: agent, namespace: shop},
  spec: {podTemplate: {spec: {securityContext: {runAsUser: 70000}, imagePullSecrets: [{name: pull}],
    containers: [{name: agent, image: %q, args: [idle, agent]}]}}}}`, e.images()[0]))
	e.kubectl("--namespace=shop", "wait", "--for=create", "pod/agent", "--timeout=1m")
	u := e.tenant("userns-auditor", nil, "--focus", "^apiserver/", "--namespace", "shop")
	e.kubectl("create", "clusterrolebinding", "userns-auditor-all", "--clusterrole=cluster-admin", "--user="+u.name)
	_, text := u.run(1, "check", "userns", "-A")
	e.Expect(text).To(And(
		MatchRegexp(`blocked +Sandbox shop/agent\n`),
		Not(ContainSubstring("Pod shop/agent")),
		MatchRegexp(`blocked +DaemonSet kube-system/kube-proxy\n`),
		MatchRegexp(`(?m)^shop +2 +1 +0 +0 +0 +1$`),
		MatchRegexp(`(?m)^forbids +host namespace +kube-system +\d+$`),
	))
	e.Expect(u.writes()).To(HaveEach(HaveField("RequestURI", ContainSubstring("dryRun=All"))))
}

// This takes a cluster of its own: a kubelet that has pulled the probe with a login keeps it from pods that have none.
func TestForeignWorkloadsOnOurCluster(t *testing.T) {
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	kept := m.keepCluster()
	t.Run("started both ways", func(t *testing.T) { testCheckUsernsRun(m.in(t), kept) })
	t.Run("host paths", func(t *testing.T) { testCheckUsernsHostPaths(m.in(t), kept) })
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

	stored := m.file(pod("stored", "volumes: [{name: v, awsElasticBlockStore: {volumeID: a}}]",
		"volumeMounts: [{name: v, mountPath: /v}]"))
	m.Expect(m.report(m.start("check", "userns", "--cluster", kept, "--run", "-f", stored), 3).Claims).To(ContainElements(
		verdict("check-userns/ids-and-volumes-fit", reports.Proven, ""),
		verdict("check-userns/workloads-start-alike", reports.Inconclusive, "an empty folder in place of this volume"),
	))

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

// The check only reads a pod with a hostPath. This starts them, and compares.
func testCheckUsernsHostPaths(m *machine, kept string) {
	kubectl := func(input string, args ...string) (string, error) {
		call := m.engine.Command(append([]string{"exec", "--interactive", kept + "-control-plane",
			"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"}, args...)...)
		call.Stdin = strings.NewReader(input)
		return call.Run(m.t.Context())
	}
	pause := regexp.MustCompile(`\S+/pause:\S+`).FindString(strings.Join(
		m.list("exec", kept+"-control-plane", "ctr", "--namespace=k8s.io", "images", "list", "--quiet"), " "))
	for folder, fails := range map[string]bool{
		"/proc": true, "/sys": true, "/dev/mqueue": true, "/dev/pts": true, "/var/log": false, "/dev/shm": false,
	} {
		name := "reads" + strings.ReplaceAll(folder, "/", "-")
		pod := fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {hostUsers: false, restartPolicy: Never,
  containers: [{name: main, image: %q, volumeMounts: [{name: node, mountPath: /node, readOnly: true}]}],
  volumes: [{name: node, hostPath: {path: %s}}]}}`, name, pause, folder)
		status, state := 0, `"running"`
		if fails {
			status, state = 1, "MOUNT_ATTR_IDMAP"
		}
		m.Expect(m.start("check", "userns", "--cluster", kept, "-f", m.file(pod)).status()).To(Equal(status), folder)
		m.Expect(kubectl("---\n"+pod, "create", "--filename=-")).Error().To(Succeed())
		m.Eventually(func() (string, error) {
			return kubectl("", "get", "pod", name, "--output=jsonpath={.status.containerStatuses[0].state}")
		}, timescale.Stretch(time.Minute), time.Second).Should(ContainSubstring(state), folder)
		m.Expect(kubectl("", "delete", "pod", name, "--now")).Error().To(Succeed())
	}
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
