package policy

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

// harnessWith has the example's files, and these objects among those of -f.
func harnessWith(t *testing.T, objects string) *harness {
	t.Helper()
	c, err := load(t, Check{Files: []string{example + "policies.yaml", "-"}}, withStdin(objects))
	NewWithT(t).Expect(err).To(Succeed())
	return &harness{experiment: c}
}

func differences(t *testing.T, h *harness, before, after string) comparison {
	t.Helper()
	return h.compare(sample{input: h.inputs[0]}, result{object: object(t, before)}, result{object: object(t, after)})
}

func podWith(metadata, container string) string {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {%s}, spec: {containers: [{name: web, %s}]}}"
	return fmt.Sprintf(pod, metadata, container)
}

func TestADifferenceHasItsPathAndNoValue(t *testing.T) {
	const region, password = "{name: REGION, value: eu}, ", "{name: DB_PASSWORD, value: MARK}"
	h := harnessWith(t, "")
	for path, sides := range map[string][2]string{
		"spec.containers[web].env[2]": {
			podWith("", "env: ["+region+password+"]"), podWith("", "env: ["+region+region+password+"]"),
		},
		"spec.containers[web].env[A].value": {
			podWith("", "env: [{name: A, value: MARK1}]"), podWith("", "env: [{name: A, value: MARK2}]"),
		},
		"spec.containers[web].args[1]": {podWith("", "args: [--key=MARK]"), podWith("", "args: [-v, --key=MARK]")},
		"metadata.annotations":         {podWith("", ""), podWith("annotations: {licence: MARK}", "")},
		"data.a": {
			"{apiVersion: v1, kind: ConfigMap, data: {a: MARK1}}", "{apiVersion: v1, kind: ConfigMap, data: {a: MARK2}}",
		},
	} {
		g, got := NewWithT(t), differences(t, h, sides[0], sides[1])
		g.Expect(got.Differences).To(ContainElement(HaveField("Path", path)))
		g.Expect(fmt.Sprint(got)).NotTo(ContainSubstring("MARK"))
		g.Expect(differences(t, h, sides[1], sides[1]).agrees()).To(BeTrue())
	}
}

func TestASecretStaysHiddenWhereverItIsCopied(t *testing.T) {
	g := NewWithT(t)
	h := harnessWith(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {token: MARKED, optional: null}}")
	got := differences(t, h, podWith("", ""), podWith("labels: {a: MARKED, b: TUFSS0VE, MARKED: c}", "image: a:MARKED"))
	g.Expect(got.Differences).To(HaveLen(2))
	g.Expect(fmt.Sprint(got)).NotTo(MatchRegexp("MARKED|TUFSS0VE"))
}

func TestASecretCannotHideTheControls(t *testing.T) {
	g := NewWithT(t)
	h := harnessWith(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: plant, b: meta}}")
	drifted := differences(t, h, podWith("", ""), podWith("annotations: {"+driftAnnotation+": x}", ""))
	g.Expect(drifted.showsDrift()).To(BeTrue())
	g.Expect(h.filter.Message("no such key: " + plantedError)).To(HaveSuffix(plantedError))
}

func TestARefusalNamesWhoRefusedAndNoValue(t *testing.T) {
	g, h := NewWithT(t), harnessWith(t, "")
	const refusal = `admission webhook "apm.example.com" denied the request: the key MARK-77aa is expired`
	h.server = oldCluster(t, http.StatusForbidden, refusal, new(atomic.Int32))
	h.old = h.server
	s := &sample{input: h.inputs[0]}
	g.Expect(withoutPolicies(t.Context(), &sender{harness: h}, s)).To(Succeed())
	g.Expect([]string{s.plain.refusal, s.old.refusal}).To(HaveEach(strings.Replace(refusal, "MARK-77aa", "(hidden)", 1)))

	h.old = oldCluster(t, http.StatusInternalServerError, "failed calling webhook: MARK", new(atomic.Int32))
	g.Expect(withoutPolicies(t.Context(), &sender{harness: h}, s)).To(Succeed())
	g.Expect(s.oldErr).To(MatchError("failed calling webhook: (hidden)"))
}
