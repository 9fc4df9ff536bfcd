package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func TestWrongSigningFlagsGetStatus2(t *testing.T) {
	const (
		nowhere = "http://127.0.0.1:1"
		keyless = " --fulcio-url " + nowhere + " --rekor-url " + nowhere
	)
	u := newUser(t)
	u.write("junk", "not a key")
	u.write("empty", `{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`)
	for line, want := range map[string]string{
		"run --signer=":                                 "it is empty",
		"run --signer a\u202eb":                         "no control characters",
		"run --signer " + strings.Repeat("é", 201):      "longer than 200",
		"run --timestamp-url=":                          "it is empty",
		"run --timestamp-url tsa.example":               "must be a URL",
		"run --fulcio-url " + nowhere:                   "needs --timestamp-url or --rekor-url",
		"run --rekor-url " + nowhere:                    "needs --fulcio-url",
		"run --identity-token-file junk":                "needs --fulcio-url",
		"run" + keyless:                                 "needs an OIDC token",
		"run --dry-run" + keyless:                       "needs an OIDC token",
		"selftest --focus ^userns/" + keyless:           "needs an OIDC token",
		"run --key junk" + keyless:                      "does not go with --key",
		"run --identity-token-file junk" + keyless:      "does not hold an OIDC token",
		"manifests job --key-secret a" + keyless:        "does not go with --key-secret",
		"verify . --certificate-identity a":             "give both",
		"verify . --certificate-identity=":              "is empty",
		"diff . . --certificate-oidc-issuer a":          "give both",
		"diff . . --trusted-root junk":                  "--key is required",
		"verify . --key junk --require-timestamp":       "needs --trusted-root",
		"verify ." + identityFlags:                      "needs --trusted-root",
		"verify . --trusted-root junk" + identityFlags:  "not a Sigstore trusted root",
		"verify . --trusted-root empty" + identityFlags: "has no certificate authority",
	} {
		u.expect(2, strings.Fields(line)...).To(And(MatchRegexp(`^haruspex: [^\n]+\n$`), ContainSubstring(want)), line)
	}
}

const identityFlags = " --certificate-identity a --certificate-oidc-issuer b"

func TestSigningSettingsComeFromAConfigFile(t *testing.T) {
	u := newUser(t)
	const keyless = "version: 1\nsigner: Platform team\nfulcio-url: http://127.0.0.1:1\nrekor-url: http://127.0.0.1:1\n"
	u.write("job.yaml", keyless)
	u.expect(0, "manifests", "job", "--config", "job.yaml").To(And(
		ContainSubstring("--signer=Platform team\n"), ContainSubstring("- --fulcio-url=http://127.0.0.1:1\n"),
		ContainSubstring("- --identity-token-file=/volumes/identity/token\n"), ContainSubstring("audience: sigstore\n")))

	NewWithT(t).Expect(os.Mkdir(filepath.Join(u.dir, "ci"), 0o755)).To(Succeed())
	u.write("ci/run.yaml", keyless+"identity-token-file: token\n")
	u.expect(2, "run", "--config", "ci/run.yaml").To(ContainSubstring("ci/token"))
}

func TestEveryCommandThatVerifiesTakesAKeylessReport(t *testing.T) {
	g, u := NewWithT(t), copyOfStoredReport(t)
	g.Expect(os.CopyFS(u.dir, os.DirFS("../../reports/sigstore/testdata"))).To(Succeed())
	report, _, err := reports.Read(filepath.Join(u.dir, "keyless"))
	g.Expect(err).To(Succeed())
	identity, issuer := report.Signer.Identity, report.Signer.Issuer
	trusting := func(identity, issuer, root string) []string {
		return []string{"--certificate-identity", identity, "--certificate-oidc-issuer", issuer, "--trusted-root", root}
	}
	for _, command := range [][]string{
		{"verify", "keyless"},
		{"export", "oscal", "keyless"},
		{"export", "csv", "keyless"},
		{"diff", "stamped", "keyless", "--key", "stamped.pub"},
		{"publish", "keyless", "stamped", "report-v1", "--key", "stamped.pub", "--key", "report-v1.pub", "--out", "site"},
	} {
		for _, wrong := range [][]string{
			trusting("other", issuer, "root.json"), trusting(identity, "other", "root.json"),
			trusting(identity, issuer, "stranger.json"), {"--key", "stamped.pub"},
		} {
			u.expect(4, slices.Concat(command, wrong)...).To(ContainSubstring("is not a genuine report"))
		}
		u.expect(0, slices.Concat(command, trusting(identity, issuer, "root.json"))...)
	}
	index, err := os.ReadFile(filepath.Join(u.dir, "site", "index.html"))
	g.Expect(err).To(Succeed())
	g.Expect(string(index)).To(And(
		ContainSubstring("--certificate-identity "+identity), ContainSubstring("according to the time-stamp authority")))
	g.Expect(os.ReadDir(filepath.Join(u.dir, "site", "keys"))).To(HaveLen(2))

	u.expect(0, "verify", "stamped", "--key", "stamped.pub").To(And(
		ContainSubstring(`"Platform team", by the signer's own statement`),
		ContainSubstring("time stamp was not checked"), Not(ContainSubstring("trusted time"))))
	u.expect(0, "verify", "stamped", "--key", "stamped.pub", "--trusted-root", "root.json", "--require-timestamp").
		To(ContainSubstring("trusted time"))
	u.expect(4, "verify", "report-v1", "--key", "report-v1.pub", "--trusted-root", "root.json", "--require-timestamp").
		To(ContainSubstring("time stamp is required"))
}

func TestAnExportSaysWhoSignedAndOnWhoseWord(t *testing.T) {
	g, u := NewWithT(t), newUser(t)
	g.Expect(os.CopyFS(u.dir, os.DirFS("../../reports/sigstore/testdata"))).To(Succeed())
	told := regexp.MustCompile(`Platform team\W+ by the signer's own statement|was not checked|no later than`)
	for _, format := range []string{"oscal", "csv"} {
		unchecked := u.export(format, "stamped", "--key", "stamped.pub")
		g.Expect(told.FindAllString(unchecked, 2)).To(HaveExactElements(HavePrefix("Platform team"), "was not checked"))
		g.Expect(strings.Contains(unchecked, "trusted-time")).To(BeFalse())
		checked := u.export(format, "stamped", "--key", "stamped.pub", "--trusted-root", "root.json")
		g.Expect(told.FindAllString(checked, 2)).To(HaveExactElements(HavePrefix("Platform team"), "no later than"))
	}
}
