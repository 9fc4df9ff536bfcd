//go:build integration

package integration

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
	"github.com/haruspex/haruspex/reports"
)

const (
	example       = "../../examples/policy/"
	suitePolicies = "../../suites/admission/policies/"
	barePod       = "{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s}, " +
		"spec: {containers: [{name: main, image: main}]}}\n---\n"
)

func (m *machine) read(path string) string {
	content, err := os.ReadFile(path)
	m.Expect(err).To(Succeed())
	return string(content)
}

func (m *machine) file(content string) string {
	path := filepath.Join(m.t.TempDir(), "file.yaml")
	m.Expect(os.WriteFile(path, []byte(content), 0o644)).To(Succeed())
	return path
}

// bound is one of the admission suite's policies with a binding for all namespaces.
// It matches only CREATE, since a sidecar cannot be added to a pod that exists.
func (m *machine) bound(name string) string {
	return strings.Replace(m.read(suitePolicies+name+".yaml"), "[CREATE, UPDATE]", "[CREATE]", 1) + fmt.Sprintf(
		"---\n{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: %s}, "+
			"spec: {policyName: %[1]s}}\n---\n", name)
}

// check runs `check policy` on these texts. It must exit with status, and refute exactly the named claims.
func (m *machine) check(
	cluster, policies, inputs string, flags []string, status int, refuted ...string,
) (output string) {
	m.t.Helper()
	args := []string{"check", "policy", "--cluster", cluster, "-f", m.file(policies), "--input", m.file(inputs)}
	p := m.start(append(args, flags...)...)
	if status == exit.Usage {
		m.Expect(p.status()).To(Equal(status))
		m.Expect(p.out).NotTo(BeADirectory())
		return p.printed()
	}
	var found []string
	for _, c := range m.report(p, status).Claims {
		if c.Verdict == reports.Refuted {
			found = append(found, path.Base(c.ID))
		}
	}
	m.Expect(found).To(ConsistOf(refuted))
	return p.printed() + m.read(filepath.Join(p.out, reports.EvidencePath("check-policy/inputs-are-admitted")))
}

func testCheckFindsFaults(m *machine, name string) {
	onePod := fmt.Sprintf(barePod, "web", "default")
	m.Expect(m.check(name, m.read(suitePolicies+"sidecar.yaml"), onePod, nil, 1, "every-policy-matches")).
		To(ContainSubstring("has no binding"))
	m.Expect(m.check(name, m.bound("unguarded-sidecar"), onePod, nil, 1, "mutations-are-idempotent")).
		To(ContainSubstring("+ spec.initContainers[haruspex-sidecar-2]:"))
	m.Expect(m.check(name, m.bound("two-steps"), onePod, nil, 1, "inputs-are-admitted")).To(
		ContainSubstring("policy two-steps: fails, and so denies it"))
	ignoring := strings.Replace(m.bound("two-steps"), "spec:\n", "spec:\n  failurePolicy: Ignore\n", 1)
	m.Expect(m.check(name, ignoring, onePod, nil, 1, "no-error-is-hidden")).To(ContainSubstring("Ignore hides that"))

	wrongPath := strings.Replace(m.bound("sidecar"), `"/spec/initContainers/-"`, `"/spec/sidecar"`, 1)
	m.Expect(m.check(name, wrongPath, onePod, nil, 1, "inputs-are-admitted")).To(
		ContainSubstring(`unknown field "spec.sidecar"`))
	noParameter := strings.Replace(m.read("testdata/widget-policy.yaml"), "{name: house-style, namespace",
		"{name: absent, namespace", 1)
	m.Expect(m.check(name, noParameter, onePod, nil, 1, "inputs-are-admitted")).To(ContainSubstring("no params found"))

	// Invoked only once, the limits miss the sidecar whenever the server happens to run them first.
	limitsOnce := strings.Replace(m.bound("default-limits"), "IfNeeded", "Never", 1)
	m.Expect(m.check(name, m.bound("sidecar")+limitsOnce, onePod, nil, 1, "mutations-are-idempotent")).
		To(ContainSubstring("depends on the order"))

	broken := strings.Replace(m.bound("sidecar"), "has(object", "has(objekt", 1)
	m.Expect(m.check(name, broken, onePod, nil, 2)).
		To(MatchRegexp(`file.yaml:\d+ \(document 1\).*spec.mutations\[0\].jsonPatch.expression`))
	m.Expect(m.check(name, m.bound("sidecar"), onePod+fmt.Sprintf(barePod, "Not_A_Name", "default"), nil, 2)).To(
		MatchRegexp(`file.yaml:3 \(document 2\).*metadata.name`))
	m.Expect(m.check(name, m.bound("sidecar"), "{apiVersion: a.b/v1, kind: Gadget, metadata: {name: x}}", nil, 3)).
		To(ContainSubstring("no kind Gadget"))
}

