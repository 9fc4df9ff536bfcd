// Package cache keeps build results under a digest of what they were made from.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 200 * time.Millisecond

// Key names an entry: a readable name and a digest of its inputs.
type Key struct{ Name, Digest string }

// NewKey digests inputs. Each is framed, so moving text between two inputs changes the key.
func NewKey(name string, inputs ...string) Key {
	hash := sha256.New()
	for _, input := range inputs {
		fmt.Fprintf(hash, "%d:%s", len(input), input)
	}
	return Key{Name: name, Digest: hex.EncodeToString(hash.Sum(nil))[:16]}
}

func (k Key) String() string { return k.Name + "-" + k.Digest }

// Inputs lists the name and content of every file in fsys, for NewKey.
func Inputs(fsys fs.FS) ([]string, error) {
	var inputs []string
	err := fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(fsys, path)
		inputs = append(inputs, path, string(content))
		return err
	})
	return inputs, err
}

// Cache is a folder of entries. An entry is a folder that is either whole or absent.
type Cache struct{ Dir string }

// Lookup returns the entry's folder, and whether it exists.
func (c Cache) Lookup(key Key) (dir string, found bool) {
	dir = filepath.Join(c.Dir, key.String())
	_, err := os.Stat(dir)
	return dir, err == nil
}

// Ensure returns the entry's folder, calling fill to make its content if it is
// absent. Of several processes that want one entry, one fills and the rest wait.
func (c Cache) Ensure(ctx context.Context, key Key, fill func(dir string) error) (string, error) {
	dir, found := c.Lookup(key)
	if found {
		return dir, nil
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return "", fmt.Errorf("waiting for another build of %s: %w", key.Name, err)
	}
	defer lock.Close()
	if _, found := c.Lookup(key); found {
		return dir, nil
	}
	return dir, c.fill(key, dir, fill)
}

func (c Cache) fill(key Key, dir string, fill func(dir string) error) error {
	// The compiler of a killed run may still write to that run's folder, so no folder is used twice.
	pattern := key.String() + ".partial-*"
	stale, _ := fs.Glob(os.DirFS(c.Dir), pattern)
	for _, name := range stale {
		_ = os.RemoveAll(filepath.Join(c.Dir, name))
	}
	partial, err := os.MkdirTemp(c.Dir, pattern)
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return err
	}
	if err := syncFiles(partial); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

// syncFiles keeps a power cut from leaving a named entry with empty files.
func syncFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return file.Sync()
	})
}
