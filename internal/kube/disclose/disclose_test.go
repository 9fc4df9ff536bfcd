package disclose

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/manifest"
)

func read(t *testing.T, text string) []manifest.Object {
	t.Helper()
	objects, err := (&manifest.Reader{Stdin: strings.NewReader(text)}).Read([]string{manifest.Stdin})
	NewWithT(t).Expect(err).To(Succeed())
	return objects
}

const objects = `
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: shop, copied: MARKsecret}, annotations: {name: MARK1, image: MARK2}}
spec:
  containers:
    - name: main
      image: example.com/web:2
      command: [MARK3]
      args: [--password=MARK4, let me in]
      env: [{name: DB_PASSWORD, value: MARK5}, {name: DB_USER, value: administrator}]
      resources: {limits: {memory: 64Mi}}
      ports: [{containerPort: 8080, protocol: TCP}]
      livenessProbe: {httpGet: {port: 80, path: /MARK6, httpHeaders: [{name: X-Key, value: MARK7}]}}
    - {name: other, image: "https://me:MARK8@example.com/a"}
  volumes: [{name: v, csi: {driver: csi.example.com, volumeAttributes: {key: MARK9}}}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {name: MARK10}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: MARKsecret, b: null, c: data}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {pin: 987654, key: MARK11, data: {name: MARK12}}}
`

func TestOnlyListedFieldsShowTheirValues(t *testing.T) {
	g, all := NewWithT(t), read(t, objects)
	filter := NewFilter(all)
	var shown string
	for _, object := range all {
		shown += fmt.Sprint(filter.Object(object.Unstructured))
	}
	g.Expect(shown).NotTo(MatchRegexp("MARK|987654|administrator"))
	for _, want := range []string{
		"metadata:", "app:shop", "image:example.com/web:2", "name:DB_PASSWORD", "memory:64Mi", "containerPort:8080",
		"protocol:TCP", "name:X-Key", "driver:csi.example.com", "pin:a number (hidden ",
	} {
		g.Expect(shown).To(ContainSubstring(want))
	}
}

func randomValue(random *rand.Rand, depth int) any {
	if depth == 0 || random.IntN(3) == 0 {
		leaves := []any{nil, true, "true", "", "1", int64(1), "(hidden 1)", "a number (hidden 1)", "MARKsecret"}
		return leaves[random.IntN(len(leaves))]
	}
	if random.IntN(3) == 0 {
		return []any{randomValue(random, depth-1)}
	}
	keys := []string{"name", "containers", "value", "(hidden 1)", "MARKsecret"}
	return map[string]any{keys[random.IntN(len(keys))]: randomValue(random, depth-1)}
}

func TestCopiesDifferExactlyWhenTheObjectsDo(t *testing.T) {
	random, filter := rand.New(rand.NewPCG(1, 2)), NewFilter(read(t, objects))
	for _, kind := range []string{"Pod", "Widget"} {
		// Each copy must have come from one object only, and each object must always give one copy.
		originals := map[string]*unstructured.Unstructured{}
		copies := map[string]string{}
		for range 5000 {
			object := &unstructured.Unstructured{
				Object: map[string]any{"apiVersion": "v1", "kind": kind, "spec": randomValue(random, 3)},
			}
			original, copied := fmt.Sprintf("%#v", object.Object), fmt.Sprintf("%#v", filter.Object(object))
			if earlier, seen := originals[copied]; seen && !reflect.DeepEqual(earlier, object) {
				t.Fatalf("%v and %v both give %s", earlier, object, copied)
			}
			if earlier, seen := copies[original]; seen && earlier != copied || strings.Contains(copied, "MARK") {
				t.Fatalf("%s gives %s, and gave %s", original, copied, earlier)
			}
			originals[copied], copies[original] = object, copied
		}
	}
}

func TestMessagesKeepTheirCauseAndNoValue(t *testing.T) {
	filter := NewFilter(read(t, objects))
	for _, message := range []string{
		"policy 'two-steps' with binding 'two-steps' denied request: no such key: labels",
		"failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction",
		`strict decoding error: unknown field "spec.sidecar"`,
		"when `hostUsers` is false",
		`violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false`,
		`User "jo@example.com" cannot list resource "deployments" in API group "apps"`,
		"exceeded quota: team-7b",
		"main ended with status 137 (OOMKilled)",
		"it is not ready after 1m30s",
		"no result within 8m0s, while asking the probe",
	} {
		NewWithT(t).Expect(filter.Message(message)).To(Equal(message))
	}
	for _, test := range [][2]string{
		{`env[0].value: Invalid value: "MARK5": too long`, `env[0].value: Invalid value: (hidden): too long`},
		{`Invalid value: {"name":"DB_USER","value":"x9"}: too long`, `Invalid value: (hidden): too long`},
		{`webhook "a.corp" denied: DB_USER is administrator`, `webhook "a.corp" denied: DB_USER is (hidden)`},
		{"the key fetched-elsewhere-31337 expired", "the key (hidden) expired"},
		{"the argument let me in is denied", "the argument (hidden) is denied"},
		{"TUFSS3NlY3JldA== or 987654 is invalid", "(hidden) or (hidden) is invalid"},
		{"expression '{\"a\":\n'name'}' resulted in error: no such key", "an expression resulted in error: no such key"},
		{`Post "https://a/exec?command=%22MARK7%22": EOF`, `Post (hidden): EOF`},
	} {
		NewWithT(t).Expect(filter.Message(test[0])).To(Equal(test[1]))
	}
}

