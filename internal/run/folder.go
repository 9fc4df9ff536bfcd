package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/reports"
)

func reportsFolder() string { return cmp.Or(os.Getenv("ARTIFACTS"), "_artifacts") }

func defaultFolder(id string) string {
	return filepath.Join(reportsFolder(), now().Format("20060102-150405")+"-"+id)
}

// checkFolder refuses a folder that holds anything: a report never replaces another, or signs a stranger's files.
func checkFolder(dir string, defaultKey bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--out: %w", err)
	}
	if len(entries) > 0 {
		return fmt.Errorf("--out %s is not empty; name a new folder", dir)
	}
	if err := reports.CheckOutside(dir); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	if !defaultKey {
		return nil
	}
	keyDir, err := userdirs.Config()
	if err != nil {
		return err
	}
	absolute, err := filepath.Abs(dir)
	if relative, _ := filepath.Rel(absolute, keyDir); err == nil && filepath.IsLocal(relative) {
		return fmt.Errorf("--out %s would hold the private key in %s; name another folder", dir, keyDir)
	}
	return err
}

// reserveFolder makes the folder, and fails for the second of two runs that were given the same one.
func reserveFolder(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "evidence"), 0o755)
	}
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// ReleaseFolder undoes reserveFolder. It removes nothing that holds a file.
func ReleaseFolder(dir string) {
	_ = os.Remove(filepath.Join(dir, "evidence"))
	_ = os.Remove(dir)
}
