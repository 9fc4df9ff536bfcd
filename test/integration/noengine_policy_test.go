//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/reports"
)

// Each test puts many policies and objects through one API server. A policy selects its objects by the label "for".

const policyCases = "testdata/policy/"

// policyResults runs the check and returns its output, and a line for each result: "CLAIM OUTCOME SUBJECT: MESSAGE".
func (m *machine) policyResults(status int, args ...string) (output string, lines []string) {
	m.t.Helper()
	p := m.start(append([]string{"check", "policy"}, args...)...)
	for _, c := range m.report(p, status).Claims {
		for _, result := range c.Objects {
			line := fmt.Sprint(strings.TrimPrefix(c.ID, "check-policy/"), " ", result.Outcome, " ", result.Summary())
			lines = append(lines, strings.Join(append([]string{line}, result.Diff...), " | "))
		}
	}
	m.Expect(p.printed() + strings.Join(lines, "")).NotTo(MatchRegexp(`MARK|TUFSS|hx-[0-9a-f]{8}-`))
	return p.printed(), lines
}

func matching(patterns ...string) (matchers []types.GomegaMatcher) {
	for _, pattern := range patterns {
		matchers = append(matchers, MatchRegexp("^"+pattern))
	}
	return matchers
}

func notPassed(lines []string) (others []string) {
	for _, line := range lines {
		if strings.Fields(line)[1] != string(reports.ObjectPassed) {
			others = append(others, line)
		}
	}
	return others
}

func policyFiles(name string, flags ...string) (args []string) {
	args = []string{"-f", policyCases + name + "/policies.yaml"}
	for _, flag := range flags {
		args = append(args, "--"+flag, policyCases+name+"/"+flag+".yaml")
	}
	return args
}

func TestNoEnginePolicyPassesWhatIsRight(t *testing.T) { testPolicyPasses(newBareMachine(t).machine) }

// On a cluster with controllers the answers are the same, and what was stored for the updates starts no container.
func testCheckRunsNoWorkload(m *machine, name string) {
	testPolicyPasses(m, "--cluster", name)
	m.Expect(m.list("exec", name+"-control-plane", "kubectl", "get", "events", "--all-namespaces", "--output", "name",
		"--field-selector", "reason=Scheduled,involvedObject.namespace=shop")).To(BeEmpty())
}

func testPolicyPasses(m *machine, flags ...string) {
	flags = append(flags, policyFiles("right", "input", "expect-denied", "expect-contains")...)
	output, lines := m.policyResults(0, append(flags, "--excuse-policy", "no-sh*", "--excuse-kind", "Prometheus")...)
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		`every-policy-matches excused ValidatingAdmissionPolicy no-shell: has rules for pods/exec`,
		`inputs-are-admitted excused Prometheus shop/metrics: is not sent`,
		`inputs-are-admitted excused Prometheus shop/metrics, its pods: makes pods`,
	)))
	m.Expect(lines).To(ContainElements(matching(
		`denials-are-as-expected passed Deployment shop/unowned: for its pods, owner denies it: every pod needs an owner`,
		`denials-are-as-expected passed Pod locked/root: PodSecurity denies it: violates`,
		`denials-are-as-expected passed ConfigMap shop/settings, update: keep-settings denies it: the region is fixed`,
		`denials-are-as-expected passed ConfigMap shop/settings, deletion: keep-settings denies it`,
		`updates-are-admitted passed ConfigMap shop/settings, deletion of an old object: keep-settings denies it`,
		`updates-are-admitted passed StatefulSet shop/db, its pods, label update of a new object`,
		`updates-are-admitted passed CronJob shop/report, its pods, label update of an old object`,
		`updates-are-admitted passed PersistentVolumeClaim shop/files, label update of an old object`,
		`updates-are-admitted passed Deployment shop/web, scale update of an old object`,
		`inputs-are-admitted passed DaemonSet shop/agent, its pods`,
		`inputs-are-admitted passed ScaledJob shop/drain, its pods`,
		`inputs-are-admitted passed Deployment shop/web: replicas only warns: run two`,
		`results-have-expected-fields passed Deployment shop/web, its pods`,
	)))
	m.Expect(output).To(And(
		ContainSubstring("MutatingAdmissionPolicy v1alpha1 is judged as v1"),
		ContainSubstring("ValidatingAdmissionPolicy v1beta1 is judged as v1")))
}

