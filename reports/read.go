package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	intoto "github.com/in-toto/attestation/go/v1"

	"github.com/haruspex/haruspex/internal/report/evidence"
	"github.com/haruspex/haruspex/internal/text/claimid"
)

// A report may come from anyone, so each of these is checked before the work that it bounds.
const (
	maxBundleSize = 4 << 20
	maxFileSize   = 64 << 20
	maxReportSize = 256 << 20 // all files together
	maxEntries    = 10000     // files and folders; and claims, and waivers
	maxResults    = 500000    // of objects, in all claims together
	maxFolders    = 8         // above one file
	maxProblems   = 20
)

// folder reads a report's files, and nothing outside it.
type folder struct {
	*os.Root
	room int64
}

func openFolder(dir string) (*folder, error) {
	root, err := os.OpenRoot(dir)
	return &folder{root, maxReportSize}, err
}

// Read returns a report and its evidence, and checks neither the signature nor the verdicts.
func Read(dir string) (*Report, Files, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	content, err := f.read(ReportFile, maxFileSize)
	if err != nil {
		return nil, nil, err
	}
	report, err := decodeReport(content)
	if err != nil {
		return nil, nil, err
	}
	files := Files{ReportFile: content}
	for _, c := range report.Claims {
		if c.Evidence == "" {
			continue
		}
		if files[c.Evidence], err = f.read(c.Evidence, maxFileSize); err != nil {
			return nil, nil, err
		}
	}
	return report, files, nil
}

// readSubjects returns the signed files. Each is read once, so what is parsed later is what was digested.
func (f *folder) readSubjects(subjects []*intoto.ResourceDescriptor) (Files, error) {
	files := Files{}
	var problems []error
	for _, subject := range subjects {
		name := subject.GetName()
		content, err := f.read(name, maxFileSize)
		if err == nil && digest(content) != subject.GetDigest()[digestAlgorithm] {
			err = fmt.Errorf("%s was changed after signing", name)
		}
		if files[name] = content; err != nil {
			if problems = append(problems, err); len(problems) >= maxProblems {
				return nil, errors.Join(problems...)
			}
		}
	}
	if _, signed := files[ReportFile]; !signed {
		problems = append(problems, fmt.Errorf("the signature does not cover %s", ReportFile))
	}
	return files, errors.Join(append(problems, f.findStrangers(files))...)
}

func (f *folder) findStrangers(signed Files) error {
	var problems []error
	entries := 0
	expected := map[string]bool{".": true, evidenceDir: true} // a run makes that before it has any evidence
	for name := range signed {
		expected[path.Dir(name)] = true
	}
	err := fs.WalkDir(f.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		_, isSigned := signed[name]
		switch entries++; {
		case err != nil:
			return err
		case entries > maxEntries:
			return fmt.Errorf("it has more than %d files and folders", maxEntries)
		case len(problems) >= maxProblems:
			return fs.SkipAll
		case entry.IsDir():
			if !expected[name] && f.isEmpty(name) { // any other is named by what it holds
				problems = append(problems, fmt.Errorf("the folder %s was added after signing", name))
			}
			return checkPath(name)
		case !isSigned && name != BundleFile:
			problems = append(problems, fmt.Errorf("%s was added after signing", name))
		}
		return nil
	})
	return errors.Join(append(problems, err)...)
}

func (f *folder) isEmpty(name string) bool {
	dir, err := f.Open(name)
	if err != nil {
		return false // the walk reports it
	}
	defer dir.Close()
	_, err = dir.ReadDir(1)
	return errors.Is(err, io.EOF)
}

func checkPath(name string) error {
	switch {
	case !fs.ValidPath(name) || strings.Contains(name, `\`):
		return fmt.Errorf("the path %.200q leaves the report, or is not a clean relative path", name)
	case strings.Count(name, "/") > maxFolders:
		return fmt.Errorf("the path %.200q is more than %d folders deep", name, maxFolders)
	}
	return nil
}

func (f *folder) read(name string, limit int64) ([]byte, error) {
	if err := checkPath(name); err != nil {
		return nil, err
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if info, err := f.Lstat(parent); err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is a link or a file, and not a folder", parent)
		}
	}
	info, err := f.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing", name)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; a report holds no links, pipes or devices", name)
	case info.Size() > min(limit, f.room):
		return nil, fmt.Errorf("%s is too large: a bundle may have %d MiB, another file %d MiB, and all together %d MiB",
			name, maxBundleSize>>20, maxFileSize>>20, maxReportSize>>20)
	}
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, info.Size())
	if _, err = io.ReadFull(file, content); err == nil && path.Ext(name) == ".json" {
		err = evidence.CheckNesting(content)
	}
	if f.room -= info.Size(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

func decodeReport(content []byte) (*Report, error) {
	// The version comes first: a later schema need not fit today's types.
	var header struct {
		SchemaVersion   int
		Claims, Waivers json.RawMessage
	}
	if err := json.Unmarshal(content, &header); err != nil {
		return nil, fmt.Errorf("%s: %w", ReportFile, err)
	}
	if header.SchemaVersion != SchemaVersion {
		return nil, fmt.Errorf("%s has schema version %d, and this release reads version %d",
			ReportFile, header.SchemaVersion, SchemaVersion)
	}
	for _, list := range []json.RawMessage{header.Claims, header.Waivers} {
		var counted []struct{}             // which takes no memory
		_ = json.Unmarshal(list, &counted) // The decoding below says what else is wrong.
		if len(counted) > maxEntries {
			return nil, fmt.Errorf("%s has more than %d claims or waivers", ReportFile, maxEntries)
		}
	}
	if countResults(header.Claims) > maxResults {
		return nil, fmt.Errorf("%s has more than %d results of objects", ReportFile, maxResults)
	}
	var report Report
	if err := json.Unmarshal(content, &report); err != nil {
		return nil, fmt.Errorf("%s: %w", ReportFile, err)
	}
	for _, c := range report.Claims {
		if slices.ContainsFunc(c.Nodes, func(n NodeVerdict) bool {
			return !slices.Contains(verdicts, n.Verdict) || !slices.Contains(fidelities, n.Fidelity)
		}) {
			return nil, fmt.Errorf("%s: the claim %.100q has a node with a verdict or fidelity that the schema does not allow",
				ReportFile, c.ID)
		}
		if c.Hazard && c.Level != Advisory {
			return nil, fmt.Errorf("%s: the claim %.100q is a hazard, and not advisory", ReportFile, c.ID)
		}
		if !claimid.Valid(c.ID) || !slices.Contains(verdicts, c.Verdict) || !slices.Contains(fidelities, c.Fidelity) ||
			c.Level != Required && c.Level != Advisory {
			return nil, fmt.Errorf("%s: the claim %.100q has an id, verdict, level or fidelity that the schema does not allow",
				ReportFile, c.ID)
		}
		if err := c.checkObjects(); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", ReportFile, c.ID, err)
		}
	}
	return &report, nil
}

func countResults(claims json.RawMessage) (count int) {
	var counted []struct{ Objects []struct{} }
	_ = json.Unmarshal(claims, &counted) // Decoding the report says what else is wrong.
	for _, c := range counted {
		count += len(c.Objects)
	}
	return count
}
