package aiconformance

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// ProductFile is the checklist's name in a submission.
const ProductFile = "PRODUCT.yaml"

// maxEvidenceSize is for each of the vendor's own files. GitHub takes no larger one.
const maxEvidenceSize = 100 << 20

// Submission is a folder for cncf/k8s-ai-conformance.
type Submission struct {
	// Dir is where that repository wants it, such as v1.36/my-platform. It is "" if the name has no ASCII letter or digit.
	Dir     string
	Answers []Answer

	files reports.Files
}

// New answers the checklist at productPath from a report.
func New(v *reports.Verified, productPath string) (*Submission, error) {
	p, err := readProduct(productPath)
	if err != nil {
		return nil, err
	}
	if err := checkFit(v.Report, p); err != nil {
		return nil, err
	}
	s := &Submission{Dir: folderOf(p), files: reports.Files{}}
	for _, category := range p.categories {
		for i := range category {
			r := &category[i]
			if err := s.addVendorFiles(r, filepath.Dir(productPath)); err != nil {
				return nil, fmt.Errorf("%s: the evidence of %q: %w", productPath, r.ID, err)
			}
			a := answer(v.Report, *r)
			r.fillIn(a, v.Report)
			s.Answers = append(s.Answers, a)
		}
	}
	for name, content := range v.Content {
		s.files[path.Join(reportDir, name)] = content
	}
	s.files[ProductFile], err = p.encode()
	return s, err
}

func checkFit(report *reports.Report, p *product) error {
	switch tested := minorOf(report.Environment.Kubernetes); {
	case report.Sabotage != "":
		return errors.New("the report is of a cluster that `selftest` had broken on purpose; export one of `run`")
	case tested == "":
		return errors.New("the report names no Kubernetes version, so its run reached no cluster")
	case tested != p.version:
		return fmt.Errorf("the product file is for Kubernetes %s, and the report is of %s", p.version, tested)
	default:
		return nil
	}
}

var nameParts = regexp.MustCompile(`[a-z0-9]+`)

func folderOf(p *product) string {
	parts := nameParts.FindAllString(strings.ToLower(p.name), -1)
	if len(parts) == 0 {
		return ""
	}
	return filepath.Join(p.version, strings.Join(parts, "-"))
}

// repositoryPrefix starts a link that is written from the root of CNCF's repository.
var repositoryPrefix = regexp.MustCompile(`^(file://)?/?v\d+\.\d+/[^/]+/`)

// addVendorFiles takes along the files that a requirement's evidence names beside the product file.
func (s *Submission) addVendorFiles(r *requirement, dir string) error {
	for i, link := range r.Evidence {
		if link = strings.TrimSpace(link); strings.HasPrefix(link, "http://") || strings.HasPrefix(link, "https://") {
			continue
		}
		r.Evidence[i] = repositoryPrefix.ReplaceAllString(link, "$1")
		name, _, _ := strings.Cut(strings.TrimPrefix(r.Evidence[i], fileScheme), "#")
		name = path.Clean(strings.TrimPrefix(name, "/"))
		if first, _, _ := strings.Cut(name, "/"); first == reportDir || first == "." {
			return fmt.Errorf("%q names no file of your own", link)
		}
		if err := s.addVendorFile(dir, name); err != nil {
			return fmt.Errorf("%q is neither a URL nor a file in the product file's folder: %w", link, err)
		}
	}
	return nil
}

// addVendorFile follows no link out of dir, because the submission is for publishing.
func (s *Submission) addVendorFile(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := root.Stat(file)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() || info.Size() > maxEvidenceSize {
			return fmt.Errorf("%s is not a plain file of at most %d MiB", file, maxEvidenceSize>>20)
		}
		s.files[file], err = root.ReadFile(file)
		return err
	})
}

// Save writes the submission into a new or empty folder.
func (s *Submission) Save(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; remove it, or name a new folder with --out", dir)
	}
	if err := reports.CheckOutside(dir); err != nil {
		return err
	}
	return s.files.Save(dir)
}
