// Package manifest reads Kubernetes objects from whatever kubectl accepts. Every check command uses it.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/text/textfile"
)

// The limits on all that one Reader reads.
const (
	MaxBytes   = 8 << 20
	MaxObjects = 2000
	MaxDepth   = 100
)

// Stdin is the path that means standard input.
const Stdin = "-"

// Object is an object and the place that it was read from.
type Object struct {
	*unstructured.Unstructured
	// Source is such as "pods.yaml:12 (document 2)".
	Source string
	// File and Line are the place to annotate. File is as the user's flag spells it, and empty for standard input
	// or a cluster. For an object that a chart or a kustomization built, they are the nearest that can be had.
	File string
	Line int
}

// Title is such as "Pod shop/web".
func (o Object) Title() string {
	return o.GetKind() + " " + path.Join(o.GetNamespace(), cmp.Or(o.GetName(), o.GetGenerateName()+"*"))
}

// Errorf describes a fault of the object, and says where it is.
func (o Object) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", o.Source, o.Title(), fmt.Errorf(format, args...))
}

// Reader reads the manifests of one command, within one set of limits.
type Reader struct {
	Stdin io.Reader
	// Scale, if set, multiplies MaxBytes and MaxObjects.
	Scale int
	// Sources and PassedOver account for the files of every Read so far.
	Sources    []Source
	PassedOver []PassedOver

	bytes, objects int
	aliases        textfile.Aliases
	stdinRead      bool
}

func (r *Reader) scaled(limit int) int { return limit * max(1, r.Scale) }

// Read returns the objects in files, folders and standard input, in order. Lists are unpacked.
func (r *Reader) Read(paths []string) ([]Object, error) {
	var objects []Object
	for _, path := range paths {
		files, err := FilesIn(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := r.readFile(file)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	if len(paths) > 0 && len(objects) == 0 {
		return nil, fmt.Errorf("there is no object in %s", strings.Join(paths, ", "))
	}
	return objects, nil
}

// FilesIn returns a file as it is, and a folder's manifests at any depth. Hidden ones are passed over.
func FilesIn(root string) ([]string, error) {
	if strings.Contains(root, "://") {
		return nil, fmt.Errorf("%s is a URL; download it, or pipe it to standard input", root)
	}
	if info, err := os.Stat(root); root == Stdin || err != nil || !info.IsDir() {
		return []string{root}, nil //nolint:nilerr // Opening it gives the error.
	}
	var files []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() &&
			slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			files = append(files, filepath.Join(root, name))
		}
		return nil
	})
	return files, err
}

func (r *Reader) readFile(name string) ([]Object, error) {
	var text []byte
	var err error
	switch {
	case name != Stdin:
		text, err = textfile.Read(name, int64(r.scaled(MaxBytes)))
	case r.stdinRead:
		return nil, errors.New("standard input can be read only once")
	default:
		name, r.stdinRead = "standard input", true
		text, err = textfile.ReadFrom(r.Stdin, name, int64(r.scaled(MaxBytes)))
	}
	if err != nil {
		return nil, err
	}
	var objects []Object
	number := 0
	r.aliases.Limit = int64(r.scaled(MaxBytes))
	for document := range split(text) {
		source := fmt.Sprintf("%s:%d (document %d)", name, document.line, number+1)
		encoded, err := document.toJSON(&r.aliases)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if r.bytes += max(len(encoded), len(document.text)); r.bytes > r.scaled(MaxBytes) {
			return nil, fmt.Errorf("%s: the manifests together are larger than the limit of %d MiB",
				source, r.scaled(MaxBytes)>>20)
		}
		if string(encoded) == "null" {
			continue
		}
		number++
		found, err := r.decode(encoded, source)
		if err != nil {
			return nil, err
		}
		for i := range found {
			if !r.stdinRead || name != "standard input" {
				found[i].File, found[i].Line = name, document.line
			}
		}
		objects = append(objects, found...)
	}
	return objects, nil
}
