package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/export"
	"github.com/haruspex/haruspex/reports"
)

const twoPods = `{apiVersion: v1, kind: Pod, metadata: {name: fine}, spec: {containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: strict}, spec: {containers: [{name: a, image: a}]}}
`

// runApart fails the test unless standard output is one JSON document and nothing else.
func (u *user) runApart(status int, args ...string) (stdout []byte, stderr string) {
	u.t.Helper()
	g, cmd := NewWithT(u.t), u.command(args...)
	var progress strings.Builder
	cmd.Stderr = &progress
	stdout, _ = cmd.Output()
	g.Expect(cmd.ProcessState.ExitCode()).To(Equal(status), "%q: %s", args, &progress)
	g.Expect(json.Valid(stdout)).To(BeTrue(), "%q printed %s", args, stdout)
	return stdout, progress.String()
}

func (u *user) document(status int, args ...string) (document export.Document) {
	u.t.Helper()
	stdout, _ := u.runApart(status, append(args, "-o", "json")...)
	NewWithT(u.t).Expect(json.Unmarshal(stdout, &document)).To(Succeed())
	NewWithT(u.t).Expect(document.ExitStatus).To(Equal(status))
	return document
}

func TestEveryCheckPrintsADocumentForBadInput(t *testing.T) {
	g, u := NewWithT(t), newUser(t)
	u.env = []string{"HARUSPEX_IMAGES=build"} // if the input were accepted, no registry would be asked for a server
	u.write("bad.yaml", twoPods+"---\n{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {nope: 1}}\n")
	for _, line := range []string{
		"check policy -f bad.yaml --input bad.yaml", "check userns -f bad.yaml",
		"check egress -f bad.yaml", "check routes --ingress bad.yaml",
	} {
		g.Expect(u.document(2, strings.Fields(line)...)).To(And(
			HaveField("Result", export.Invalid), HaveField("Error.File", "bad.yaml"), HaveField("Error.Line", 5)))
		stdout, stderr := u.runApart(2, strings.Fields(line+" -o sarif --annotate")...)
		g.Expect(stdout).To(And(ContainSubstring(`"uri": "bad.yaml"`), ContainSubstring(`"startLine": 5`)))
		g.Expect(stderr).To(HavePrefix("::error file=bad.yaml,line=5,"))
	}
}

func TestWrongUsageGetsADocumentToo(t *testing.T) {
	u := newUser(t)
	for _, line := range []string{"--frobnicate", "stray", "-n a -n b", "--timeout-scale slow", ""} {
		NewWithT(t).Expect(u.document(2, strings.Fields("check userns "+line)...).Error).NotTo(BeNil())
	}
	u.expect(2, "check", "userns", "-o", "xml").To(ContainSubstring("text, json or sarif"))
}

func TestAHostThatCannotRunTheCheckGetsADocument(t *testing.T) {
	u := newUser(t)
	u.write("pods.yaml", twoPods)
	NewWithT(t).Expect(u.document(3, "check", "egress", "-f", "pods.yaml", "--as", "fine")).
		To(And(HaveField("Result", reports.Incomplete), HaveField("Error.Message", ContainSubstring("engine"))))
}

func TestARefutationIsPrintedWithItsObjects(t *testing.T) {
	g, u := NewWithT(t), userOfATalkativeCluster(t)
	u.write("acme", twoPods)
	line := strings.Fields("check userns --kubeconfig acme.conf -f acme")
	document := u.document(1, line...)
	g.Expect(document.Report).To(HavePrefix("_artifacts/"))
	g.Expect(document.Claims[0].Objects.NotPassed()).
		To(ConsistOf(HaveField("Object", reports.Object{Name: "Pod strict/web", File: "acme", Line: 3})))
	for _, format := range []string{"json", "sarif"} {
		stdout, stderr := u.runApart(1, append(line, "--redact", "--annotate", "-o", format)...)
		g.Expect(stderr).To(MatchRegexp(`(?m)^::error file=path-\d+,line=3,`))
		g.Expect(string(stdout) + stderr).NotTo(MatchRegexp("acme|MARK"))
	}
}

func TestTheDocumentSaysWhatWasReadAndWhatHadNoEffect(t *testing.T) {
	g, u := NewWithT(t), userOfATalkativeCluster(t)
	g.Expect(os.Mkdir(filepath.Join(u.dir, "acmeapps"), 0o755)).To(Succeed())
	u.write("acmeapps/pods.yaml", twoPods)
	u.write("acmeapps/values.yaml", "replicas: 1")
	line := strings.Fields("check userns --kubeconfig acme.conf -f acmeapps --excuse storage-class=fast")
	g.Expect(u.document(1, line...).Notes).To(ContainElements(
		"read: 2 objects from acmeapps/pods.yaml",
		"passed over: not a Kubernetes object: acmeapps/values.yaml",
		ContainSubstring("storage-class=fast has no effect")))
	g.Expect(u.document(1, append(line, "--redact")...).Notes).
		To(And(ContainElement(HavePrefix("read: 2 objects from path-")), HaveEach(Not(ContainSubstring("acme")))))
}

func TestACheckThatStartsNoPodsAsksForNoEngine(t *testing.T) {
	u := newUser(t)
	u.write("pods.yaml", twoPods)
	NewWithT(t).Expect(u.document(3, "check", "userns", "-f", "pods.yaml", "--images", "build").Error.Message).
		To(And(ContainSubstring("Go, which is not on the PATH"), Not(ContainSubstring("engine"))))
}

func TestAServerThatCanBeNeitherPulledNorBuiltGetsBothCauses(t *testing.T) {
	g, u, mirror := NewWithT(t), newUser(t), httptest.NewServer(http.NotFoundHandler())
	defer mirror.Close()
	u.write("pods.yaml", twoPods)
	document := u.document(3, "check", "userns", "-f", "pods.yaml", "--registry", mirror.Listener.Addr().String())
	g.Expect(document.Notes).To(ContainElement(HavePrefix("cannot pull")))
	g.Expect(document.Caveats).To(ContainElement(ContainSubstring("Go, which is not on the PATH")))
	g.Expect(document.Claims).To(HaveEach(HaveField("Verdict", reports.Inconclusive)))
}