func TestAnExpressionGivesItsNamesAndNotItsStrings(t *testing.T) {
	names := namesInCEL(`object.metadata.labels["tier"] == 'MARK1' ? objekt : """MARK2""" // MARK3`)
	NewWithT(t).Expect(names).To(ConsistOf("object", "metadata", "labels", `"tier"`, "objekt"))
}

func TestAnErrorKeepsOurWordsAndItsStatus(t *testing.T) {
	g, filter := NewWithT(t), NewFilter(nil)
	shown := filter.Error(exit.With(exit.Usage, fmt.Errorf("zq.yaml: %w", apierrors.NewBadRequest("invalid: MARK"))))
	g.Expect(shown).To(And(HaveField("Status", exit.Usage), MatchError("zq.yaml: invalid: (hidden)")))
	g.Expect(filter.Error(errors.ErrUnsupported)).To(BeIdenticalTo(errors.ErrUnsupported))
	g.Expect(filter.Error(nil)).To(Succeed())
}

const validatingPolicy = `
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tidy}
spec:
  validations:
    - {expression: "'cost-centre' in object.metadata.labels", message: "Wombats aren't welcome; see #platform!"}
    - {expression: "true", messageExpression: "'quokka ' + object.metadata.name + ' leaks ' + params.data.name"}
    - {expression: "true", message: "never use MARK5 or MARKsecret"}
`

func TestAPolicysOwnMessageIsShownAndNoValueInIt(t *testing.T) {
	filter := NewFilter(read(t, objects+validatingPolicy))
	for message, want := range map[string]string{
		"Wombats aren't welcome; see #platform!": "Wombats aren't welcome; see #platform!",
		"quokka web leaks MARK10":                "quokka web leaks (hidden)",
		"never use MARK5 or MARKsecret":          "never use (hidden) or (hidden)",
		"no such key: cost-centre":               "no such key: cost-centre",
	} {
		NewWithT(t).Expect(filter.Message(message)).To(Equal(want))
	}
}

func TestAnExpressionShowsOnlyTheStringsOfListedFields(t *testing.T) {
	g, filter := NewWithT(t), NewFilter(read(t, objects))
	for _, expression := range []string{
		`object.kind in ['Wombat', 'Job'] && c.image.startsWith("registry.corp/")`,
		`"tier" in object.metadata.labels && object.spec.type != 'NodePort'`,
		`[JSONPatch{op: "add", path: "/spec/hostname", value: "true"}]`,
	} {
		g.Expect(filter.Expression(expression)).To(Equal(expression))
	}
	for expression, want := range map[string]string{
		"env{name: \"KEY\", // MARK20\n value: \"shop\"}":      `env{name: "KEY", value: (hidden)}`,
		`'MARK21' in c.args || c.name == "MARKsecret"`:         `(hidden) in c.args || c.name == (hidden)`,
		`c.image == "https://me:MARK22@example.com"`:           `c.image == (hidden)`,
		`params.data.name == "MARK24" || spec.key == "MARK25"`: `params.data.name == (hidden) || spec.key == (hidden)`,
		`a == "MARK23`:                                           `(hidden)`,
		`env{value: ok ? c.name : "MARK26"}`:                     `env{value: ok ? c.name : (hidden)}`,
		`JSONPatch{value: httpGet{path: "/MARK27"}, path: "/a"}`: `JSONPatch{value: httpGet{path: (hidden)}, path: "/a"}`,
	} {
		g.Expect(filter.Expression(expression)).To(Equal(want))
	}
}

func TestAMessageCannotPassOffPartOfAValueAsAName(t *testing.T) {
	filter := NewFilter(read(t,
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, args: [--user=MARK30]}]}}`))
	NewWithT(t).Expect(filter.Message(`User "MARK30" or User "wombat"`)).To(Equal(`User (hidden) or User "wombat"`))
}
