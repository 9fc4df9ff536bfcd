package manifest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// listing is all that is below a folder. Links are followed.
type listing struct {
	// files are in the order of their names, except that a builder comes before the rest of its folder.
	files      []listedFile
	passedOver []PassedOver
	// hidden are those of passedOver that are hidden, and in no chart or kustomization.
	hidden []string

	// oneBuilder is set if the folder itself is a chart or a kustomization. Others below it are then not built.
	oneBuilder bool
	excluded   map[string]bool
	entered    map[visit]bool
	entries    int
}

// visit has real paths. A link from a chart to a folder must not keep that folder from being read in its own place.
type visit struct{ folder, builder string }

const (
	excluded     = "named by --exclude"
	hiddenFile   = "hidden, and read only if you name it"
	dependencies = "node_modules"
)

type listedFile struct {
	path, realPath string
	// builder is the Chart.yaml or the kustomization of the nearest folder that has one.
	builder string
}

func (f listedFile) isChart() bool         { return f.path == f.builder && isChartFile(f.path) }
func (f listedFile) isKustomization() bool { return f.path == f.builder && !isChartFile(f.path) }

func list(root, builder string, excludedPaths []string) (*listing, error) {
	l := &listing{oneBuilder: builder != "", excluded: realPaths(excludedPaths), entered: map[visit]bool{}}
	if builder != "" {
		l.addFile(builder, builder)
	}
	return l, l.enter(root, builder)
}

func (l *listing) addFile(path, builder string) {
	l.files = append(l.files, listedFile{path: path, realPath: realPath(path), builder: builder})
}

func (l *listing) enter(folder, builder string) error {
	own := l.ownBuilder(folder, builder)
	builder = cmp.Or(own, builder)
	here := visit{realPath(folder), realPath(builder)}
	if l.entered[here] {
		return nil
	}
	l.entered[here] = true
	if own != "" {
		l.addFile(own, own)
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	if l.entries += len(entries); l.entries > MaxEntries {
		return fmt.Errorf("%s: there are more than the limit of %d files and folders", folder, MaxEntries)
	}
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); path != builder && entry.Name() != ".git" {
			if err := l.add(path, builder); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownBuilder returns the chart or the kustomization of a folder that is built by itself, or "".
func (l *listing) ownBuilder(folder, outer string) string {
	if l.oneBuilder || isChartFile(outer) {
		return ""
	}
	return builderOf(folder)
}

// isExcluded is false of a part of a chart or a kustomization, since those choose their own files.
func (l *listing) isExcluded(path, builder string) bool {
	return len(l.excluded) > 0 && l.excluded[realPath(path)] && (builder == "" || l.ownBuilder(path, builder) != "")
}

func (l *listing) add(path, builder string) error {
	info, err := os.Stat(path)
	hidden := strings.HasPrefix(filepath.Base(path), ".") || filepath.Base(path) == dependencies
	reason := ""
	switch {
	case l.isExcluded(path, builder):
		reason = excluded
	case hidden && err == nil && (info.IsDir() || hasManifestName(path)):
		reason = hiddenFile
		if builder == "" {
			l.hidden = append(l.hidden, path)
		}
	case hidden:
	case err != nil && hasManifestName(path):
		return err
	case err != nil:
		reason = "a link that leads nowhere"
	case info.IsDir():
		return l.enter(path, builder)
	case info.Mode().IsRegular():
		l.addFile(path, builder)
	case hasManifestName(path):
		reason = "not a regular file"
	}
	if reason != "" {
		l.passedOver = append(l.passedOver, PassedOver{Path: path, Reason: reason})
	}
	return nil
}

// builderOf returns the folder's Chart.yaml, or else its kustomization, or else "".
func builderOf(folder string) string {
	if path := filepath.Join(folder, chartFile); isRegular(path) {
		return path
	}
	if found := kustomizationsIn(folder); len(found) > 0 {
		return found[0]
	}
	return ""
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// realPath is absolute and has no links, so that it is the same for every spelling of a file that exists.
func realPath(path string) string {
	if !filepath.IsAbs(path) {
		workingFolder, _ := os.Getwd()
		path = workingFolder + string(filepath.Separator) + path // Join would drop a link that .. follows
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

func realPaths(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[realPath(path)] = true
	}
	return set
}

// FilesIn returns every path that reading root may put into a message. It leaves errors to Read.
func FilesIn(root string) []string {
	folder, builder, isFolder := folderOf(root)
	if !isFolder {
		return []string{root}
	}
	listed, _ := list(folder, builder, nil)
	loaded := newKustomizations(&Reader{Scale: largestScale}, folder)
	var paths []string
	for _, file := range listed.files {
		paths = append(paths, file.path)
		if file.isKustomization() {
			_, _ = loaded.load(filepath.Dir(file.path)) // Read may exclude one that fails, and go on
		}
	}
	paths = append(paths, loaded.mentioned...)
	for _, other := range listed.passedOver {
		paths = append(paths, other.Path)
	}
	return paths
}

// largestScale is at least the Scale of any check.
const largestScale = 10
