//go:build integration

package integration

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

const usernsExample = "../../../examples/userns/workloads.yaml"

func testCheckUserns(e *estate) {
	u := e.tenant("reader", nil, "--focus", "^apiserver/", "--namespace", "shop")
	report, _ := u.run(1, "check", "userns", "-f", usernsExample)
	e.Expect(report.Claims).To(ConsistOf(
		verdict("check-userns/workloads-are-admitted", reports.Refuted, "spec.hostNetwork"), verdict("check-userns/ids-and-volumes-fit", reports.Refuted, "NFS"),
		verdict("check-userns/nothing-weakens", reports.Refuted, "hostPath")))

	e.Expect(u.says(3, "check", "userns", "--from-namespace", "shop")).To(ContainSubstring("listing deployments"), "a 403 is not an empty namespace")
	e.kubectl("--namespace=shop", "create", "rolebinding", "viewer", "--clusterrole=view", "--user="+u.name)
	_, text := u.run(0, "check", "userns", "--from-namespace", "shop")
	e.Expect(regexp.MustCompile(`(?m)^fits .*`).FindAllString(text, -1)).To(ConsistOf(HaveSuffix("Deployment shop/web")), "its ReplicaSet and pod are the same workload")
	e.Expect(u.writes()).To(HaveEach(HaveField("RequestURI", ContainSubstring("dryRun=All"))))

	patch := regexp.MustCompile(`patch +(kubectl .*)`).FindStringSubmatch(text)[1]
	e.Expect(e.onNode(controlPlane, "", "sh", "-c", patch+" --kubeconfig=/etc/kubernetes/admin.conf --dry-run=server --output=yaml")).To(ContainSubstring("hostUsers: false"))

	report, _ = u.run(3, "check", "userns", "-n", "elsewhere", "-f", e.file("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"))
	e.Expect(report.Claims[0].Verdict).To(Equal(reports.Inconclusive), "a 403 is no refusal of hostUsers")
	u.says(2, "check", "userns", "-f", usernsExample, "--run")
}

func testCheckUsernsRun(e *estate) {
	pod := func(name, spec, container string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: main, image: %q, args: [idle, a], %s}], %s}}\n", name, e.images()[0], container, spec)
	}
	check := func(status int, manifests string) (*reports.Report, string) {
		p := e.start("check", "userns", "--cluster", estateName, "--run", "-f", e.file(manifests))
		return e.report(p, status), p.printed()
	}
	plain := pod("plain", "", "envFrom: [{secretRef: {name: own}}]") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {a: b}}\n"
	check(0, plain)
	// With --ids-per-pod too high, only starting it can tell.
	p := e.start("check", "userns", "--cluster", estateName, "--run", "--ids-per-pod", "131072", "-f", e.file(plain+pod("high", "securityContext: {runAsUser: 70000}", "")+
		pod("powerful", "", "securityContext: {privileged: true}")+pod("nosy", "volumes: [{name: v, hostPath: {path: /etc}}]", "volumeMounts: [{name: v, mountPath: /v}]")))
	report := e.report(p, 1)
	e.Expect(report.Claims).To(ContainElements(verdict("check-userns/ids-and-volumes-fit", reports.Proven, ""), verdict("check-userns/workloads-start-alike", reports.Refuted, "default/high")))
	e.Expect(p.printed()).To(And(MatchRegexp(`ready +Pod default/plain`),
		ContainSubstring("powerful: it is not started, because it has privileged"), ContainSubstring("nosy: it is not started, because it has hostPath")))
}

func testCheckUsernsScales(e *estate) {
	took := func(count int) time.Duration {
		var manifests strings.Builder
		for i := range count {
			fmt.Fprintf(&manifests, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: w%d}, spec: {template: {spec: {containers: [{name: c, image: i%[1]d}]}}}}\n", i)
		}
		file, started := e.file(manifests.String()), time.Now()
		p := e.start("check", "userns", "--cluster", estateName, "-f", file)
		e.Expect(p.status()).To(BeZero())
		e.Expect(strings.Count(p.printed(), "kubectl ")).To(Equal(count))
		return time.Since(started)
	}
	few, many := took(500), took(5000)
	e.t.Logf("500 workloads took %s, and 5,000 took %s", few, many)
	e.Expect(many).To(BeNumerically("<=", 10*few))
}
