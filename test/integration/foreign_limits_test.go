//go:build integration

package integration

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/reports"
)

func skipped(id, reason string) types.GomegaMatcher {
	return And(verdict(id, reports.Skipped, reason), HaveField("Skip.Kind", reports.NotChecked))
}

func testOneNamespace(e *estate) {
	e.namespace("team")
	// The claim's own policy has this name too.
	e.apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: agent, namespace: team}, ` +
		`spec: {podSelector: {matchLabels: {app: theirs}}}}`)
	u := e.tenant("team", e.within("team"), "--focus", "^(pods/resize|egress/default-deny|escape/no-new)")
	const focus = "^(pods/(resize|native)|egress/default-deny|escape/no-new|" +
		"userns/unknown|admission/parameters|sandbox/no-api)"
	e.leavingAllAsItWas(func() {
		report, _ := u.run(3, "run", "--focus", focus)
		e.Expect(report.Claims).To(ConsistOf(
			verdict("pods/resize-in-place", reports.Proven, ""),
			verdict("escape/no-new-privs-blocks-suid", reports.Proven, ""),
			verdict("egress/default-deny", reports.Inconclusive, "already exists"),
			skipped("pods/native-sidecar", "may not create/get/list/delete jobs.batch in team"),
			skipped("userns/unknown-field-is-dropped", "may not get/list nodes"),
			skipped("sandbox/no-api-credentials", "may not create"),
			skipped("admission/parameters", "namespaces of its own"),
		))
	})
	e.Expect(u.writes()).To(HaveEach(HaveField("ObjectRef.Namespace", "team")))
	e.Expect(u.says(3, "doctor", "--focus", focus, "--output=json")).
		To(ContainSubstring("jobs.batch in team, which stops pods/native-sidecar"))
	e.Expect(u.says(0, "doctor", "--focus", "^pods/resize")).To(ContainSubstring("has all that the claims take"))

	e.kubectl("--namespace=team", "delete", "networkpolicy", "agent")
	report, _ := u.run(0, "run", "--focus", "^egress/default-deny")
	e.Expect(report.Target.NodesProbed).To(ConsistOf(worker1, worker2), "two nodes are found with no right to list them")

	e.during(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: open, namespace: team}, ` +
		`spec: {podSelector: {}, egress: [{}]}}`)
	report, _ = u.run(3, "run", "--focus", "^egress/default-deny")
	e.Expect(report.Claims).To(ConsistOf(skipped("egress/default-deny", "NetworkPolicy open")))

	u.flags = nil
	report, _ = u.run(3, "run")
	e.Expect(report.SetupError).To(And(ContainSubstring("may not create"), ContainSubstring("--namespace")))
}

func testRestrictedAndQuotas(e *estate) {
	e.namespace("strict", "pod-security.kubernetes.io/enforce=restricted")
	quota := func(pods int) {
		e.apply(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: small, namespace: strict}, `+
			`spec: {hard: {pods: "%d", limits.cpu: "8", limits.memory: 4Gi}}}`, pods))
		e.kubectl("--namespace=strict", "wait", fmt.Sprint("--for=jsonpath={.status.hard.pods}=", pods),
			"resourcequota/small")
	}
	quota(8)
	u := e.tenant("strict", append(e.within("strict"), "--allow", "intrusive"))
	report, _ := u.run(3, "run",
		"--focus", "^(pods/|egress/allowlist|sandbox/egress-blocked$|escape/no-new|userns/host-namespaces)")
	e.Expect(report.Claims).To(ConsistOf(
		verdict("pods/resize-in-place", reports.Proven, ""),
		verdict("pods/image-update-in-place", reports.Proven, ""),
		verdict("pods/native-sidecar", reports.Proven, ""),
		verdict("egress/allowlist", reports.Proven, ""),
		verdict("sandbox/egress-blocked", reports.Proven, ""),
		skipped("escape/no-new-privs-blocks-suid", `PodSecurity "restricted`),
		skipped("userns/host-namespaces-refused", `PodSecurity "restricted`),
	))

	quota(1)
	// Only its controller learns of this.
	e.rewriting(`"job-name" in object.metadata.labels`,
		`JSONPatch{op: "add", path: "/spec/containers/0/resources/limits/cpu", value: "9"}`)
	report, _ = u.run(3, "run", "--focus", "^pods/(resize|native)")
	e.Expect(report.Claims).To(ConsistOf(
		verdict("pods/resize-in-place", reports.Inconclusive, "exceeded quota: small"),
		verdict("pods/native-sidecar", reports.Inconclusive, "exceeded quota: small"),
	))
	e.Expect(atOnce(report)).To(BeTrue())
}

