package manifest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// buildUnlessBase builds a kustomization that has been loaded. A base is read as part of those that use it.
func (ks *kustomizations) buildUnlessBase(path string) ([]Object, error) {
	k := ks.byFolder[realPath(filepath.Dir(path))]
	if k.isBase {
		ks.reader.passOverHarmless(path, onlyAsPart)
		return nil, nil
	}
	if k.Kind == types.ComponentKind {
		ks.reader.passOver(path, "a component that no kustomization here uses")
		return nil, nil
	}
	built, err := ks.build(k)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, each := range built.Resources() {
		found, err := ks.decode(k, each)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	ks.reader.Sources = append(ks.reader.Sources, Source{Path: path, Form: Kustomization, Objects: len(objects)})
	return objects, nil
}

func (ks *kustomizations) build(k *kustomization) (resmap.ResMap, error) {
	withOrigins := k.Kustomization
	withOrigins.BuildMetadata = append(slices.Clip(k.BuildMetadata), types.OriginAnnotations)
	text, err := json.Marshal(withOrigins)
	if err != nil {
		return nil, err
	}
	files := &loadedFiles{FileSystem: filesys.MakeFsOnDisk(), loaded: ks, root: k, rootText: text}
	options := krusty.MakeDefaultOptions()                // which has plugins off
	options.LoadRestrictions = types.LoadRestrictionsNone // resolve has a rule of its own
	built, err := callLibrary(func() (resmap.ResMap, error) {
		return krusty.MakeKustomizer(options).Run(files, k.realFolder)
	})
	if err != nil && files.overLimit != nil {
		return nil, files.overLimit
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s", k.path, kustomizeCause(err))
	}
	return built, nil
}

// loadedFiles is the disk as kustomize sees it.
type loadedFiles struct {
	filesys.FileSystem
	loaded   *kustomizations
	root     *kustomization
	rootText []byte

	// A base counts each time that it is used. kustomize rewords the error, so it is kept here.
	bytes, documents int
	overLimit        error
}

func (l *loadedFiles) ReadFile(path string) ([]byte, error) {
	if path == filepath.Join(l.root.realFolder, filepath.Base(l.root.path)) {
		return l.rootText, nil
	}
	file := l.loaded.files[realPath(path)]
	if file == nil {
		return nil, fs.ErrNotExist
	}
	reader := l.loaded.reader
	if l.bytes += len(file.content); l.bytes > reader.scaled(MaxBytes) {
		l.overLimit = reader.tooLarge(l.root.path)
	}
	if l.documents += len(file.documents); l.documents > MaxKustomized {
		l.overLimit = fmt.Errorf("%s: it uses more than the limit of %d documents; %s", l.root.path, MaxKustomized, pipeItIn)
	}
	return file.content, l.overLimit
}

// knownCauses match the parts of kustomize's errors that hold only names. The rest may quote a Secret or a patch.
var knownCauses = regexp.MustCompile(strings.Join([]string{
	`no resource matches strategic merge patch "[^"\s]*"`,
	`no matches for Id [^;\s]*`,
	`resource with name \S+ does not match a config`,
	`may not add resource with an already registered id: [^'\s]*`,
	`(add|remove|replace|move|copy) operation does not apply: doc is missing \w+: "?/[\w/~.-]*"?`,
	`testing value /[\w/~.-]* failed`,
	`(nothing selected by|multiple matches for selector) [^:\s]*`,
	`unable to find (or create )?field "[^"\s]*" in replacement target`,
	`is missing for replacement source [^:\s]*`,
	`behavior must be merge or replace|cannot merge or replace|namespace transformation produces ID conflict`,
	`missing metadata\.name|invalid literal source|illegally repeats the key|is not a valid key name`,
	`unable to parse SM or JSON patch|must specify a target for JSON patch|must specify one of patch and path`,
	`expected kind (!= )?'Component'|kind should be \w+ or \w+|apiVersion for \w+ should be \S+`,
	`cycle detected|cannot be absolute|trouble configuring builtin \w+`,
}, "|"))

var emptyParts = strings.NewReplacer(".[noGrp]", "", ".[noVer]", "", ".[noNs]", "")

func kustomizeCause(err error) string {
	causes := knownCauses.FindAllString(err.Error(), -1)
	if len(causes) == 0 {
		return "kustomize cannot build it; run `kustomize build` for its message, which may quote values"
	}
	return "kustomize: " + emptyParts.Replace(strings.Join(slices.Compact(causes), ": "))
}

func (ks *kustomizations) decode(k *kustomization, built *resource.Resource) ([]Object, error) {
	place := ks.placeOf(k, built)
	if !slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		if err := built.SetOrigin(nil); err != nil {
			return nil, fmt.Errorf("%s: %s", place.Source, kustomizeCause(err))
		}
	}
	encoded, err := built.MarshalJSON()
	if err != nil {
		return nil, fmt.Errorf("%s: %s", place.Source, kustomizeCause(err))
	}
	one, err := ks.reader.parseDocument(document{text: encoded, line: 1}, place.Source)
	if err != nil {
		return nil, err
	}
	return ks.reader.decode(one, place, nil)
}

// placeOf returns the document that an object started as, or else the kustomization that generated it.
func (ks *kustomizations) placeOf(k *kustomization, built *resource.Resource) Object {
	file := ks.files[realPath(k.path)]
	if origin, err := built.GetOrigin(); err == nil && origin != nil {
		if own := ks.files[realPath(filepath.Join(k.realFolder, origin.Path+origin.ConfiguredIn))]; own != nil {
			file = own // only one of the two is set
		}
	}
	line, longest := 1, -1
	for _, document := range file.documents {
		// The name may have gained a prefix and a suffix.
		original := unstructured.Unstructured{Object: document.fields()}
		name := original.GetName()
		if original.GetKind() != built.GetKind() || !strings.Contains(built.GetName(), name) {
			continue
		}
		if len(name) > longest || len(name) == longest && original.GetNamespace() == built.GetNamespace() {
			line, longest = document.line, len(name)
		}
	}
	return Object{Source: fmt.Sprintf("%s:%d (built by %s)", file.path, line, k.path), File: file.path, Line: line}
}
