package reports

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	intoto "github.com/in-toto/attestation/go/v1"
)

const (
	maxBundleSize = 4 << 20
	maxReportSize = 256 << 20 // all signed files together
	maxProblems   = 20
)

// readSubjects returns the signed files. Each is read once, so what is parsed later is what was digested.
func readSubjects(root *os.Root, subjects []*intoto.ResourceDescriptor) (Files, error) {
	files, room := Files{}, int64(maxReportSize)
	var problems []error
	for _, subject := range subjects {
		name := subject.GetName()
		content, err := readRegular(root, name, room)
		if err == nil && digest(content) != subject.GetDigest()[digestAlgorithm] {
			err = fmt.Errorf("%s was changed after signing", name)
		}
		if err != nil {
			problems = append(problems, err)
		}
		files[name] = content
		room -= int64(len(content))
	}
	if _, signed := files[ReportFile]; !signed {
		problems = append(problems, fmt.Errorf("the signature does not cover %s", ReportFile))
	}
	err := fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, signed := files[name]; !signed && name != BundleFile {
			problems = append(problems, fmt.Errorf("%s was added after signing", name))
		}
		if len(problems) >= maxProblems {
			return fs.SkipAll
		}
		return nil
	})
	return files, errors.Join(append(problems, err)...)
}

func readRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing", name)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is too large: a bundle may have %d MiB and the other files %d MiB together", name, maxBundleSize>>20, maxReportSize>>20)
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
