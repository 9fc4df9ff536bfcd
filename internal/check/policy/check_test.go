package policy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/reports"
)

const example = "../../../examples/policy/"

var stdin = []string{"-"}

func load(t *testing.T, c Check, in *check.Input) (*experiment, error) {
	t.Helper()
	if c.Files == nil {
		c.Files = []string{example + "policies.yaml"}
	}
	if c.Inputs == nil {
		c.Inputs = []string{example + "inputs.yaml"}
	}
	c.Namespace = cmp.Or(c.Namespace, "default")
	loaded, err := c.Load(t.Context(), in)
	if err != nil {
		return nil, err
	}
	return loaded.(*experiment), nil
}

func withStdin(text string) *check.Input { return check.NewInput(strings.NewReader(text)) }

func admission(version, kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: admissionregistration.k8s.io/%s, kind: %s, metadata: {name: %s}, spec: {%s}}\n",
		version, kind, name, spec)
}

func TestFilesAreSortedAndTheRestIsNamed(t *testing.T) {
	g := NewWithT(t)
	policies := example + "policies.yaml"
	options := Check{Files: []string{policies, policies, "-"}, Expect: []string{example + "expected.yaml"}}
	in := withStdin("{apiVersion: v1, kind: Pod, metadata: {name: workload}}\n" +
		admission("v1", validatingKind+bindingSuffix, "stray", "policyName: log-shipper") +
		"---\n{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: hook}}")
	c, err := load(t, options, in)
	g.Expect(err).To(Succeed())
	g.Expect(c.policies).To(HaveLen(3))
	for _, p := range c.policies {
		g.Expect(p.bindings).To(HaveLen(1))
	}
	g.Expect(c.prerequisites).To(HaveExactElements(
		HaveField("Title()", "ConfigMap log-shipper"),
		HaveField("Title()", "Namespace shop"),
	))
	g.Expect(c.omissions).To(HaveExactElements(HaveField("GetName()", "stray"), HaveField("GetName()", "hook")))
	g.Expect(in.Notes).To(HaveExactElements(HaveSuffix(": Pod workload")))
	g.Expect([]bool{c.inputs[0].expected != nil, c.inputs[1].expected != nil, c.inputs[2].expected != nil}).
		To(Equal([]bool{true, false, true}))
	g.Expect(c.Claims()).To(HaveLen(5))
}

func annotatedPod(annotation string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: bad, annotations: {" + annotation + "}}}"
}

func TestWrongFilesAreRefusedWithNoCluster(t *testing.T) {
	const noSuchInput = "no input has that kind, namespace and name"
	for _, test := range []struct {
		options     Check
		stdin, want string
	}{
		{Check{Files: []string{example + "inputs.yaml"}}, "", "-f holds no ValidatingAdmissionPolicy or Mutating"},
		{Check{Files: stdin}, "{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: a}}", "Policy a: cannot be tested"},
		{Check{Files: []string{example + "policies.yaml", "-"}}, admission("v1", mutatingKind, "log-shipper", ""), "also in"},
		{Check{Files: []string{"../../../suites/admission/policies/operation-list.yaml"}}, "",
			"spec.mutations[0].jsonPatch: is a list, and must be of type v1.JSONPatch"},
		{Check{Files: stdin}, admission("v1beta7", mutatingKind, "a", ""), "no release of Kubernetes has"},
		{Check{Files: stdin}, admission("v1", validatingKind, "Capital", ""), "metadata.name"},
		{Check{Inputs: []string{"-"}}, admission("v1", validatingKind, "a", ""), "--input holds only policies"},
		{Check{Expect: stdin}, "{apiVersion: v1, kind: Pod, metadata: {name: web}}", noSuchInput},
		{Check{ExpectContains: stdin}, "{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {a: b}}}", noSuchInput},
		{Check{ExpectContains: stdin}, "{apiVersion: v1, kind: Pod, metadata: {name: scratch}}", "no field to look for"},
		{Check{ExpectDenied: stdin, DeniedBy: "log-shipper"}, annotatedPod(""), "no ValidatingAdmissionPolicy of that name"},
		{Check{ExpectDenied: stdin}, annotatedPod("haruspex.dev/denied-bye: a"), "or is none of"},
		{Check{ExpectDenied: stdin}, annotatedPod("haruspex.dev/denied-on: PATCH"), "must be CREATE, UPDATE or DELETE"},
		{Check{Inputs: stdin}, annotatedPod("haruspex.dev/denied-by: a"), "is not in --expect-denied"},
		{Check{DeniedMessage: "a"}, "", "need --expect-denied"},
		{Check{AsGroups: []string{"ops"}}, "", "--as-group needs --as"},
		{Check{As: "a\nb"}, "", "is not a name"},
		{Check{ExcusedPolicies: []string{"["}}, "", "--excuse-policy"},
		{Check{AgainstKubeconfig: "absent"}, "", "--against-kubeconfig"},
		{Check{AgainstKubeconfig: os.DevNull}, "", "no current context"},
		{Check{AgainstContext: "prod"}, "", "needs --against-kubeconfig"},
	} {
		NewWithT(t).Expect(load(t, test.options, withStdin(test.stdin))).Error().
			To(MatchError(ContainSubstring(test.want)))
	}
}

