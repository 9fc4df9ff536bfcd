package policy

import (
	"fmt"
	"net/http"
	"reflect"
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
	return newHarness(&testCluster{policiesByID: map[string]*policy{}}, c)
}

func differences(t *testing.T, h *harness, before, after string) comparison {
	t.Helper()
	return h.compare(subject{}, answer{object: object(t, before)}, answer{object: object(t, after)})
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

func TestARefusalNamesWhoRefusedAndNoValue(t *testing.T) {
	g, h := NewWithT(t), harnessWith(t, "")
	const refusal = `admission webhook "apm.example.com" denied the request: the key MARK-77aa is expired`
	pod := h.inputs[0]
	got, err := oldCluster(t, http.StatusForbidden, refusal, new(atomic.Int32)).
		dryRun(t.Context(), creation(pod.Unstructured, ""))
	g.Expect(err).To(Succeed())
	g.Expect(h.refusalIn(got)).To(Equal(strings.Replace(refusal, "MARK-77aa", "(hidden)", 1)))

	_, err = oldCluster(t, http.StatusInternalServerError, "failed calling webhook: MARK", new(atomic.Int32)).
		dryRun(t.Context(), creation(pod.Unstructured, ""))
	g.Expect(h.compareOld(&testCase{Object: pod.Object}, &sample{oldErr: err}).Gap.Reason).
		To(HaveSuffix("failed calling webhook: (hidden)"))
}

func TestContainedFields(t *testing.T) {
	got := object(t, podWith("labels: {app: web}", `image: web, args: [-v, -x], resources: {limits: {cpu: 500m}},
  env: [{name: A, value: "1"}, {name: B, value: "2"}, {name: B, value: "3"}],
  volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`))
	for fields, isContained := range map[[2]string]bool{
		{"labels: {app: web}", ""}:                                 true,
		{"labels: {app: db}", ""}:                                  false,
		{"labels: {app: null}", ""}:                                false,
		{"annotations: {gone: null}", ""}:                          true,
		{"", "resources: {limits: {cpu: 0.5}}"}:                    true,
		{"", "resources: {limits: {cpu: 1}}"}:                      false,
		{"", "args: [-x]"}:                                         true,
		{"", "args: [-y]"}:                                         false,
		{"", "args: []"}:                                           false,
		{"", "command: [], stdin: false"}:                          true,
		{"", `image: ""`}:                                          false,
		{"", "securityContext: {allowPrivilegeEscalation: false}"}: false,
		{"", "securityContext: {}"}:                                false,
		{"", `env: [{name: B, value: "3"}, {name: A}]`}:            true,
		{"", `env: [{name: B, value: "2"}]`}:                       false,
		{"", "env: [{name: C}]"}:                                   false,
		{"", "volumeMounts: [{name: v, mountPath: /a}]"}:           true,
		{"", "volumeMounts: [{name: v, mountPath: /c}]"}:           false,
	} {
		wanted := withFields(got, object(t, podWith(fields[0], fields[1])))
		NewWithT(t).Expect(reflect.DeepEqual(wanted, got)).To(Equal(isContained), "%q", fields)
	}
	secret := object(t, "{apiVersion: v1, kind: Secret, data: {a: Yg==}}")
	asText := object(t, "{apiVersion: v1, kind: Secret, stringData: {a: b}}")
	NewWithT(t).Expect(withFields(secret, asText)).To(Equal(secret))
}