// rewriting has a policy patch the pods of runs until the test ends, and returns once it does so.
func (e *estate) rewriting(condition, patch string) {
	marked := func() string {
		return e.kubectl("run", "marker", "--image=none", "--dry-run=server", "--output=jsonpath={.spec.hostname}")
	}
	// The API server keeps a deleted policy for a moment.
	e.t.Cleanup(func() { e.Eventually(marked, time.Minute).Should(BeEmpty()) })
	expression := fmt.Sprintf(`object.metadata.?name.orValue("") == "marker" ? `+
		`[JSONPatch{op: "add", path: "/spec/hostname", value: "rewritten"}] : %s ? [%s] : []`, condition, patch)
	e.during(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicy,
  metadata: {name: theirs}, spec: {reinvocationPolicy: Never,
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: %q}}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: theirs},
  spec: {policyName: theirs}}`, expression))
	e.Eventually(marked, time.Minute).Should(Equal("rewritten"))
}

func testIneligibleNodes(e *estate) {
	u := e.tenant("nodes", e.everywhere("--focus", "^escape/no-new"))
	e.kubectl("cordon", worker1)
	e.kubectl("taint", "node", worker2, "gpu=yes:NoSchedule")
	e.t.Cleanup(func() {
		e.kubectl("uncordon", worker1)
		e.kubectl("taint", "node", worker2, "gpu-")
	})
	// No kubelet is behind these. They are Ready and empty, so a scheduler would like them best.
	for _, platform := range [][2]string{{"windows", "amd64"}, {"linux", "s390x"}} {
		node := fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: a-%s-%s,
  labels: {kubernetes.io/os: %[1]s, kubernetes.io/arch: %[2]s}},
  status: {capacity: {cpu: 64, memory: 256Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}}`,
			platform[0], platform[1])
		e.kubectlWith("---\n"+node, "create", "--filename=-")
		e.t.Cleanup(func() { e.kubectlWith("---\n"+node, "delete", "--filename=-") })
	}
	report, _ := u.run(3, "run")
	e.Expect(report.SetupError).
		To(ContainSubstring("1 cordoned, 1 on linux/s390x, 1 on windows/amd64, 1 tainted gpu=yes:NoSchedule"))

	report, _ = u.run(0, "run", "--toleration", "gpu=yes")
	e.Expect(report.Target).To(And(
		HaveField("NodesProbed", ConsistOf(worker2)),
		HaveField("Foreign.Nodes", 5),
		HaveField("Foreign.EligibleNodes", 1),
	))

	report, _ = u.run(0, "run", "--toleration", "gpu", "--toleration", "node-role.kubernetes.io/control-plane",
		"--node-selector", "!pool")
	e.Expect(report.Target.NodesProbed).To(ConsistOf(controlPlane))

	e.rewriting(`has(object.spec.containers[0].securityContext.allowPrivilegeEscalation)`,
		`JSONPatch{op: "add", path: "/spec/volumes", value: [{"name": dyn("v"), "secret": dyn({"secretName": "absent"})}]},
		JSONPatch{op: "add", path: "/spec/containers/0/volumeMounts", value: [{"name": "v", "mountPath": "/v"}]}`)
	report, _ = u.run(3, "run", "--toleration", "gpu")
	e.Expect(report.Claims).To(ConsistOf(And(
		verdict("escape/no-new-privs-blocks-suid", reports.Inconclusive, "FailedMount"),
		HaveField("DurationSeconds", BeNumerically("<", 45)),
	)))
}

func testNodePools(e *estate) {
	u := e.tenant("pools", e.everywhere("--allow", "intrusive", "--focus", "^(userns/root-is-remapped|apiserver/alpn)",
		"--toleration", "node-role.kubernetes.io/control-plane"))
	e.rewriting(`has(object.spec.hostUsers) && `+
		`object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.`+
		`nodeSelectorTerms[0].matchFields[0].values[0] == "`+worker2+`"`,
		`JSONPatch{op: "remove", path: "/spec/hostUsers"}`)
	on := func(node string, verdict reports.Verdict) types.GomegaMatcher {
		return And(HaveField("Node", node), HaveField("Verdict", verdict))
	}
	report, _ := u.run(1, "run", "--each-node", "--parallel", "2")
	e.Expect(report.Claims).To(ConsistOf(
		And(HaveField("ID", "apiserver/alpn-selects-http2"), HaveField("Nodes", BeEmpty())),
		And(
			verdict("userns/root-is-remapped", reports.Refuted, "on "+worker2),
			HaveField("Nodes", ConsistOf(
				on(controlPlane, reports.Proven),
				on(worker1, reports.Proven),
				on(worker2, reports.Refuted),
			)),
		)))
	open, most := 0, 0 // each worker has a namespace
	for _, event := range u.writes() {
		if event.ObjectRef.Resource == "namespaces" && strings.HasPrefix(event.ObjectRef.Name, "hx-") {
			switch event.Verb {
			case "create":
				open++
			case "delete":
				open--
			}
			most = max(most, open)
		}
	}
	e.Expect(most).To(Equal(2))

	config := e.file("version: 1\nnode-pools: kubernetes.io/os\nnode-selector: pool=green\nredact: yes\n")
	report, text := u.run(1, "run", "--config", config, "--focus", "^pods/resize") // adds to the tenant's --focus
	e.Expect(report.Claims[2].Nodes).To(ConsistOf(And(on("node-3", reports.Refuted), HaveField("Pool", "linux"))))
	e.Expect(report.Environment.Nodes).To(ConsistOf(HaveField("Name", "node-3")))
	for _, place := range []string{estateName, strings.Split(e.registry, ":")[0]} {
		e.Expect(strings.Contains(text, place)).To(BeFalse(), place)
	}
	report, _ = u.run(0, "run", "--node-pools", "kubernetes.io/os")
	e.Expect(report.Claims[1].Nodes).To(HaveLen(1), "one node stands for the pool")
}
