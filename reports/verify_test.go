package reports

import (
	"bytes"
	"crypto/ecdsa"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// judgeSample knows the sample's claims, whose evidence is the name of their verdict.
func judgeSample(recorded Claim, evidence []byte) (Claim, error) {
	report, _ := sample()
	for _, known := range report.Claims {
		if known.ID == recorded.ID && known.Revision == recorded.Revision {
			known.Verdict = Verdict(evidence)
			return known, nil
		}
	}
	return Claim{}, ErrUnknownClaim
}

func verifyError(dir string, key *ecdsa.PrivateKey) error {
	_, err := Verify(dir, &key.PublicKey, judgeSample)
	return err
}

var sampleFiles = []string{
	ReportFile, JUnitFile, SummaryFile, HTMLFile, SignerFile, BundleFile,
	"evidence/demo/holds.json", "evidence/demo/limit.json",
}

func TestGenuineReportVerifies(t *testing.T) {
	g := NewWithT(t)
	key := newKey(t)
	verified, err := Verify(written(t, key, nil), &key.PublicKey, judgeSample)
	g.Expect(err).To(Succeed())
	g.Expect(verified.Report.Result).To(Equal(Passed))
	g.Expect(verified.Files).To(Equal(len(sampleFiles) - 1))
	g.Expect(verified.Judged).To(Equal(2))
}

func TestAChangedByteInAnyFileIsCaught(t *testing.T) {
	g := NewWithT(t)
	key := newKey(t)
	dir := written(t, key, nil)
	random := rand.New(rand.NewPCG(3, 4))
	for _, name := range sampleFiles {
		original := readFile(t, dir, name)
		offsets := []int{0, len(original) - 1, random.IntN(len(original))}
		if name == BundleFile { // no digest covers this one, so try every byte
			offsets = random.Perm(len(original))
		}
		for _, offset := range offsets {
			changed := bytes.Clone(original)
			changed[offset] ^= []byte{0x01, 0x20}[random.IntN(2)] // 0x20 changes case, which encoding/json ignores
			g.Expect(writeFile(dir, name, changed)).To(Succeed())
			g.Expect(verifyError(dir, key)).To(MatchError(ContainSubstring(name)), "byte %d", offset)
		}
		g.Expect(writeFile(dir, name, original)).To(Succeed())
	}
	g.Expect(verifyError(dir, key)).To(Succeed())
}

func TestARemovedFileIsCaught(t *testing.T) {
	g := NewWithT(t)
	key := newKey(t)
	for _, name := range sampleFiles {
		dir := written(t, key, nil)
		g.Expect(os.Remove(filepath.Join(dir, name))).To(Succeed())
		g.Expect(verifyError(dir, key)).To(MatchError(name + " is missing"))
	}
}

func TestAnAddedFileIsCaught(t *testing.T) {
	g := NewWithT(t)
	key := newKey(t)
	for _, name := range []string{"index.html", ".hidden", "evidence/demo/new.json", "a/b/" + BundleFile} {
		dir := written(t, key, nil)
		g.Expect(writeFile(dir, name, nil)).To(Succeed())
		g.Expect(verifyError(dir, key)).To(MatchError(name + " was added after signing"))
	}
}

func TestLinksAndHugeFilesAreRefused(t *testing.T) {
	g := NewWithT(t)
	key := newKey(t)
	dir := written(t, key, nil)
	outside := filepath.Join(t.TempDir(), SummaryFile)
	g.Expect(os.Rename(filepath.Join(dir, SummaryFile), outside)).To(Succeed())
	g.Expect(os.Symlink(outside, filepath.Join(dir, SummaryFile))).To(Succeed())
	g.Expect(os.Truncate(filepath.Join(dir, JUnitFile), maxReportSize+1)).To(Succeed())
	g.Expect(verifyError(dir, key)).To(MatchError(And(
		ContainSubstring(SummaryFile+" is not a regular file"), ContainSubstring(JUnitFile+" is too large"))))
}

func TestAnotherKeyIsRefusedWhateverSignerPubSays(t *testing.T) {
	forged := written(t, newKey(t), nil)
	NewWithT(t).Expect(verifyError(forged, newKey(t))).To(MatchError(ContainSubstring("not this key's")))
}

// These reports are signed with the right key. Only judging them again shows what is wrong.
func TestASignedLieIsCaught(t *testing.T) {
	key := newKey(t)
	for want, lie := range map[string]func(*Report, Files){
		"recorded as proven, but its evidence gives refuted": func(r *Report, _ Files) { r.Claims[1].Verdict = Proven },
		"recorded as proven with no evidence": func(r *Report, _ Files) {
			r.Claims[2].Verdict, r.Claims[2].Skip = Proven, nil
		},
		"its verdict and skip fields disagree": func(r *Report, _ Files) { r.Claims[2].Skip = nil },
		"revision 0": func(r *Report, _ Files) {
			r.Claims[1].Verdict, r.Claims[1].Revision = Proven, 0
		},
		"recorded as advisory, but the claim is required": func(r *Report, _ Files) { r.Claims[0].Level = Advisory },
		"recorded with fidelity emulated":                 func(r *Report, _ Files) { r.Claims[0].Fidelity = Emulated },
		"a statement that is not the claim's": func(r *Report, _ Files) {
			r.Claims[0].Statement = "All is well."
		},
		"recorded as a hazard": func(r *Report, _ Files) { r.Claims[1].Hazard = true },
		"is listed twice": func(r *Report, _ Files) {
			r.Claims = append(r.Claims, r.Claims[0])
		},
		"disagree on its evidence": func(r *Report, _ Files) {
			r.Claims[1].Evidence = r.Claims[0].Evidence
		},
		"demo/limit: its entry and the report's files": func(r *Report, _ Files) {
			r.Claims[1].Verdict, r.Claims[1].Evidence = Inconclusive, ""
		},
		"evidence/demo/limit.json belongs to no claim": func(r *Report, _ Files) { r.Claims = r.Claims[:1] },
	} {
		NewWithT(t).Expect(verifyError(written(t, key, lie), key)).To(MatchError(ContainSubstring(want)))
	}
}

func signedAsIs(t *testing.T, key *ecdsa.PrivateKey, report *Report, files Files) string {
	t.Helper()
	dir := t.TempDir()
	report.Signer.Fingerprint = Signature{Key: &key.PublicKey}.Fingerprint()
	files[ReportFile], _ = renderJSON(report)
	NewWithT(t).Expect(writeSigned(dir, report, files, signWithKey(key))).To(Succeed())
	return dir
}

func TestASignedResultMustFollowFromTheVerdicts(t *testing.T) {
	key := newKey(t)
	report, files := sample()
	report.SchemaVersion, report.Interrupted, report.Result = SchemaVersion, true, Passed
	NewWithT(t).Expect(verifyError(signedAsIs(t, key, report, files), key)).To(
		MatchError("the result is recorded as passed, but the verdicts give incomplete"))
}

func TestALaterSchemaIsRefusedByName(t *testing.T) {
	key := newKey(t)
	report, files := sample()
	report.SchemaVersion = SchemaVersion + 1
	NewWithT(t).Expect(verifyError(signedAsIs(t, key, report, files), key)).
		To(MatchError(ContainSubstring("schema version 2")))
}

func TestAnUnknownRevisionIsNamedAndNotJudged(t *testing.T) {
	g := NewWithT(t)
	key := newKey(t)
	revised := written(t, key, func(r *Report, _ Files) { r.Claims[0].Revision = 9 })
	verified, err := Verify(revised, &key.PublicKey, judgeSample)
	g.Expect(err).To(Succeed())
	g.Expect(verified.NotJudged).To(Equal([]string{"demo/holds"}))
	g.Expect(verified.Judged).To(Equal(1))
}

func TestAnAddedEmptyFolderIsCaught(t *testing.T) {
	g, key := NewWithT(t), newKey(t)
	for _, name := range []string{"extra", "nodes", "evidence/other", "evidence/demo/a/b"} {
		dir := written(t, key, nil)
		g.Expect(os.MkdirAll(filepath.Join(dir, name), 0o755)).To(Succeed())
		g.Expect(verifyError(dir, key)).To(MatchError("the folder " + name + " was added after signing"))
	}
	observedNothing := written(t, key, func(r *Report, files Files) {
		r.Claims = r.Claims[2:]
		clear(files)
	})
	g.Expect(os.Mkdir(filepath.Join(observedNothing, evidenceDir), 0o755)).To(Succeed())
	g.Expect(verifyError(observedNothing, key)).To(Succeed(), "every run makes that folder")
}
