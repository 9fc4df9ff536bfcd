package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

const talkativeRefusal = `admission webhook "apm.example.com" denied the request: the value MARK-injected is invalid`

// serveTalkativeCluster has a pod in each namespace but "empty". Its webhook refuses pods in "strict".
func serveTalkativeCluster(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	refuse := func(code int, reason, message, details string) {
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q,
			"message": %q, "details": {%s}}`, code, reason, message, details)
	}
	resource, namespace := filepath.Base(r.URL.Path), filepath.Base(filepath.Dir(r.URL.Path))
	switch {
	case resource == "pods" && r.Method == http.MethodPost:
		body, _ := io.ReadAll(r.Body)
		var pod corev1.Pod
		_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, &pod)
		switch {
		case pod.Spec.HostUsers != nil && pod.Spec.Containers[0].VolumeDevices != nil:
			refuse(http.StatusUnprocessableEntity, "Invalid", "invalid",
				`"causes": [{"field": "spec.containers[0].volumeDevices", "message": "Forbidden"}]`)
		case pod.Spec.HostUsers != nil && namespace == "strict":
			refuse(http.StatusForbidden, "Forbidden", talkativeRefusal, "")
		default:
			_ = json.NewEncoder(w).Encode(pod)
		}
	case resource == "pods" && namespace != "empty":
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "web", "namespace": %q},
			"spec": {"containers": [{"name": "a", "image": "a", "args": ["MARK-own"]}]}}]}`, namespace)
	case r.Method == http.MethodPost, resource == "version", resource == "kube-system", resource == "nodes":
		fmt.Fprint(w, "{}")
	default:
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "List", "items": []}`)
	}
}

// userOfATalkativeCluster has its kubeconfig in the file "acme.conf".
func userOfATalkativeCluster(t *testing.T) *user {
	t.Helper()
	u, api := newUser(t), httptest.NewServer(http.HandlerFunc(serveTalkativeCluster))
	t.Cleanup(api.Close)
	u.write("acme.conf", strings.Replace(kubeconfig, "https://127.0.0.1:0", api.URL, 1))
	return u
}

// allThatIsSaid runs a command that writes a report to out, and returns its output and every file there.
func (u *user) allThatIsSaid(status int, out string, args ...string) string {
	u.t.Helper()
	g := NewWithT(u.t)
	said, got := u.run(append(args, "--out", out)...)
	g.Expect(got).To(Equal(status), said)
	if !filepath.IsAbs(out) {
		out = filepath.Join(u.dir, out)
	}
	g.Expect(filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		said += string(content)
		return err
	})).To(Succeed())
	return said
}

func TestRepeatedNamespacesAddUp(t *testing.T) {
	g, u := NewWithT(t), userOfATalkativeCluster(t)
	from := func(namespaces ...string) []string {
		args := []string{"check", "userns", "--kubeconfig", "acme.conf"}
		for _, namespace := range namespaces {
			args = append(args, "--from-namespace", namespace)
		}
		return args
	}
	g.Expect(u.allThatIsSaid(1, "a", from("strict", "shop")...)).To(
		And(MatchRegexp(`blocked +Pod strict/web`), MatchRegexp(`fits +Pod shop/web`)))
	g.Expect(u.allThatIsSaid(0, "b", from("shop", "shop")...)).To(MatchRegexp(`\(total\) +1 +1 `))
	u.expect(2, from("empty", "shop")...).To(ContainSubstring("--from-namespace empty: there is no pod or workload"))
	u.expect(2, from("", "shop")...).To(ContainSubstring(`"" is not the name of a namespace`))
}

func TestAWebhooksWordsDoNotCarryAValueIntoTheReport(t *testing.T) {
	said := userOfATalkativeCluster(t).allThatIsSaid(1, "out",
		"check", "userns", "--kubeconfig", "acme.conf", "--from-namespace", "strict")
	NewWithT(t).Expect(said).To(And(
		ContainSubstring(strings.Replace(talkativeRefusal, "MARK-injected", "(hidden)", 1)),
		Not(ContainSubstring("MARK"))))
}

func TestRedactLeavesNoLocalPath(t *testing.T) {
	g, u := NewWithT(t), userOfATalkativeCluster(t)
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: strict}, spec: {containers: [{name: a}]}}"
	g.Expect(os.Mkdir(filepath.Join(u.dir, "acmeapps"), 0o755)).To(Succeed())
	u.write("acmeapps/acme one.yaml", fmt.Sprintf(pod, "one"))
	u.write("acmetwo", fmt.Sprintf(pod, "two"))
	u.write("acme3.yaml", fmt.Sprintf(pod, "three"))
	u.write("acme.yaml", "version: 1\nredact: true\nkubeconfig: "+filepath.Join(u.dir, "acme.conf"))
	self, _ := os.Executable()
	local := regexp.MustCompile(`.*(acme|` + regexp.QuoteMeta(filepath.Dir(u.home)) + `|` + regexp.QuoteMeta(self) + `).*`)

	out := filepath.Join(u.dir, "acmeout")
	said := u.allThatIsSaid(1, out, "check", "userns", "--redact", "--kubeconfig=acme.conf",
		"-facmeapps", "-f", "acmetwo", "--filename", filepath.Join(u.dir, "acme3.yaml"))
	g.Expect(local.FindAllString(said, -1)).To(BeEmpty())
	g.Expect(said).To(And(MatchRegexp(`path-\d:1: Pod strict/one`), ContainSubstring("OUT/report.html")))
	keys, _ := filepath.Glob(filepath.Join(u.home, ".config/haruspex/*.pub"))
	u.expect(1, "verify", out, "--key", keys[0]).To(ContainSubstring("genuine"))

	// This cluster grants no right, so the run ends in its set-up.
	said = u.allThatIsSaid(3, out+"2", "run", "--config", "acme.yaml", "--focus", "^pods/")
	g.Expect(local.FindAllString(said, -1)).To(BeEmpty())
	for _, line := range []string{"policy --input acme3.yaml -f", "egress -f", "routes --ingress", "userns -f"} {
		args := append(strings.Fields("check "+line), filepath.Join(u.dir, "acme absent"), "--redact")
		u.expect(2, args...).To(And(Not(MatchRegexp(local.String())), ContainSubstring("no such file")))
	}
}
