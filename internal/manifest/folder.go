package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// readFolder reads all that is below a folder. If builder is set, that chart or kustomization is the only thing read.
func (r *Reader) readFolder(root, builder string) ([]Object, error) {
	listed, err := list(root, builder, r.Excluded)
	if err != nil {
		return nil, err
	}
	r.PassedOver = append(r.PassedOver, listed.passedOver...)
	for _, path := range listed.hidden {
		r.searchHidden(path)
	}
	f := folder{reader: r, kustomizations: newKustomizations(r, root), done: realPaths(r.Charts.ValuesFiles)}
	// Until all are loaded, a base cannot be told from a kustomization to build, nor a patch from an object.
	if err := f.kustomizations.loadAll(listed); err != nil {
		return nil, err
	}
	var objects []Object
	for _, file := range listed.files {
		found, err := f.read(file)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// folder is the state of one readFolder.
type folder struct {
	reader         *Reader
	kustomizations *kustomizations
	// done has the real paths of the files that have been accounted for.
	done map[string]bool
}

func (f *folder) read(file listedFile) ([]Object, error) {
	if file.builder != "" {
		f.reader.markReached(file.path)
	}
	switch {
	case file.isChart():
		return f.reader.readChartFolder(file.path, f.done)
	case file.isKustomization():
		return f.kustomizations.buildUnlessBase(file.path)
	case f.done[file.realPath]:
		return nil, nil
	case f.kustomizations.files[file.realPath] != nil:
		if file.builder == "" {
			f.reader.passOverHarmless(file.path, onlyAsPart)
		}
	case file.builder != "":
		f.passOverUnused(file)
		return nil, nil
	case isArchive(file.path):
		f.done[file.realPath] = true
		return f.reader.readIfChart(file.path)
	case hasManifestName(file.path):
		f.done[file.realPath] = true
		return f.reader.readIfManifests(file.path)
	case startsLikeManifest(file.path):
		f.reader.passOverSuspect(file.path, "looks like a manifest, but is not named .yaml, .yml or .json")
	}
	return nil, nil
}

// passOverUnused is for a file in the folder of a chart or a kustomization, which decides what is deployed.
func (f *folder) passOverUnused(file listedFile) {
	reason := "not used by " + file.builder
	if isChartFile(file.builder) {
		reason = "not a template of " + file.builder
	}
	switch {
	case isChartFile(file.path) || isKustomization(file.path) || isArchive(file.path):
		f.reader.passOver(file.path, reason)
	case hasManifestName(file.path) && !mentionsObject(head(file.path)):
		f.reader.passOverHarmless(file.path, notAnObject)
	case hasManifestName(file.path) || startsLikeManifest(file.path):
		f.reader.passOver(file.path, reason)
	}
}

const (
	notAnObject = "not a Kubernetes object"
	onlyAsPart  = "read only as part of the kustomizations that use it"
)

const excludeIt = "if this file is not a manifest, name it with --exclude"

// readIfManifests is for a file that nobody named. If any of it is meant as an object, all of it must be right.
func (r *Reader) readIfManifests(path string) ([]Object, error) {
	_, text, err := r.readText(path)
	if err != nil {
		if start := head(path); len(start) == 0 || mentionsObject(start) {
			return nil, err
		}
		r.passOver(path, "larger than the limit, and does not start like a manifest")
		return nil, nil
	}
	documents, err := r.parseLeniently(path, endLine(text))
	switch {
	case err != nil && mentionsObject(text):
		return nil, fmt.Errorf("%w; %s", err, excludeIt)
	case slices.ContainsFunc(documents, func(d parsed) bool { return isMeantAsObject(d.value) }):
		if err := refuseRepeatedKeys(documents); err != nil {
			return nil, err
		}
		objects, err := r.objectsOfFile(path, path, documents)
		if errors.Is(err, errNoKind) {
			return nil, fmt.Errorf("%w; %s", err, excludeIt)
		}
		return objects, err
	case len(documents) > 0 && mentionsObject(text):
		r.passOverSuspect(path, notAnObject+", though it may have one inside")
	case len(documents) > 0 || err != nil:
		r.passOverHarmless(path, notAnObject)
	}
	return nil, nil
}

// isMeantAsObject asks for two of the keys that objects have. A values file may well have one, such as kind.
func isMeantAsObject(value any) bool {
	if items, isArray := value.([]any); isArray {
		return slices.ContainsFunc(items, isMeantAsObject)
	}
	fields, _ := value.(map[string]any)
	count := 0
	for key := range fields {
		if slices.Contains([]string{"apiversion", "kind", "metadata", "spec", "items"}, plainly(key)) {
			count++
		}
	}
	return count >= 2
}

var (
	commentLine   = regexp.MustCompile(`(?m)^[ \t]*#.*`)
	apiVersionKey = regexp.MustCompile(`(?i)\bapiVersion["']?\s*:`)
	kindKey       = regexp.MustCompile(`(?i)\bkind["']?\s*:`)
	topKey        = regexp.MustCompile(`(?m)^(apiVersion|kind|metadata|spec):`)
	manifestStart = regexp.MustCompile(`(?m)^apiVersion: *\S`)
)

// mentionsObject is for text that cannot be parsed, or need not be.
func mentionsObject(text []byte) bool {
	text = bytes.ReplaceAll(text, []byte{0}, nil) // UTF-16
	text = commentLine.ReplaceAll(text, nil)
	return apiVersionKey.Match(text) && kindKey.Match(text) || len(topKey.FindAll(text, 2)) == 2
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

func hasManifestName(path string) bool { return hasExtension(path, ".yaml", ".yml", ".json") }

// startsLikeManifest finds such as web.yaml.j2. Documentation and source code only quote manifests.
func startsLikeManifest(path string) bool {
	if hasExtension(path, ".md", ".mdx", ".rst", ".adoc", ".html", ".go", ".py") {
		return false
	}
	start := head(path)
	return bytes.Contains(start, []byte("apiVersion")) && manifestStart.Match(start) && kindKey.Match(start)
}

func head(path string) []byte { return firstBytes(path, 64<<10) }

// firstBytes returns the start of a regular file, or nothing if it cannot be read.
func firstBytes(path string, most int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, most))
	return start
}
