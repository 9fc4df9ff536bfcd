package reports

import (
	"crypto/ecdsa"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

// signOver signs files whatever their names, and writes those that can be written.
func signOver(tb testing.TB, key *ecdsa.PrivateKey, files Files) string {
	tb.Helper()
	report, _ := sample()
	report.Result = Passed
	statement, err := encodeStatement(report, files)
	if err != nil {
		tb.Skip(err) // a name that is not UTF-8
	}
	bundle, err := signWithKey(key)(statement)
	dir := tb.TempDir()
	NewWithT(tb).Expect([]error{err, writeFile(dir, BundleFile, bundle)}).To(HaveEach(Succeed()))
	for name, content := range files {
		_ = writeFile(dir, name, content)
	}
	return dir
}

func TestWhatASignerPlantsIsRefusedByName(t *testing.T) {
	key := newKey(t)
	for want, files := range map[string]Files{
		`"../outside" leaves the report`:  {"../outside": nil},
		`"/etc/passwd" leaves the report`: {"/etc/passwd": nil},
		"more than 8 folders deep":        {strings.Repeat("a/", 9) + "b": nil},
		"nested more than 64 levels deep": {ReportFile: []byte(strings.Repeat("[", 1<<20))},
		"more than 10000 claims": {
			ReportFile: []byte(`{"schemaVersion": 1, "claims": [` + strings.Repeat("{},", maxEntries) + "{}]}"),
		},
		"has schema version 7": {ReportFile: []byte(`{"schemaVersion": 7, "claims": "of another type"}`)},
		"that the schema does not allow": {
			ReportFile: []byte(`{"schemaVersion": 1,
				"claims": [{"id": "../report", "verdict": "proven", "level": "required", "fidelity": "real"}]}`),
		},
		"the signature does not cover repo": {"other": nil},
	} {
		NewWithT(t).Expect(verifyError(signOver(t, key, files), key)).To(MatchError(ContainSubstring(want)))
	}
}

func TestALinkedFolderAndAPipeAreNotOpened(t *testing.T) {
	g, key := NewWithT(t), newKey(t)
	dir := written(t, key, nil)
	in := func(name string) string { return filepath.Join(dir, name) }
	g.Expect([]error{
		os.Rename(in("evidence/demo"), in("moved")),
		os.Symlink("../moved", in("evidence/demo")),
		os.Remove(in(JUnitFile)),
		syscall.Mkfifo(in(JUnitFile), 0o600),
	}).To(HaveEach(Succeed()))
	g.Expect(verifyError(dir, key)).To(MatchError(And(
		ContainSubstring("evidence/demo is a link"),
		ContainSubstring(JUnitFile+" is not a regular file"),
	)))
	_, _, err := Read(dir)
	g.Expect(err).To(MatchError(ContainSubstring("evidence/demo is a link")))
}

// The files are signed anew, or else no input would get past the digests.
func FuzzSignedFiles(f *testing.F) {
	key := newKey(f)
	genuine := written(f, key, nil)
	f.Add(readFile(f, genuine, ReportFile), "evidence/demo/holds.json", []byte(Proven))
	f.Add(readFile(f, genuine, ReportFile), BundleFile, readFile(f, genuine, BundleFile))
	f.Add(readFile(f, genuine, ReportFile), "evidence/demo/holds.json",
		[]byte(`{"trial": {"varied": "n", "points": [{"at": 1, "samples": [1e308, -2]}]},
		"control": [{"faults": [], "events": [{"at": 1}]}, {"phases": 0, "scales": [{}], "seconds": [{}]},
			{"numerator": {"samples": [0]}, "denominator": {}}]}`))
	f.Fuzz(func(t *testing.T, report []byte, name string, content []byte) {
		g := NewWithT(t)
		dir := signOver(t, key, Files{ReportFile: report, EvidencePath("demo/limit"): []byte(Refuted), name: content})
		if verified, err := Verify(dir, &key.PublicKey, judgeSample); err == nil {
			g.Expect(verified.Report.Conclude()).To(Equal(verified.Report.Result))
			g.Expect(verified.Content).NotTo(HaveKey(Not(Satisfy(filepath.IsLocal))))
		}
		if read, files, err := Read(dir); err == nil {
			g.Expect(renderHTML(read, files)).NotTo(ContainSubstring("<script>alert"))
		}
	})
}