func TestOneFolderCanBeGivenToEveryFlag(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	for _, name := range []string{"policies.yaml", "inputs.yaml", "denied.yaml"} {
		content, err := os.ReadFile(example + name)
		g.Expect(err).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(folder, name), content, 0o600)).To(Succeed())
	}
	all := []string{folder}
	c, err := load(t, Check{Files: all, Inputs: all, ExpectDenied: []string{folder + "/denied.yaml"}}, withStdin(""))
	g.Expect(err).To(Succeed())
	g.Expect(c.inputs).To(HaveLen(5)) // with the parameter and the namespace
	g.Expect(c.omissions).To(BeEmpty())
	g.Expect(c.denials).To(HaveLen(1))
	g.Expect(c.denials[0].by).To(Equal("no-latest"))
	g.Expect(c.denials[0].GetAnnotations()).To(BeEmpty())
}

func TestAnAlphaBindingGetsTheDefaultsOfItsVersion(t *testing.T) {
	g := NewWithT(t)
	c, err := load(t, Check{Files: stdin}, withStdin(admission("v1beta1", validatingKind, "a", "")+
		admission(alphaVersion, validatingKind+bindingSuffix, "alpha", "policyName: a, paramRef: {name: p}")+
		admission("v1beta1", validatingKind+bindingSuffix, "beta", "policyName: a, paramRef: {name: p}")))
	g.Expect(err).To(Succeed())
	alpha, beta := c.policies[0].bindings[0], c.policies[0].bindings[1]
	g.Expect([]bool{alpha.denies(), beta.denies()}).To(Equal([]bool{true, false}))
	g.Expect(alpha.spec.ParamRef.ParameterNotFoundAction).To(HaveValue(Equal(admissionv1.DenyAction)))
	g.Expect(beta.spec.ParamRef.ParameterNotFoundAction).To(BeNil())
}

func TestRulesThatCannotBeTestedAreFound(t *testing.T) {
	for rule, want := range map[string][]string{
		`resources: [pods], operations: ["*"]`:            nil,
		`resources: ["*"], operations: ["*"]`:             nil,
		`resources: ["pods/*"], operations: [UPDATE]`:     nil,
		`resources: ["pods/*"], operations: [CREATE]`:     {"pods/binding", "pods/eviction"},
		`resources: [pods, pods/exec], operations: ["*"]`: {"pods/exec"},
	} {
		c, err := load(t, Check{Files: stdin}, withStdin(
			admission("v1", validatingKind, "a", `matchConstraints: {resourceRules: [{apiGroups: [""], `+rule+`}]}`)+
				admission("v1", validatingKind+bindingSuffix, "a", "policyName: a")))
		NewWithT(t).Expect(err).To(Succeed())
		NewWithT(t).Expect(c.policies[0].unsentResources()).To(Equal(want), rule)
	}
}

func TestAPolicyThatIsPassedOverIsNotPartOfAPass(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	policies, err := os.ReadFile(example + "policies.yaml")
	g.Expect(err).To(Succeed())
	template := filepath.Join(folder, "more.yaml.j2")
	g.Expect(os.WriteFile(filepath.Join(folder, "policies.yaml"), policies, 0o600)).To(Succeed())
	g.Expect(os.WriteFile(template, policies, 0o600)).To(Succeed())

	c, err := load(t, Check{Files: []string{folder}}, withStdin(""))
	g.Expect(err).To(Succeed())
	g.Expect(c.unread).To(HaveExactElements(HaveField("Path", template)))
	g.Expect(useResults([]policyUse{unreadUse(c.unread[0])})).
		To(HaveExactElements(HaveField("Outcome", reports.ObjectIncomplete)))

	in := withStdin("")
	in.Excluded = []string{template}
	c, err = load(t, Check{Files: []string{folder}}, in)
	g.Expect(err).To(Succeed())
	g.Expect(c.unread).To(BeEmpty())
}
