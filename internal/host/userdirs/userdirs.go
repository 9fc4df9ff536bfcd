// Package userdirs names the folders that Haruspex keeps for its user.
package userdirs

import (
	"fmt"
	"os"
	"path/filepath"
)

// Cache holds images and binaries. Deleting it loses only time.
func Cache() (string, error) { return resolve("HARUSPEX_CACHE_DIR", os.UserCacheDir) }

// Config holds the signing key.
func Config() (string, error) { return resolve("HARUSPEX_CONFIG_DIR", os.UserConfigDir) }

// State holds the kubeconfig and node files of each cluster that exists.
func State() (string, error) { return resolve("HARUSPEX_STATE_DIR", userStateDir) }

func resolve(variable string, base func() (string, error)) (string, error) {
	if dir := os.Getenv(variable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := base()
	if err != nil {
		return "", fmt.Errorf("%w; set %s to a folder", err, variable)
	}
	return filepath.Join(dir, "haruspex"), nil
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