func TestNoEnginePolicyFindsFaults(t *testing.T) {
	m := newBareMachine(t)
	_, lines := m.policyResults(exit.Refuted, policyFiles("faults", "input", "expect-contains")...)
	const admitted, updates = "inputs-are-admitted failed ", "updates-are-admitted failed "
	const hidden = "no-error-is-hidden failed "
	const at = ` of the policy at testdata/policy/faults/policies.yaml:\d+: `
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		admitted+`Deployment default/unguarded, policy unguarded: fails, and so denies it: no such key: volumes. `+
			`See spec.validations\[1\]`+at+".*volumes.exists",
		admitted+`Pod default/injected, policy no-helper: denies it: helpers are banned.*first changed by helper.*`+
			`\+ spec.initContainers`,
		admitted+`Deployment default/nameless, its pods, policy nameless: fails.*no such key: name. See spec.variables\[0\]`,
		admitted+`Pod locked/root, policy PodSecurity: denies it: violates PodSecurity "baseline:latest"`,
		admitted+`Pod default/misspelt, policy misspelt: fails.*unknown field "spec.sidecar"`,
		admitted+`Pod default/ordered, policy second: fails.*no such key: annotations`,
		admitted+`Pod default/no-parameter, policy no-parameter: fails.*no params found`,
		updates+`Deployment default/stuck, its pods, label update of an old object, policy zone: changes it so that.*`+
			`pod updates may not change.*name: ZONE`,
		updates+`ConfigMap default/undeletable, deletion of an old object, policy undeletable: fails`,
		updates+`Pod default/status, status update of an old object, policy status: fails.*no such key: podIP`,
		hidden+`Pod default/ignored, policy ignored: fails, and failurePolicy: Ignore hides that.*spec.matchConditions\[0\]`,
		hidden+`Pod default/ignored, policy ignored-patch: fails, and failurePolicy: Ignore.*spec.mutations\[0\]`,
		hidden+`Pod default/ignored, policy ignored-key: fails, and failurePolicy: Ignore`,
		hidden+`Pod default/ignored, policy audited: fails, and a binding with no Deny action hides that`,
		hidden+`Pod default/ignored-parameter, policy ignored-parameter: fails.*no params found`,
		`inputs-are-admitted incomplete Pod default/ignored-parameter: cannot be judged`,
		`mutations-are-idempotent failed Pod default/growing, policy growing: changes again.*env\[2\]`,
		`results-have-expected-fields failed Pod default/growing, policy growing: lacks.*- metadata.labels.tier: gold`,
		`every-policy-matches failed ValidatingAdmissionPolicy unbound: has no binding`,
		`every-policy-matches failed ValidatingAdmissionPolicy elsewhere: matches no input: its selectors`,
	)))
}

func TestNoEnginePolicyTakesOnlyTheRightDenial(t *testing.T) {
	m := newBareMachine(t)
	_, lines := m.policyResults(exit.Refuted, policyFiles("denials", "expect-denied")...)
	const failed = "denials-are-as-expected failed Pod default/"
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		failed+`warned, policy warns: is not denied: warns only warns`,
		failed+`audited, policy audits: is not denied: audits only audits it`,
		failed+`errs, policy errs: is refused for an error`,
		failed+`by-another, policy warns: is refused, but not by that policy: denies denies it`,
		failed+`other-words, policy denies: is denied with another message`,
		failed+`unmatched: is admitted, and no policy matches it`,
	)))
	m.Expect(lines).To(ContainElement(HavePrefix("denials-are-as-expected passed Pod default/second-rule")))
}

func TestNoEnginePolicyThatIsLeftOutIsNoPass(t *testing.T) {
	m := newBareMachine(t)
	_, lines := m.policyResults(exit.Incomplete, policyFiles("left-out", "input")...)
	const left = "every-policy-matches incomplete "
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		left+`ValidatingAdmissionPolicy limits: is left out: the API server has no kind Limit`,
		left+`ValidatingAdmissionPolicyBinding optional: does nothing: its parameter`,
		left+`ValidatingAdmissionPolicyBinding stray: is left out`,
		left+`ClusterPolicy other-engine: is left out`,
		`inputs-are-admitted incomplete Gadget default/g: is not sent`,
		`inputs-are-admitted incomplete Gadget default/g, its pods: may make pods`,
	)))
}

// One response has room for about 4,000 characters of warnings, and these policies need several times that.
func TestNoEnginePolicyNamesEveryDenialOfALibrary(t *testing.T) {
	m := newBareMachine(t)
	const policies = 40
	var library strings.Builder
	for i := range policies {
		fmt.Fprintf(&library, `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: rule-%[1]d}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]},
  validations: [{expression: "false", messageExpression: "'%[2]s' + 'end'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: rule-%[1]d},
  spec: {policyName: rule-%[1]d, validationActions: [Deny]}}
`, i, strings.Repeat("long ", 60))
	}
	_, lines := m.policyResults(exit.Refuted,
		"-f", m.file(library.String()), "--input", m.file(fmt.Sprintf(barePod, "web", "default")))
	m.Expect(notPassed(lines)).To(And(HaveLen(policies), HaveEach(ContainSubstring("long end. See spec.validations[0]"))))
}

