package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// serveCluster writes the kubeconfig k of an API server that grants every right, has the nodes, and has no add-on.
func (u *user) serveCluster(kernels ...string) { u.serveClusterAs("k", nil, kernels...) }

// serveClusterAs takes the kubeconfig's name, and answers that replace the usual ones or add to them.
func (u *user) serveClusterAs(file string, own map[string]string, kernels ...string) {
	var nodes []string
	for i, kernel := range kernels {
		nodes = append(nodes, fmt.Sprintf(`{
			"metadata": {"name": "n%d", "labels": {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}},
			"status": {"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kernelVersion": %q}}}`, i, kernel))
	}
	mux := http.NewServeMux()
	answers := map[string]string{
		"POST /apis/authentication.k8s.io/v1/selfsubjectreviews":      `{"status": {"userInfo": {"username": "me"}}}`,
		"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews": `{"status": {"allowed": true}}`,
		"GET /version":                       `{"gitVersion": "v1.36.0"}`,
		"GET /api/v1/namespaces/kube-system": `{}`,
		"GET /api/v1/nodes":                  `{"items": [` + strings.Join(nodes, ",") + `]}`,
		"GET /apis/networking.k8s.io/v1/namespaces/{name}/networkpolicies": `{}`,
	}
	maps.Copy(answers, own)
	for pattern, answer := range answers {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, answer)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			u.t.Errorf("the cluster got %s %s", r.Method, r.URL)
		}
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	u.t.Cleanup(server.Close)
	u.write(file, strings.Replace(kubeconfig, "https://127.0.0.1:0", server.URL, 1))
}

func (u *user) dryRun(status int, flags string) Assertion {
	u.t.Helper()
	return u.expect(status, strings.Fields("run --dry-run "+flags)...)
}

func (u *user) doctor(status int, flags string) Assertion {
	u.t.Helper()
	return u.expect(status, strings.Fields("doctor -o json "+flags)...)
}

func TestASkipForWantOfASecondNodeIsForeseen(t *testing.T) {
	const foreign, own = "--kubeconfig k --focus ^egress/default-deny$", "--focus ^egress/default-deny$"
	skipped := MatchRegexp(`would skip +egress/default-deny: only one node`)
	warned := MatchRegexp(`only one node [^"]*, so the run skips egress/default-deny`)
	promised := MatchRegexp(`would try +egress/default-deny: [a-z, ]+\n`)
	u := newUser(t)
	u.serveCluster("6.8")
	u.dryRun(0, foreign).To(skipped)
	u.doctor(0, foreign).To(warned)
	u.serveCluster("6.8", "6.8")
	u.dryRun(0, foreign).To(promised)
	u.doctor(0, foreign).NotTo(ContainSubstring("skips"))
	u.dryRun(3, foreign+" --node-selector a=b").To(ContainSubstring("none of the 2 nodes is eligible"))

	u.write("one", kindHeader)
	u.dryRun(0, own+" --kind-config one").To(skipped)
	u.doctor(3, own+" --kind-config one").To(warned) // there is no engine
	u.dryRun(0, own).To(promised)
}

func TestAFaultThatCannotBeInjectedIsForeseen(t *testing.T) {
	const flags = "--kubeconfig k --allow intrusive,disruptive "
	u := newUser(t)
	u.serveCluster("6.8", "6.8")
	u.dryRun(0, flags+"--profile chaos").To(And(ContainSubstring("Chaos Mesh"), Not(ContainSubstring("would try"))))
	u.doctor(0, flags+"--profile chaos").To(ContainSubstring("Chaos Mesh has no such fault, so the run skips chaos/"))
	u.dryRun(3, flags+"--under pod-kill").To(ContainSubstring("does not serve chaos-mesh.org"))
	u.doctor(3, flags+"--under pod-kill").To(ContainSubstring("the fault pod-kill is not available"))

	u.write("one", kindHeader)
	u.dryRun(3, "--kind-config one --under packet-loss").To(ContainSubstring("only one node is ready"))
}

func TestWhatOnlyARunCanCheckIsNotPromised(t *testing.T) {
	const flags = "--kubeconfig k --allow intrusive --focus ^(audit/|escape/no-new|autoscale/hpa)"
	u := newUser(t)
	u.serveCluster("6.8", "5.15")
	u.dryRun(0, flags).To(And(
		MatchRegexp(`would try +audit/.*only if the run finds .*ebpf-witness`),
		MatchRegexp(`would try +escape/no-new.*only if the run finds root-pods`),
		MatchRegexp(`would skip +autoscale/hpa.*does not serve metrics.k8s.io`)))
	u.serveCluster("5.15", "5.15")
	u.dryRun(0, flags).To(MatchRegexp(`would skip +audit/.*runs Linux 5.15`))
	u.dryRun(0, "--focus ^selinux/").To(ContainSubstring("only if the run finds selinux"))
	u.doctor(3, "--focus ^selinux/").To(MatchRegexp(`only a run can check .*selinux`))
}
