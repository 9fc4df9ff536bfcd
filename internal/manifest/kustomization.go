package manifest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// kustomize has no switch that keeps it from running git or fetching a URL. So this file follows every reference of
// a kustomization first, and refuses those that are not local. kustomize then gets only the files that were found.

const kustomizeGroup = "kustomize.config.k8s.io"

// fluxKustomization is an ordinary object, whatever its file is called.
var fluxKustomization = regexp.MustCompile(`(?m)^apiVersion: *["']?kustomize\.toolkit\.fluxcd\.io/`)

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) &&
		isRegular(path) && !fluxKustomization.Match(head(path))
}

func kustomizationsIn(folder string) (paths []string) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(folder, name); isKustomization(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// kustomizations are those below one folder, with all that they use. The keys of its maps are real paths.
type kustomizations struct {
	reader *Reader
	// reachable are the folders whose files any kustomization may use, besides its own.
	reachable []string

	byFolder map[string]*kustomization
	files    map[string]*usedFile
	bytes    int
	// mentioned has every path that a reference leads to, as messages spell it.
	mentioned []string
}

type kustomization struct {
	types.Kustomization
	path, realFolder string
	text             []byte
	// loading is set while its references are followed, and isBase once another kustomization uses it.
	loading, isBase bool
}

type usedFile struct {
	path    string
	content []byte
	// documents is nil for a file that a generator takes as it is.
	documents []parsed
}

func newKustomizations(reader *Reader, root string) *kustomizations {
	return &kustomizations{
		reader: reader, reachable: []string{realPath(root), realPath(".")},
		byFolder: map[string]*kustomization{}, files: map[string]*usedFile{},
	}
}

func (ks *kustomizations) loadAll(listed *listing) error {
	for _, file := range listed.files {
		if file.isKustomization() {
			if _, err := ks.load(filepath.Dir(file.path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// load reads the kustomization of a folder that has one, and all that it refers to.
func (ks *kustomizations) load(folder string) (*kustomization, error) {
	if k := ks.byFolder[realPath(folder)]; k != nil {
		if k.loading {
			return nil, fmt.Errorf("%s: is a base of itself", k.path)
		}
		return k, nil
	}
	k, err := ks.parseKustomization(folder)
	if err != nil {
		return nil, err
	}
	ks.byFolder[k.realFolder], k.loading = k, true
	err = ks.followReferences(k)
	k.loading = false
	return k, err
}

func (ks *kustomizations) parseKustomization(folder string) (*kustomization, error) {
	paths := kustomizationsIn(folder)
	ks.mentioned = append(ks.mentioned, paths...)
	if len(paths) > 1 {
		return nil, fmt.Errorf("%s and %s: a folder can have only one kustomization", paths[0], paths[1])
	}
	file, err := ks.readYAML(paths[0])
	if err != nil {
		return nil, err
	}
	k := &kustomization{path: paths[0], realFolder: realPath(folder)}
	if len(file.documents) != 1 {
		return nil, fmt.Errorf("%s: has %d documents, and a kustomization has one", k.path, len(file.documents))
	}
	document := file.documents[0]
	k.text = append(bytes.Repeat(newline, document.line-1), document.text...)
	if k.Unmarshal(document.text) != nil {
		fault := decodeStrictly(document.value, nil, func() any { return new(types.Kustomization) })
		if fault == nil || len(fault.path) == 0 {
			return nil, fmt.Errorf("%s: is not a kustomization", document.source)
		}
		return nil, fmt.Errorf("%s:%d: %s: %s", k.path, document.lines()(fault.path), fault.path, fault.cause)
	}
	k.FixKustomization()
	return k, nil
}

func (ks *kustomizations) followReferences(k *kustomization) error {
	if len(k.HelmCharts) > 0 {
		return k.errorAt("helmChart", "kustomize would run helm for this; %s", pipeItIn)
	}
	for _, reference := range slices.Concat(k.Resources, k.Components) {
		if err := ks.followResource(k, reference); err != nil {
			return err
		}
	}
	for _, reference := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		if err := ks.followPlugins(k, k, reference); err != nil {
			return err
		}
	}
	return ks.followFiles(k, k.fileReferences())
}

// fileReferences name files that are not resources. An empty one is a field that was not set.
type fileReferences struct {
	// patches are YAML. Each is a path, or the text itself.
	patches []string
	others  []string
}

//nolint:staticcheck // kustomize still applies the deprecated kinds of patch.
func (k *kustomization) fileReferences() fileReferences {
	files := fileReferences{others: slices.Concat(k.Crds, k.Configurations, []string{k.OpenAPI["path"]})}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		files.patches = append(files.patches, patch.Path)
		if isInline(patch.Patch) {
			files.patches = append(files.patches, patch.Patch)
		}
	}
	for _, patch := range k.PatchesStrategicMerge {
		files.patches = append(files.patches, string(patch))
	}
	for _, replacement := range k.Replacements {
		files.patches = append(files.patches, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		files.addSources(generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		files.addSources(generator.KvPairSources)
	}
	return files
}

func (f *fileReferences) addSources(sources types.KvPairSources) {
	f.others = append(append(f.others, sources.EnvSource), sources.EnvSources...)
	for _, source := range sources.FileSources {
		if _, path, hasKey := strings.Cut(source, "="); hasKey {
			source = path
		}
		f.others = append(f.others, source)
	}
}

func isInline(reference string) bool {
	return strings.Contains(reference, "\n") || strings.HasPrefix(reference, "{")
}

func (ks *kustomizations) followFiles(k *kustomization, files fileReferences) error {
	for _, reference := range files.patches {
		if err := ks.followPatch(k, reference); err != nil {
			return err
		}
	}
	for _, reference := range files.others {
		if reference == "" {
			continue
		}
		path, err := ks.resolveFile(k, reference)
		if err != nil {
			return err
		}
		if err := ks.readRaw(path); err != nil {
			return err
		}
	}
	return nil
}

func (ks *kustomizations) followPatch(k *kustomization, reference string) error {
	if reference == "" {
		return nil
	}
	if isInline(reference) {
		_, err := ks.reader.parse("a patch in "+k.path, []byte(reference))
		return err
	}
	path, err := ks.resolveFile(k, reference)
	if err != nil {
		return err
	}
	_, err = ks.readYAML(path)
	return err
}

func (ks *kustomizations) followResource(k *kustomization, reference string) error {
	path, isFolder, err := ks.resolve(k, reference)
	if err != nil {
		return err
	}
	if isFolder {
		base, err := ks.load(path)
		if err != nil {
			return err
		}
		base.isBase = true
		return nil
	}
	file, err := ks.readYAML(path)
	if err != nil {
		return err
	}
	for _, document := range file.documents {
		if err := checkResource(document); err != nil {
			return err
		}
	}
	return nil
}

// checkResource leaves an object's fields until after the build, since a patch may change them.
func checkResource(document parsed) error {
	object := Object{Unstructured: &unstructured.Unstructured{Object: document.fields()}, Source: document.source}
	switch {
	case object.GetKind() == "":
		return fmt.Errorf("%s: %w", object.Source, errNoKind)
	case object.isList():
		_, err := object.items()
		return err
	case object.GetName() == "":
		return fmt.Errorf("%s: the %.60s has no metadata.name", object.Source, object.GetKind())
	}
	return nil
}

// remote matches, in lower case, all that kustomize takes for a URL or a git repository.
var remote = regexp.MustCompile(`(?s)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@.*[/:]|github\.com[/:])`)

const pipeItIn = "pipe in the output of `kustomize build`"

func (k *kustomization) refuseRemote(reference string) error {
	if remote.MatchString(strings.ToLower(reference)) { // it is not quoted: a URL may hold a token
		return k.errorAt(reference, "this is remote, and Haruspex uses no network; copy it here, or %s", pipeItIn)
	}
	return nil
}

// resolve returns the path of a regular file, or of a folder with a kustomization.
func (ks *kustomizations) resolve(k *kustomization, reference string) (path string, isFolder bool, err error) {
	if err := k.refuseRemote(reference); err != nil {
		return "", false, err
	}
	target := reference
	if !filepath.IsAbs(target) {
		target = filepath.Join(k.realFolder, reference)
	}
	path = filepath.Join(filepath.Dir(k.path), reference)
	if target = realPath(target); realPath(path) != target {
		path = target // a link is in the way
	}
	ks.mentioned = append(ks.mentioned, path)
	holdsTarget := func(folder string) bool {
		below, err := filepath.Rel(folder, target)
		return err == nil && filepath.IsLocal(below)
	}
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return "", false, k.errorAt(reference, "there is no file or folder %.200s", path)
	case info.IsDir() && len(kustomizationsIn(target)) == 0:
		return "", false, k.errorAt(reference, "the folder %s has no kustomization", path)
	case info.IsDir():
		return path, true, nil
	case !info.Mode().IsRegular():
		return "", false, k.errorAt(reference, "%s is not a regular file", path)
	case !holdsTarget(k.realFolder) && !slices.ContainsFunc(ks.reachable, holdsTarget):
		return "", false, k.errorAt(reference, "%s is outside both the folder that you named and the current one", path)
	}
	return path, false, nil
}

func (ks *kustomizations) resolveFile(k *kustomization, reference string) (string, error) {
	path, isFolder, err := ks.resolve(k, reference)
	if isFolder {
		return "", k.errorAt(reference, "%s is a folder, and must be a file", path)
	}
	return path, err
}

// errorAt names the first line of the kustomization that has the text.
func (k *kustomization) errorAt(text, format string, args ...any) error {
	line := 1 + bytes.Count(k.text[:max(0, bytes.Index(k.text, []byte(text)))], newline)
	return fmt.Errorf("%s:%d: %w", k.path, line, fmt.Errorf(format, args...))
}

// readYAML holds a file to the same rules of syntax as a plain manifest.
func (ks *kustomizations) readYAML(path string) (*usedFile, error) {
	if file := ks.files[realPath(path)]; file != nil && file.documents != nil {
		return file, nil
	}
	_, text, err := ks.reader.readText(path)
	if err != nil {
		return nil, err
	}
	documents, err := ks.reader.parse(path, text)
	if err != nil {
		return nil, err
	}
	ks.reader.markReached(path)
	var content []byte
	for i, document := range documents {
		if i > 0 {
			content = append(endLine(content), "---\n"...)
		}
		content = append(content, document.text...)
	}
	file := &usedFile{path: path, content: content, documents: documents}
	ks.files[realPath(path)] = file
	return file, ks.count(path, len(text))
}

func (ks *kustomizations) readRaw(path string) error {
	if ks.files[realPath(path)] != nil {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := ks.count(path, int(info.Size())); err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	ks.files[realPath(path)] = &usedFile{path: path, content: content}
	return err
}

func (ks *kustomizations) count(path string, size int) error {
	if ks.bytes += size; ks.bytes > ks.reader.scaled(MaxBytes) {
		return ks.reader.tooLarge(path)
	}
	return nil
}
