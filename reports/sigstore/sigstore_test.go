package sigstore

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/reports"
)

// Sigstore's own servers signed the reports in testdata, in `make e2e-signing`. They guard the format, so never make
// them again. root.json has those servers, and stranger.json has others.
var signer = Identity{
	Name: "https://ci.example/platform/clusters/nightly.yml@refs/heads/main", Issuer: "http://127.0.0.1:33351",
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func trusting() Trust {
	return Trust{
		Keys:       reports.Keys{must(signing.LoadPublicKey("testdata/stamped.pub"))},
		Identities: []Identity{signer},
		Root:       must(LoadRoot("testdata/root.json")),
	}
}

func knowsNone(reports.Claim, []byte) (reports.Claim, error) {
	return reports.Claim{}, reports.ErrUnknownClaim
}

func bundleOf(report string) *signing.Bundle {
	return must(signing.Decode(must(os.ReadFile(filepath.Join("testdata", report, reports.BundleFile)))))
}

// verifyChanged verifies a copy of a report, whose bundle is changed.
func verifyChanged(t *testing.T, report string, trust reports.Trust, change func(*signing.Bundle)) error {
	t.Helper()
	dir, bundle := t.TempDir(), bundleOf(report)
	change(bundle)
	NewWithT(t).Expect(os.CopyFS(dir, os.DirFS(filepath.Join("testdata", report)))).To(Succeed())
	NewWithT(t).Expect(reports.Files{reports.BundleFile: must(bundle.Encode())}.Save(dir)).To(Succeed())
	_, err := reports.VerifyWith(dir, trust, knowsNone)
	return err
}

// rootWith is root.json with one list of services taken from the stranger's root, or left out.
func rootWith(t *testing.T, list string, strangers bool) Trust {
	t.Helper()
	var own, other map[string]json.RawMessage
	NewWithT(t).Expect(json.Unmarshal(must(os.ReadFile("testdata/root.json")), &own)).To(Succeed())
	NewWithT(t).Expect(json.Unmarshal(must(os.ReadFile("testdata/stranger.json")), &other)).To(Succeed())
	NewWithT(t).Expect(own).To(HaveKey(list))
	if delete(own, list); strangers {
		own[list] = other[list]
	}
	path, trust := filepath.Join(t.TempDir(), "root.json"), trusting()
	NewWithT(t).Expect(os.WriteFile(path, must(json.Marshal(own)), 0o600)).To(Succeed())
	trust.Root = must(LoadRoot(path))
	return trust
}

func TestStoredReportsVerifyWithATrustedTime(t *testing.T) {
	for report, identity := range map[string]string{"stamped": "", "keyless": signer.Name} {
		g, trust := NewWithT(t), trusting()
		trust.RequireTime = true
		verified, err := reports.VerifyWith("testdata/"+report, trust, knowsNone)
		g.Expect(err).To(Succeed())
		g.Expect(verified.Identity).To(Equal(identity))
		g.Expect(verified.Time).To(BeTemporally("==", must(bundleOf(report).StampedAt())))
		g.Expect(signing.Fingerprint(verified.Key)).To(Equal(verified.Report.Signer.Fingerprint))
	}
}

func TestATimeStampThatIsNotCheckedGivesNoTime(t *testing.T) {
	g, keys := NewWithT(t), trusting().Keys
	for _, trust := range []reports.Trust{keys, Trust{Keys: keys}} {
		verified, err := reports.VerifyWith("testdata/stamped", trust, knowsNone)
		g.Expect(err).To(Succeed())
		g.Expect(verified.Time).To(BeZero())
		g.Expect(verified.When()).To(ContainSubstring("was not checked"))
	}
	g.Expect(reports.VerifyWith("testdata/stamped", Trust{Keys: keys, RequireTime: true}, knowsNone)).Error().
		To(MatchError(ContainSubstring("a trusted time stamp is required")))
}

func TestOnlyTheExactIdentityIsTrusted(t *testing.T) {
	for _, other := range []Identity{
		{}, {signer.Name, ""}, {"", signer.Issuer}, {".*", ".*"}, {signer.Issuer, signer.Name},
		{signer.Name[:len(signer.Name)-1], signer.Issuer}, {signer.Name, signer.Issuer + "/"},
	} {
		trust := trusting()
		trust.Identities = []Identity{other}
		NewWithT(t).Expect(reports.VerifyWith("testdata/keyless", trust, knowsNone)).Error().
			To(MatchError(ContainSubstring("not one that you named")), "%v", other)
	}
	// Its key is no way around that.
	key := must(reports.VerifyWith("testdata/keyless", trusting(), knowsNone)).Key
	NewWithT(t).Expect(reports.Verify("testdata/keyless", key, knowsNone)).Error().
		To(MatchError(ContainSubstring("keyless")))
}

func TestEachServiceMustBeTheRootsOwn(t *testing.T) {
	for _, c := range []struct {
		report, list string
		strangers    bool
		want         string
	}{
		{"stamped", "timestampAuthorities", true, "no authority in the trusted root made its time stamp"},
		{"stamped", "timestampAuthorities", false, "the trusted root has no time-stamp authority"},
		{"keyless", "timestampAuthorities", true, "no authority in the trusted root made its time stamp"},
		{"keyless", "certificateAuthorities", true, "leaf certificate"},
		{"keyless", "certificateAuthorities", false, "leaf certificate"},
		{"keyless", "ctlogs", true, "signed certificate timestamp"},
		{"keyless", "tlogs", true, "log inclusion"},
		{"keyless", "tlogs", false, "the trusted root has no transparency log"},
	} {
		NewWithT(t).Expect(reports.VerifyWith("testdata/"+c.report, rootWith(t, c.list, c.strangers), knowsNone)).Error().
			To(MatchError(ContainSubstring(c.want)), "%v", c)
	}
}

func TestNoPartOfABundleCanBeRemovedOrSwapped(t *testing.T) {
	g, stamped, keyless := NewWithT(t), bundleOf("stamped"), bundleOf("keyless")
	for _, c := range []struct {
		report string
		trust  reports.Trust
		change func(*signing.Bundle)
		want   string
	}{
		{"stamped", trusting().Keys, func(b *signing.Bundle) { b.Timestamp = nil }, "time stamp was added or removed"},
		{"stamped", trusting().Keys, func(b *signing.Bundle) { b.Timestamp = keyless.Timestamp }, "another signature"},
		{"stamped", trusting().Keys, func(b *signing.Bundle) { b.Timestamp = []byte{} }, "damaged"},
		{"stamped", trusting().Keys, func(b *signing.Bundle) { b.Timestamp = make([]byte, 1<<20) }, "larger than"},
		{"stamped", trusting(), func(b *signing.Bundle) { b.LogEntry = keyless.LogEntry }, "changed after signing"},
		{"stamped", trusting(), func(b *signing.Bundle) { b.KeyHint, b.Certificate = "", keyless.Certificate }, "recorded"},
		{"keyless", trusting(), func(b *signing.Bundle) { b.Timestamp = nil }, "time stamp was added or removed"},
		{"keyless", trusting(), func(b *signing.Bundle) { b.Timestamp = stamped.Timestamp }, "another signature"},
		{"keyless", trusting(), func(b *signing.Bundle) { b.LogEntry = nil }, "was not recorded"},
		{"keyless", rootWith(t, "tlogs", false), func(b *signing.Bundle) { b.LogEntry = nil }, "entry was added or removed"},
		{"keyless", rootWith(t, "tlogs", false), func(b *signing.Bundle) { b.LogEntry, b.Timestamp = nil, nil }, "no time"},
		{"keyless", trusting(), func(b *signing.Bundle) { b.Statement = stamped.Statement }, "verify signature"},
		{"keyless", trusting(), func(b *signing.Bundle) { b.KeyHint = stamped.KeyHint }, reports.BundleFile},
	} {
		g.Expect(verifyChanged(t, c.report, c.trust, c.change)).To(MatchError(ContainSubstring(c.want)))
	}
}

// Some bytes of a stamp are not signed, so a change there may pass. It must never give another time.
func TestNoChangedByteOfATimeStampGivesAnotherTime(t *testing.T) {
	trust, bundle := trusting(), bundleOf("stamped")
	original, at := bundle.Timestamp, must(bundle.StampedAt())
	for offset := range original {
		bundle.Timestamp = bytes.Clone(original)
		bundle.Timestamp[offset] ^= 1
		if _, signature, err := trust.Open(must(bundle.Encode())); err == nil && !signature.Time.Equal(at) {
			t.Errorf("byte %d gives %s", offset, signature.Time)
		}
	}
}

func TestNoChangedByteOfAKeylessBundleGivesAnotherSignerOrTime(t *testing.T) {
	trust, original := trusting(), must(bundleOf("keyless").Encode())
	statement, genuine, err := trust.Open(original)
	NewWithT(t).Expect(err).To(Succeed())
	for offset := 0; offset < len(original); offset += 11 {
		changed := bytes.Clone(original)
		changed[offset] ^= 1
		if opened, signature, err := trust.Open(changed); err == nil {
			NewWithT(t).Expect([]any{opened, signature}).To(Equal([]any{statement, genuine}), "byte %d", offset)
		}
	}
}

func TestStockCosignVerifiesTheStoredReports(t *testing.T) {
	program := os.Getenv("HARUSPEX_TEST_COSIGN")
	if program == "" {
		t.Skip("HARUSPEX_TEST_COSIGN is not set; `make test` sets it")
	}
	for report, flags := range map[string][]string{
		"stamped": {"--key", "stamped.pub", "--insecure-ignore-tlog"},
		"keyless": {"--certificate-identity", signer.Name, "--certificate-oidc-issuer", signer.Issuer},
	} {
		cmd := exec.CommandContext(t.Context(), program, append([]string{
			"verify-blob-attestation", "--type", reports.PredicateType, "--trusted-root", "root.json", "--use-signed-timestamps",
			"--bundle", filepath.Join(report, reports.BundleFile), filepath.Join(report, reports.ReportFile),
		}, flags...)...)
		// The proxy is a closed port, so a check that needed the network would fail.
		cmd.Dir, cmd.Env = "testdata", []string{"HOME=" + t.TempDir(), "HTTPS_PROXY=http://127.0.0.1:1"}
		output, err := cmd.CombinedOutput()
		NewWithT(t).Expect(err).To(Succeed(), string(output))
	}
}