func TestNoEnginePolicyPassesTheCommonKinds(t *testing.T) {
	m := newBareMachine(t)
	_, lines := m.policyResults(0, policyFiles("common", "input", "expect-denied")...)
	m.Expect(notPassed(lines)).To(BeEmpty())
	m.Expect(lines).To(ContainElement("updates-are-admitted passed Namespace shop, label update of a new object"))
}

func TestNoEnginePolicyIsJudgedForTheUserThatIsNamed(t *testing.T) {
	m := newBareMachine(t)
	const unstated = "every-policy-matches incomplete ValidatingAdmissionPolicy "
	_, lines := m.policyResults(exit.Refuted, policyFiles("users", "input")...)
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		`inputs-are-admitted failed Pod default/exempting, policy exempting: fails.*no such key: hostPath`,
		`inputs-are-admitted failed Pod default/permitted, policy permitted: denies it.*--as names another`,
		unstated+`exempting: reads who sends`, unstated+`stamped: reads who sends`,
		unstated+`permitted: reads who sends`, unstated+`controllers: reads who sends`,
	)))
	asOps := []string{"--as", "ann", "--as-group", "ops", "--excuse-policy", "exempting"}
	_, lines = m.policyResults(0, append(policyFiles("users", "input"), asOps...)...)
	m.Expect(notPassed(lines)).To(ConsistOf(matching(`every-policy-matches excused .* exempting: matches no input`)))
}

func TestNoEnginePolicyDoesNotPassOnWhatItSwapped(t *testing.T) {
	m := newBareMachine(t)
	const policy = `every-policy-matches incomplete \w+ `
	_, lines := m.policyResults(exit.Refuted, policyFiles("swapped", "input")...)
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		policy+`by-tier: depends on what no file defines; add to -f: Namespace .*undefined`,
		policy+`by-priority: depends on what no file defines; add to -f: PriorityClass urgent`,
		policy+`restricts: would change what the inputs are judged with.*Namespace restricted`,
		policy+`keeps-default: might match an input that was refused first, or was not sent`,
		policy+`kubelets: reads who sends`,
		`updates-are-admitted incomplete Pod default/kubelets, status update .*is denied by kubelets`,
		`mutations-are-idempotent incomplete Namespace named: .*the name matters to by-name`,
		`updates-are-admitted incomplete ConfigMap default/kube-root-ca.crt, .*the name matters to keeps-default`,
		`updates-are-admitted failed Namespace on-new, label update of a new object, policy on-new: fails`,
		`inputs-are-admitted failed Pod limited/small, policy small: denies it`,
	)))
}

// policyResults fails on any value that starts with MARK.
func TestNoEnginePolicyShowsNoValueThatAPolicyQuotes(t *testing.T) {
	m := newBareMachine(t)
	_, lines := m.policyResults(exit.Refuted, policyFiles("values", "input")...)
	const failed = "inputs-are-admitted failed Pod default/web, policy "
	m.Expect(lines).To(ContainElements(matching(
		failed+`message: denies it: User \(hidden\) has`, failed+`key: fails`, failed+`regexp: fails`, failed+`audit: fails`,
		`updates-are-admitted failed Pod default/literals, .*request.name : \(hidden\)`,
	)))
}

func TestNoEnginePolicyTakesAsManyConditionsAsTheServer(t *testing.T) {
	m := newBareMachine(t)
	var conditions strings.Builder
	for i := range 63 {
		fmt.Fprintf(&conditions, `{name: c%d, expression: "true"}, `, i)
	}
	policy := m.file(fmt.Sprintf(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: full}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]},
  matchConditions: [%s{name: last, expression: "object.metadata.name == 'denied' ||
    object.metadata.name == 'erring' && object.spec.absent // a comment"}],
  validations: [{expression: "false"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: full},
  spec: {policyName: full, validationActions: [Deny]}}
`, conditions.String()))
	var pods strings.Builder
	for _, name := range []string{"denied", "erring", "other"} {
		fmt.Fprintf(&pods, barePod, name, "default")
	}
	_, lines := m.policyResults(exit.Refuted, "-f", policy, "--input", m.file(pods.String()))
	m.Expect(notPassed(lines)).To(ConsistOf(matching(
		`inputs-are-admitted failed Pod default/denied, policy full: denies it`,
		`inputs-are-admitted failed Pod default/erring, policy full: fails.*See spec.matchConditions\[63\]`,
	)))
}