// The second check would pass too if the API server went on reading the first one's ConfigMap.
func testCheckReadsFreshParameters(m *machine, name string) {
	policies := m.read(example + "policies.yaml")
	inputs := m.read(example + "inputs.yaml")
	expect := []string{"--expect", example + "expected.yaml"}
	m.Expect(m.check(name, policies, inputs, expect, 0)).NotTo(ContainSubstring("terminationMessagePath"))
	m.Expect(m.check(name, m.bound("sidecar"), inputs, nil, 0)).NotTo(ContainSubstring("log-shipper"))
	m.Expect(m.check(name, strings.Replace(policies, ":1.4", ":1.5", 1), inputs, expect, 1, "results-are-as-expected")).To(
		ContainSubstring("+ spec.initContainers[log-shipper].image: example.com/log-shipper:1.5"))
}

func testCheckIgnoresChance(m *machine, name string) {
	output := m.check(name, m.read("testdata/widget-policy.yaml"), m.read("testdata/awkward.yaml"), nil, 0)
	added := regexp.MustCompile(`(?m)^  [-+] .*`).FindAllString(output, -1)
	m.Expect(added).To(HaveEach(BeElementOf("  + metadata.labels:", "  +   colour: green",
		"  + metadata.labels.colour: green")))
	m.Expect(strings.Count(strings.Join(added, ""), "green")).To(Equal(11)) // with the pods of the Job
	m.Expect(output).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("aHVudGVyMg")))

	wrongField := "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {color: red}}"
	m.Expect(m.check(name, m.read("testdata/widget-policy.yaml"), wrongField, nil, 2)).
		To(MatchRegexp(`file.yaml:1 \(document 1\).*spec.color`))
}

func testCheckTakes100Inputs(m *machine, name string) {
	var inputs strings.Builder
	for i := range 100 {
		fmt.Fprintf(&inputs, barePod, fmt.Sprint("pod-", i), fmt.Sprint("team-", i%5))
	}
	output := m.check(name, m.bound("sidecar")+m.bound("default-limits"), inputs.String(), nil, 0)
	m.Expect(strings.Count(output, "matched by sidecar, default-limits")).To(Equal(100))
}

// namespaceVariable names the file in which webhook/stays-up says where its webhook acts.
const namespaceVariable = "HARUSPEX_TEST_NAMESPACE"

func init() {
	subject("webhook/stays-up", 0, func(ctx context.Context, l *lab.Lab) {
		policy.StartWebhook(ctx, l).Register(ctx, mutator.InjectSidecar, policy.InNamespace(l.Namespace), l.Namespace)
		lab.Check(os.WriteFile(os.Getenv(namespaceVariable), []byte(l.Namespace), 0o600), "saying where")
		<-ctx.Done()
	})
}

// One cluster plays both parts. The policies see only the requests meant for them,
// and a match condition has the webhook see only those meant for the old cluster.
func testCheckAgainstAWebhook(m *machine, name string) {
	told := filepath.Join(m.t.TempDir(), "namespace")
	m.t.Setenv(namespaceVariable, told)
	webhook := m.start("run", "--cluster", name, "--focus", "^webhook/")
	defer func() {
		m.Expect(webhook.pressCtrlC()).To(Succeed())
		m.report(webhook, 3)
	}()
	m.Eventually(os.ReadFile).WithArguments(told).WithTimeout(time.Minute).ShouldNot(BeEmpty())
	kubectl := []string{"exec", name + "-control-plane", "kubectl"}
	configuration := m.list(append(kubectl, "get", "mutatingwebhookconfigurations", "--output", "name")...)[0]
	m.list(append(kubectl, "patch", configuration, "--type=json", "--patch",
		`[{"op": "add", "path": "/webhooks/0/matchConditions", `+
			`"value": [{"name": "old", "expression": "!has(request.userInfo.uid)"}]}]`)...)

	kept, err := cluster.Find(name)
	m.Expect(err).To(Succeed())
	against, inputs := []string{"--against-kubeconfig", kept.Kubeconfig()}, fmt.Sprintf(barePod, "web", m.read(told))
	m.Expect(m.check(name, m.bound("sidecar"), inputs, against, 0)).
		To(MatchRegexp(`proven +check-policy/results-match-old-cluster`))
	changed := strings.Replace(m.bound("sidecar"), `"Never"`, `"Always"`, 1)
	m.Expect(m.check(name, changed, inputs, against, 1, "results-match-old-cluster")).To(
		ContainSubstring("- spec.initContainers[haruspex-sidecar].imagePullPolicy: Never"))
}
