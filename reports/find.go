package reports

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Find returns dir if it is a report, and otherwise the reports below it.
// Finding none is an error, and so is a link to a folder.
// A folder that has only part of a report counts, so that a broken one is refused and not overlooked.
func Find(dir string) (found []string, err error) {
	if filepath.Base(dir) == ReportFile {
		dir = filepath.Dir(dir)
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name a report's folder", dir)
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 {
			if target, err := os.Stat(filepath.Join(dir, name)); err != nil || target.IsDir() {
				return fmt.Errorf("%s is a link, which is not followed; name it by itself, or remove it", filepath.Join(dir, name))
			}
		}
		if err != nil || !entry.IsDir() {
			return err
		}
		for _, part := range []string{ReportFile, BundleFile, evidenceDir} {
			if _, err := os.Lstat(filepath.Join(dir, name, part)); err == nil {
				found = append(found, filepath.Join(dir, name))
				return fs.SkipDir
			}
		}
		if strings.Count(name, "/") >= maxFolders {
			return fmt.Errorf("%s is more than %d folders deep", filepath.Join(dir, name), maxFolders)
		}
		return nil
	})
	if err == nil && found == nil {
		err = fmt.Errorf("%s holds no report", dir)
	}
	return found, err
}
