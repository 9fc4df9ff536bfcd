package policy

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
)

// validating loads one policy with this expression, and a binding with these fields.
func validating(t *testing.T, c Check, expression, bindingFields, others string) *experiment {
	t.Helper()
	c.Files = stdin
	e, err := load(t, c, withStdin(others+
		admission("v1", validatingKind, "a", fmt.Sprintf("validations: [{expression: %q}]", expression))+
		admission("v1", validatingKind+bindingSuffix, "a", "policyName: a, "+bindingFields)))
	NewWithT(t).Expect(err).To(Succeed())
	return e
}

func TestWhatIsNotStatedOfAUserIsFound(t *testing.T) {
	const roleBinding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}}\n"
	byUser, byController := usage{inRules: 1, byUser: true}, usage{inRules: 1}
	for _, test := range []struct {
		expression, as, others string
		used                   usage
		want                   string
	}{
		{`"ops" in request.userInfo.groups`, "", "", byUser, "name the user with --as"},
		{`"ops" in request.userInfo.groups`, "ann", "", byUser, "^$"},
		{`"ops" in request.userInfo.groups`, "", "", byController, "^$"},
		{`"ops" in request.userInfo.groups`, "ann", "", usage{inRules: 1, byOperator: true}, "custom resource"},
		{`"a" in request.userInfo.extra`, "ann", "", byController, "reads more"},
		{"object.kind == 'authorizer' // userInfo", "", "", byUser, "^$"},
		{`authorizer.requestResource.check("exempt").allowed()`, "ann", "", byUser, "no RoleBinding"},
		{`authorizer.requestResource.check("exempt").allowed()`, "ann", roleBinding, byUser, "^$"},
		{`authorizer.requestResource.check("delete").allowed()`, "ann", roleBinding, byUser, "the check grants"},
		{`authorizer.requestResource.check(params.verb).allowed()`, "ann", roleBinding, byUser, "the check grants"},
	} {
		e := validating(t, Check{As: test.as}, test.expression, "", test.others)
		NewWithT(t).Expect(e.unstatedUser(e.policies[0], &test.used)).To(MatchRegexp(test.want), test.expression)
	}
}

func TestOnlyATestOfTheNameKeepsAnotherFromStandingIn(t *testing.T) {
	for source, want := range map[string]bool{
		`object.metadata.name == "shop"`:                    true,
		`request.name.endsWith("-prod")`:                    true,
		`object.metadata["name"] in ["shop"]`:               true,
		`object.metadata`:                                   true,
		`object.metadata.name != "kube-system"`:             false,
		`object.metadata.name.startsWith("team-")`:          false,
		`{"team": object.metadata.name}`:                    false,
		`object.metadata.namespace == params.metadata.name`: false,
	} {
		NewWithT(t).Expect(testsName(source, "shop")).To(Equal(want), source)
	}
}

func TestANamespaceNeedsLabelsOnlyIfTheyCouldAddToWhatIsJudged(t *testing.T) {
	const notShop = "{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop]}"
	for _, test := range []struct {
		expression, requirements string
		want                     bool
	}{
		{"true", "{key: tier, operator: Exists}", true},
		{"true", "{key: exempt, operator: DoesNotExist}", false},
		{"true", "{key: tier, operator: Exists}, " + notShop, false},
		{"has(namespaceObject.metadata.labels.tier)", "", true},
		{"has(namespaceObject.metadata.labels.tier)", notShop, false},
		{"namespaceObject.metadata.name != 'a'", "", false},
	} {
		selector := "matchResources: {namespaceSelector: {matchExpressions: [" + test.requirements + "]}}"
		e := validating(t, Check{}, test.expression, selector, "")
		NewWithT(t).Expect(e.policies[0].needsLabelsOf("shop")).To(Equal(test.want), "%v", test)
	}
}

func TestPodsThatCannotBeFoundMatterInAnyNamespace(t *testing.T) {
	const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: other, labels: {" + enforceLabel + ": %s}}}\n"
	rule := func(resource string) string {
		return admission("v1", validatingKind+bindingSuffix, "b", "policyName: b") + admission("v1", validatingKind, "b",
			`matchConstraints: {resourceRules: [{apiGroups: [""], operations: [UPDATE], resources: [`+resource+`]}]}`)
	}
	for others, want := range map[string]bool{
		fmt.Sprintf(namespace, "baseline"):                          true,
		fmt.Sprintf(namespace, "privileged"):                        false,
		"{apiVersion: v1, kind: LimitRange, metadata: {name: a}}\n": true,
		rule("pods/ephemeralcontainers"):                            true,
		rule("services"):                                            false,
	} {
		h := newHarness(nil, validating(t, Check{}, "true", "", others))
		NewWithT(t).Expect(h.podsMatter()).To(Equal(want), others)
	}
}
