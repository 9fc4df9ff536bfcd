//go:build integration

package integration

import (
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

// TestForeignManaged has what managed and hardened clusters have: a hidden control plane behind Konnectivity, three
// API servers of which one lags, assigned user ids, injected sidecars, a pod in a crash loop, and two address families.
func TestForeignManaged(t *testing.T) {
	m := newMachine(t)
	m.program = os.Getenv("HARUSPEX_TEST_PROGRAM")
	m.Expect(m.program).To(BeARegularFile(), "run `make e2e-foreign`")
	c := newManaged(m)
	for _, test := range []struct {
		name string
		run  func(managed)
	}{
		{"the core profile", testManagedCore},
		{"a user who may not be root", testAssignedIDs},
		{"a fault beside a crash loop", testCrashLoop},
		{"policies that close only IPv4", testOpenIPv6},
		{"IPv6 alone", testIPv6Only}, // this one does not put the cluster back
	} {
		t.Run(test.name, func(t *testing.T) {
			own := *c.estate
			own.machine = m.in(t)
			test.run(managed{&own, c.balancer})
		})
	}
}

// unproven returns the reason for each claim that is not proven.
func unproven(report *reports.Report) map[string]string {
	reasons := map[string]string{}
	for _, c := range report.Claims {
		if c.Verdict != reports.Proven {
			reasons[c.ID] = string(c.Verdict) + ": " + c.Reason
		}
	}
	return reasons
}

func testManagedCore(c managed) {
	u := c.user("auditor", true, "--allow", "intrusive", "--canary", outsideBoth, "--skip", "^(autoscale|dra|gpu)/")
	c.Expect(u.says(0, "run", "--dry-run")).
		To(MatchRegexp(`would skip +streaming/list-memory: the control plane does not run as pods`))
	report, text := u.run(0, "run", "--control-plane-registry", "registry.k8s.io") // the nodes have those images
	c.Expect(unproven(report)).To(BeEmpty())
	c.Expect(strings.Contains(text, "never-in-a-report")).To(BeFalse(), "an injected value was recorded")
	for _, address := range []string{"[fd00:244:1::", "[fd00:244:2::", "[fd00:96::", outsideV4, outsideV6} {
		c.Expect(strings.Contains(text, address)).To(BeTrue(), address+" was not tried")
	}
}

func testAssignedIDs(c managed) {
	u := c.user("developer", false, "--canary", outsideV4,
		"--focus", "^(pods/|escape/no-new|egress/(no-startup|outside)|release/feature|sandbox/no-api)")
	report, _ := u.run(3, "run")
	c.Expect(unproven(report)).To(And(
		HaveLen(2),
		HaveKeyWithValue("escape/no-new-privs-blocks-suid", HavePrefix("skipped: the cluster assigns user ids")),
		HaveKeyWithValue("egress/outside-blocked", HavePrefix("skipped: pods have an IPv6 address")),
	))
}

// With no Chaos Mesh, a fault takes --cluster.
func testCrashLoop(c managed) {
	c.Eventually(func() string { return c.kubectl("--namespace=users", "get", "pods") }, time.Minute, time.Second).
		Should(MatchRegexp("CrashLoopBackOff|Error"))
	c.report(c.start("run", "--cluster", estateName, "--profile", "chaos", "--focus", "^chaos/policy-survives"), 0)
}

const networkRules = "^(egress/(default-deny|allowlist|no-startup|outside)|sandbox/(e|in)gress-blocked$)"

func testOpenIPv6(c managed) {
	admitted := func() []string {
		const policy = "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, " +
			"spec: {podSelector: {}}}"
		return c.onEachServer(policy, "create", "--filename=-", "--dry-run=server", "--output=yaml")
	}
	c.t.Cleanup(func() { c.Eventually(admitted, time.Minute).ShouldNot(ContainElement(ContainSubstring("::/0"))) })
	c.during(c.read("testdata/managed/ipv6-open.yaml"))
	c.Eventually(admitted, time.Minute).Should(HaveEach(ContainSubstring("::/0")))
	report, _ := c.user("half-closed", false, "--canary", outsideBoth, "--focus", networkRules).run(1, "run")
	c.Expect(unproven(report)).To(And(HaveLen(6), HaveEach(MatchRegexp(`(?s)^refuted: .*\[(fd00|2001):`))))
}

func testIPv6Only(c managed) {
	c.kubectl("--namespace=kube-system", "rollout", "restart", "deployment/coredns") // its pods get both families
	c.kubectl("--namespace=kube-system", "rollout", "status", "deployment/coredns", "--timeout=2m")
	c.kubectl("--namespace=kube-system", "patch", "service", "kube-dns",
		`--patch={"spec": {"ipFamilyPolicy": "RequireDualStack"}}`)
	dns := c.kubectl("--namespace=kube-system", "get", "service", "kube-dns", "--output=jsonpath={.spec.clusterIPs[1]}")
	for _, node := range managedNodes {
		c.script(node, "ipv6-only.sh", dns)
	}
	report, text := c.user("modern", true, "--allow", "intrusive", "--canary", outsideV6, "--profile", "full",
		"--focus", "^(egress/(allowlist|outside|dns|open)|sandbox/egress-blocked$|audit/actions|tuning/etcd)").
		run(0, "run", "--control-plane-registry", "registry.k8s.io")
	c.Expect(unproven(report)).To(BeEmpty())
	c.Expect(strings.Contains(text, `"10.244.`)).To(BeFalse(), "a pod had IPv4")
	c.Expect(strings.Contains(text, `"unavailable"`)).To(BeFalse(), "the witness could not attach")
}
