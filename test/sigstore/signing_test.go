//go:build integration

// Package sigstore signs reports with Sigstore's own servers on loopback, and verifies them with stock cosign too.
package sigstore

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

const pod = `apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  hostUsers: false
  containers: [{name: web, image: web}]
`

// run starts the program that a variable names.
func (s *instance) run(program string, env []string, status int, args ...string) Assertion {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), os.Getenv(program), args...)
	cmd.Dir = s.dir
	cmd.Env = slices.Concat(os.Environ(), env, []string{"HARUSPEX_CONFIG_DIR=" + filepath.Join(s.dir, "config")})
	output, _ := cmd.CombinedOutput()
	s.t.Logf("%s %q\n%s", filepath.Base(cmd.Path), args, output)
	s.Expect(cmd.ProcessState.ExitCode()).To(Equal(status))
	return s.Expect(string(output))
}

// offline has a closed port for a proxy, so a program that needed the internet would fail.
var offline = []string{"HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1"}

func (s *instance) haruspex(status int, args ...string) Assertion {
	s.t.Helper()
	return s.run("HARUSPEX_TEST_PROGRAM", offline, status, args...)
}

// check runs as a GitHub job that may ask for tokens.
func (s *instance) check(status int, out string, flags ...string) Assertion {
	s.t.Helper()
	job := []string{
		"ACTIONS_ID_TOKEN_REQUEST_URL=" + s.ci + "/token?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=" + requestToken,
		"SIGSTORE_ID_TOKEN=",
	}
	return s.run("HARUSPEX_TEST_PROGRAM", job, status,
		append([]string{"check", "userns", "-f", "pod.yaml", "--out", out}, flags...)...)
}

func (s *instance) cosign(status int, args ...string) Assertion {
	s.t.Helper()
	return s.run("HARUSPEX_TEST_COSIGN", append(offline, "HOME="+s.dir), status, args...)
}

func (s *instance) cosignVerify(status int, report string, flags ...string) Assertion {
	s.t.Helper()
	return s.cosign(status, append([]string{
		"verify-blob-attestation", "--type", reports.PredicateType,
		"--bundle", filepath.Join(report, reports.BundleFile), filepath.Join(report, reports.ReportFile),
	}, flags...)...)
}

// writeRoots has cosign write root.json, which has all the services, and unlogged.json, which lacks Rekor.
func (s *instance) writeRoots() {
	const since = ",start-time=2020-01-01T00:00:00Z"
	create := []string{
		"trusted-root", "create",
		"--fulcio", "url=" + s.fulcio + ",certificate-chain=fulcio.pem",
		"--ctfe", "url=" + s.certificateLog + ",public-key=certificate-log.pub" + since,
		"--tsa", "url=" + s.authority + ",certificate-chain=authority.pem",
	}
	s.cosign(0, append(create, "--out", "unlogged.json")...)
	s.cosign(0, append(create, "--out", "root.json", "--rekor", "url="+s.rekor+",public-key=rekor.pub"+since)...)
}

func keyless(identity, issuer, root string) []string {
	return []string{"--certificate-identity", identity, "--certificate-oidc-issuer", issuer, "--trusted-root", root}
}

func TestSigningWithSigstoresServers(t *testing.T) {
	strangersRoot := filepath.Join(t.TempDir(), "stranger.json")
	// These servers must end first: the time-stamp authority has a fixed port for its metrics.
	t.Run("another Sigstore", func(t *testing.T) {
		stranger := newInstance(t)
		stranger.writeRoots()
		stranger.Expect(os.Rename(filepath.Join(stranger.dir, "root.json"), strangersRoot)).To(Succeed())
	})
	s := newInstance(t)
	s.write("pod.yaml", []byte(pod))
	s.writeRoots()
	s.haruspex(0, "keygen")
	verified := ContainSubstring("Verified OK")

	t.Log("A key and a time stamp")
	s.check(0, "stamped", "--key", "haruspex.key", "--timestamp-url", s.authority, "--signer", "Platform team")
	s.haruspex(0, "verify", "stamped", "--key", "haruspex.pub", "--trusted-root", "root.json").
		To(And(ContainSubstring("trusted time"), ContainSubstring(s.authority), ContainSubstring(`"Platform team"`)))
	s.haruspex(4, "verify", "stamped", "--key", "haruspex.pub", "--trusted-root", strangersRoot).
		To(ContainSubstring("time stamp"))
	withKey := []string{"--key", "haruspex.pub", "--insecure-ignore-tlog", "--use-signed-timestamps", "--trusted-root"}
	s.cosignVerify(0, "stamped", append(withKey, "root.json")...).To(verified)
	s.cosignVerify(1, "stamped", append(withKey, strangersRoot)...).To(ContainSubstring("timestamp"))

	t.Log("Keyless, with each source of time")
	s.write("token", []byte(s.token("sigstore")+"\n"))
	for _, c := range []struct {
		report, root string
		sign, cosign []string
	}{
		{"keyless", "root.json",
			[]string{"--rekor-url", s.rekor, "--timestamp-url", s.authority}, []string{"--use-signed-timestamps"}},
		{"logged", "root.json", []string{"--rekor-url", s.rekor, "--redact"}, nil},
		{"unlogged", "unlogged.json", []string{"--timestamp-url", s.authority, "--identity-token-file", "token"},
			[]string{"--use-signed-timestamps", "--insecure-ignore-tlog"}},
	} {
		s.check(0, c.report, append(c.sign, "--fulcio-url", s.fulcio)...)
		right := keyless(workflow, s.ci, c.root)
		s.haruspex(0, append([]string{"verify", c.report}, right...)...).
			To(And(ContainSubstring(workflow), ContainSubstring("trusted time")))
		s.cosignVerify(0, c.report, append(right, c.cosign...)...).To(verified)
		for _, wrong := range [][]string{
			keyless(workflow+"2", s.ci, c.root), keyless(workflow, s.ci+"2", c.root), keyless(workflow, s.ci, strangersRoot),
		} {
			s.haruspex(4, append([]string{"verify", c.report}, wrong...)...)
			s.cosignVerify(1, c.report, append(wrong, c.cosign...)...)
		}
	}

	t.Log("A service that refuses")
	s.write("token", []byte(s.token("another audience")))
	s.check(3, "refused", "--fulcio-url", s.fulcio, "--timestamp-url", s.authority, "--identity-token-file", "token").
		To(ContainSubstring("--fulcio-url gave no certificate"))
	s.haruspex(3, "verify", "refused", "--key", "refused/signer.pub").
		To(And(ContainSubstring("proven"), ContainSubstring("not signed as was asked")))

	// This is how the reports in reports/sigstore/testdata were made.
	if keep := os.Getenv("HARUSPEX_TEST_KEEP"); keep != "" {
		s.Expect(os.Rename(strangersRoot, filepath.Join(s.dir, "stranger.json"))).To(Succeed())
		s.Expect(os.CopyFS(keep, os.DirFS(s.dir))).To(Succeed())
	}
}
