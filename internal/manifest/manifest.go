// Package manifest reads Kubernetes objects from files, folders, kustomizations and Helm charts, with no network.
// Every check command uses it. docs/input.md describes the rules.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
	// MaxEntries is for the files and folders below one folder.
	MaxEntries = 200_000
	// MaxKustomized is for the documents of one kustomization. The time that kustomize takes grows with their square.
	MaxKustomized = 2000
)

// Stdin is the path that means standard input.
const Stdin = "-"

// ErrNoObject is the error of a Read whose paths have none.
var ErrNoObject = errors.New("there is no object")

// Object is an object and the place that it was read from.
type Object struct {
	*unstructured.Unstructured
	// Source is such as "pods.yaml:12 (document 2)".
	Source string
	// File and Line are the place to annotate. File is as the user's flag spells it, and empty for standard input
	// or a cluster. For an object that a chart or a kustomization built, they are the nearest that can be had.
	File string
	Line int

	// written is nil for an object whose fields have no lines in File.
	written *written
}

// written is the document that an object was read from, and its place in that.
type written struct {
	lines lineFinder
	path  FieldPath
}

// LineOf returns the line of one of the object's fields, or else Line.
func (o Object) LineOf(field ...string) int {
	if o.written == nil {
		return o.Line
	}
	return o.written.lines(slices.Concat(o.written.path, field))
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
	Scale  int
	Charts ChartOptions
	// Excluded are files and folders that the search of a folder leaves out.
	Excluded []string
	// WantedKinds are, like workloads, Unjudged when a file that mentions them is passed over.
	WantedKinds []string
	// WorkloadsAreUnwanted leaves only WantedKinds to be Unjudged.
	WorkloadsAreUnwanted bool

	// Sources and PassedOver account for the files of every Read so far.
	Sources    []Source
	PassedOver []PassedOver

	unjudged []unjudged
	// reached has the real paths of the files that were read, or that a chart or a kustomization decided on.
	reached map[string]bool

	bytes, objects int
	aliases        textfile.Aliases
	stdinRead      bool
	// values are those of Charts.ValuesFiles, once a chart has needed them.
	values map[string]any
}

func (r *Reader) scaled(limit int) int { return limit * max(1, r.Scale) }

func (r *Reader) tooLarge(source string) error {
	return fmt.Errorf("%s: the manifests together are larger than the limit of %d MiB", source, r.scaled(MaxBytes)>>20)
}

func (r *Reader) tooMany(source string) error {
	return fmt.Errorf("%s: there are more than the limit of %d objects", source, r.scaled(MaxObjects))
}

// Read returns the objects of all the paths, in order. Lists are unpacked.
func (r *Reader) Read(paths []string) ([]Object, error) {
	var objects []Object
	for _, path := range paths {
		found, err := r.readPath(path)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	if len(paths) > 0 && len(objects) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNoObject, strings.Join(paths, ", "))
	}
	return objects, nil
}

func (r *Reader) readPath(path string) ([]Object, error) {
	if folder, builder, isFolder := folderOf(path); isFolder {
		return r.readFolder(folder, builder)
	}
	if isArchive(path) {
		return r.readArchive(path)
	}
	name, text, err := r.readText(path)
	if err != nil {
		return nil, err
	}
	documents, err := r.parse(name, endLine(text))
	if err != nil {
		return nil, err
	}
	return r.objectsOfFile(name, path, documents)
}

// folderOf returns the folder that a path stands for, and the Chart.yaml or kustomization that builds it, if any.
func folderOf(path string) (folder, builder string, isFolder bool) {
	info, err := os.Stat(path)
	switch {
	case path == Stdin || err != nil:
		return "", "", false
	case info.IsDir():
		return path, builderOf(path), true
	default:
		return filepath.Dir(path), filepath.Clean(path), isChartFile(path) || isKustomization(path)
	}
}

// readText reads a file or standard input, and returns what to call it.
func (r *Reader) readText(path string) (name string, text []byte, err error) {
	switch {
	case strings.Contains(path, "://"):
		return "", nil, fmt.Errorf("%s is a URL; download it, or pipe it to standard input", path)
	case path != Stdin:
		text, err = textfile.Read(path, int64(r.scaled(MaxBytes)))
		return path, text, err
	case r.stdinRead:
		return "", nil, errors.New("standard input can be read only once")
	}
	name, r.stdinRead = "standard input", true
	text, err = textfile.ReadFrom(r.Stdin, name, int64(r.scaled(MaxBytes)))
	return name, text, err
}
