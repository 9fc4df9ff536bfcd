package reports

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/signing"
)

// cosign runs the stock program, which `make test` builds.
func cosign(t *testing.T, dir string, args ...string) (string, error) {
	t.Helper()
	program := os.Getenv("HARUSPEX_TEST_COSIGN")
	if program == "" {
		t.Skip("HARUSPEX_TEST_COSIGN is not set; `make test` sets it")
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	// The proxy is a closed port, so a check that needed the network would fail.
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + t.TempDir(), "COSIGN_PASSWORD=open sesame", "HTTPS_PROXY=http://127.0.0.1:1"}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func cosignVerify(t *testing.T, dir, publicKey, file string) (string, error) {
	t.Helper()
	return cosign(t, dir, "verify-blob-attestation", "--key", publicKey, "--bundle", BundleFile, "--type", PredicateType,
		"--insecure-ignore-tlog", file)
}

func TestStockCosignVerifiesTheReport(t *testing.T) {
	g := NewWithT(t)
	dir := written(t, newKey(t), nil)
	for _, file := range []string{ReportFile, "evidence/demo/holds.json"} {
		g.Expect(cosignVerify(t, dir, SignerFile, file)).To(ContainSubstring("Verified OK"))
	}

	otherKey := filepath.Join(written(t, newKey(t), nil), SignerFile)
	output, err := cosignVerify(t, dir, otherKey, ReportFile)
	g.Expect(err).To(HaveOccurred())
	g.Expect(output).To(ContainSubstring("signature"))

	g.Expect(writeFile(dir, ReportFile, append(readFile(t, dir, ReportFile), ' '))).To(Succeed())
	output, err = cosignVerify(t, dir, SignerFile, ReportFile)
	g.Expect(err).To(HaveOccurred())
	g.Expect(output).To(ContainSubstring("digest"))
}

func TestACosignKeySignsTheReport(t *testing.T) {
	g := NewWithT(t)
	keys := t.TempDir()
	g.Expect(cosign(t, keys, "generate-key-pair")).To(ContainSubstring("cosign.key"))
	private, public := filepath.Join(keys, "cosign.key"), filepath.Join(keys, "cosign.pub")
	password := func(text string) func() ([]byte, error) { return func() ([]byte, error) { return []byte(text), nil } }

	_, err := signing.LoadPrivateKey(private, password("wrong"))
	g.Expect(err).To(MatchError(ContainSubstring("COSIGN_PASSWORD")))
	key, err := signing.LoadPrivateKey(private, password("open sesame"))
	g.Expect(err).To(Succeed())

	dir := written(t, key, nil)
	g.Expect(cosignVerify(t, dir, public, ReportFile)).To(ContainSubstring("Verified OK"))
	trusted, err := signing.LoadPublicKey(public)
	g.Expect(err).To(Succeed())
	g.Expect(Verify(dir, trusted, judgeSample)).NotTo(BeNil())
}
