package reports

import (
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/haruspex/haruspex/internal/report/signing"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// The files of a report, besides its evidence.
const (
	ReportFile  = "report.json"
	JUnitFile   = "junit.xml"
	SummaryFile = "summary.md"
	HTMLFile    = "report.html"
	BundleFile  = "report.sigstore.json"
	SignerFile  = "signer.pub"
)

// Files maps slash-separated paths inside a report to their content.
type Files map[string][]byte

// SignFunc returns the bundle for an in-toto statement.
type SignFunc func(statement []byte) (bundle []byte, err error)

// Write concludes the report, writes it and its evidence into dir, and signs them.
// The signature is written last, so a report that was cut short does not verify.
func Write(dir string, report *Report, evidence Files, key *ecdsa.PrivateKey) error {
	return WriteWith(dir, report, evidence, &key.PublicKey, signWithKey(key))
}

func signWithKey(key *ecdsa.PrivateKey) SignFunc {
	return func(statement []byte) ([]byte, error) {
		bundle, err := signing.Sign(statement, key)
		if err != nil {
			return nil, err
		}
		return bundle.Encode()
	}
}

// WriteWith is Write for a signature that sign makes with key's private half. If sign fails, nothing is written.
func WriteWith(dir string, report *Report, evidence Files, key *ecdsa.PublicKey, sign SignFunc) (err error) {
	report.spellOutWaivers()
	report.applyWaivers()
	report.SchemaVersion, report.Result, report.Scope = SchemaVersion, report.Conclude(), new(report.countScope())
	if report.Signer.Fingerprint, err = signing.Fingerprint(key); err != nil {
		return err
	}
	files := Files{}
	if !report.Signer.IsKeyless() {
		if files[SignerFile], err = signing.EncodePublicKey(key); err != nil {
			return err
		}
	}
	maps.Copy(files, evidence)
	for name, render := range map[string]func(*Report) ([]byte, error){
		ReportFile: renderJSON, JUnitFile: renderJUnit,
		SummaryFile: func(r *Report) ([]byte, error) { return renderSummary(r, evidence) },
		HTMLFile:    func(r *Report) ([]byte, error) { return renderHTML(r, evidence) },
	} {
		if files[name], err = render(report); err != nil {
			return fmt.Errorf("rendering %s: %w", name, err)
		}
	}
	return writeSigned(dir, report, files, sign)
}

func writeSigned(dir string, report *Report, files Files, sign SignFunc) error {
	statement, err := encodeStatement(report, files)
	if err != nil {
		return err
	}
	bundle, err := sign(statement)
	if err != nil {
		return err
	}
	if err := files.Save(dir); err != nil {
		return err
	}
	return writeFile(dir, BundleFile, bundle)
}

// Save puts the files into a folder.
func (f Files) Save(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := writeFile(dir, name, f[name]); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(dir, name string, content []byte) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the path %q leaves the report", name)
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

func renderJSON(report *Report) ([]byte, error) {
	encoded, err := json.MarshalIndent(report, "", "  ")
	return append(plaintext.JSON(encoded), '\n'), err
}
