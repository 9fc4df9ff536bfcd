package userns

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/check"
)

// admitting is a user's cluster whose admission may change a pod, and returns a status.
func admitting(t *testing.T, admit func(*corev1.PodSpec) int) *check.Cluster {
	t.Helper()
	g := NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var pod corev1.Pod
		g.Expect(r.URL.Query().Get("dryRun")).To(Equal("All"))
		g.Expect(json.NewDecoder(r.Body).Decode(&pod)).To(Succeed())
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(admit(&pod.Spec))
		_ = json.NewEncoder(w).Encode(pod)
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL}
	config.ContentType = "application/json"
	cluster, err := check.NewCluster(config)
	g.Expect(err).To(Succeed())
	cluster.UsersOwn = true
	return cluster
}

func TestDryRuns(t *testing.T) {
	answers := func(with, without int) func(*corev1.PodSpec) int {
		return func(spec *corev1.PodSpec) int {
			if sharesHostUsers(spec) {
				return without
			}
			return with
		}
	}
	const created, forbidden = http.StatusCreated, http.StatusForbidden
	for _, test := range []struct {
		what, spec string
		admit      func(*corev1.PodSpec) int
		want       string
	}{
		{"it is admitted", "", answers(created, created), ""},
		{"only the user namespace is refused", "", answers(forbidden, created), "forbids admission"},
		{"it is refused both ways", "", answers(forbidden, forbidden), "not judged"},
		{"a webhook is down", "", answers(http.StatusInternalServerError, created), "not judged"},
		{"a conflict shows all the same", "hostPID: true", answers(forbidden, forbidden), "forbids spec.hostPID; not judged"},
		{"admission removes the field", "", func(spec *corev1.PodSpec) int {
			spec.HostUsers = nil
			return created
		}, "forbids spec.hostUsers"},
		{"admission adds a high id", "", func(spec *corev1.PodSpec) int {
			spec.SecurityContext = &corev1.PodSecurityContext{FSGroup: new(int64(70000))}
			return created
		}, highID},
	} {
		e := load(t, Check{}, podWith("containers: [{name: c}], "+test.spec))
		NewWithT(t).Expect(e.assessAll(t.Context(), admitting(t, test.admit))[0].brief()).To(Equal(test.want), test.what)
	}
}

func TestADryRunThatDidNotTellCanBeExcused(t *testing.T) {
	e := load(t, Check{Excuses: []string{"dry-run=shop/a", "dry-run=shop/c"}},
		object("v1 Pod", "a", "", goodSpec), object("v1 Pod", "b", "", goodSpec),
		object("v1 Pod", "c", "", "{hostIPC: true, containers: [{name: c}]}"))
	refusing := admitting(t, func(*corev1.PodSpec) int { return http.StatusForbidden })
	NewWithT(t).Expect(briefs(e.assessAll(t.Context(), refusing))).To(Equal([]string{
		"Pod shop/a: excused", "Pod shop/b: not judged", "Pod shop/c: forbids spec.hostIPC; excused",
	}))
}

func TestARejectionReadsAsASentence(t *testing.T) {
	spec := field.NewPath("template", "spec")
	found := load(t, Check{}, podWith("containers: [{name: c}]")).causesOf(
		apierrors.NewInvalid(schema.GroupKind{Kind: "PodTemplate"}, "p", field.ErrorList{
			field.Forbidden(spec.Child("HostPID"), "when `hostUsers` is false"),
			field.Invalid(spec.Child("hostname"), "MARK", "too long"),
		}))
	NewWithT(t).Expect(found).To(HaveExactElements(
		And(HaveField("String()", "spec.hostPID: it is forbidden when `hostUsers` is false"),
			HaveField("Cause", causeHostNamespace)),
		HaveField("String()", "spec.hostname: the API server refuses it: Invalid value"),
	))
}
