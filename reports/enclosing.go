package reports

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// CheckOutside refuses a folder that is a report or lies in one, since anything written there would spoil that report.
// The folder need not exist.
func CheckOutside(dir string) error {
	at := filepath.Clean(dir)
	for _, err := os.Lstat(at); err != nil && at != filepath.Dir(at); _, err = os.Lstat(at) {
		at = filepath.Dir(at)
	}
	here, err := os.Stat(at)
	if err != nil { // a link to nothing, which may come to lead anywhere
		return err
	}
	for !isReport(at) {
		at += "/.." // not Join: above a link, only the kernel knows the parent
		parent, err := os.Stat(at)
		if err != nil || os.SameFile(here, parent) {
			return nil //nolint:nilerr // What cannot be searched is no report that we could spoil.
		}
		here = parent
	}
	if resolved, err := filepath.EvalSymlinks(at); err == nil {
		at = resolved
	}
	return fmt.Errorf("%s is inside the report %s, which would no longer verify; name a folder outside it", dir, at)
}

// isReport is false for a folder that a report was merely unpacked into, among other things.
func isReport(dir string) bool {
	if _, err := os.Lstat(dir + "/" + BundleFile); err != nil {
		return false
	}
	parts := []string{
		ReportFile, JUnitFile, SummaryFile, HTMLFile, BundleFile, SignerFile, evidenceDir, nodesDir, debugDir,
	}
	entries, err := os.ReadDir(dir)
	isStranger := func(e fs.DirEntry) bool { return !slices.Contains(parts, e.Name()) }
	return err == nil && !slices.ContainsFunc(entries, isStranger)
}
