package addon

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/releaseutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/e2e-framework/klient/decoder"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/manifest"
)

const (
	kustomizationFile = "kustomization.yaml"
	upstreamFile      = "upstream.yaml"
)

// Render runs the add-on's kustomization, if it has one, and returns its objects in the order in which to apply them.
// upstream are the folders with the project's manifests. loaded are the images, by the names that the manifests use.
func (a AddOn) Render(upstream []string, loaded map[string]images.Image) ([]manifest.Object, error) {
	return a.render(upstream, loaded, manifest.ChartOptions{})
}

func (a AddOn) render(
	upstream []string, loaded map[string]images.Image, charts manifest.ChartOptions,
) ([]manifest.Object, error) {
	folder, err := inMemory(a.Files)
	if err != nil {
		return nil, err
	}
	if len(upstream) == 0 && !folder.Exists(kustomizationFile) {
		return nil, nil
	}
	if err := a.complete(folder, loaded); err != nil {
		return nil, err
	}
	if err := writeUpstream(folder, upstream, charts); err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(folder, filesys.Separator)
	if err != nil {
		return nil, err
	}
	var objects []manifest.Object
	for _, each := range built.Resources() {
		object, err := neverPulling(each, loaded)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", each.GetKind(), each.GetName(), err)
		}
		objects = append(objects, manifest.Object{Unstructured: object, Source: a.Name})
	}
	return objects, nil
}

func inMemory(files fs.FS) (filesys.FileSystem, error) {
	folder := filesys.MakeFsInMemory()
	if files == nil {
		return folder, nil
	}
	return folder, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return folder.WriteFile(name, content)
	})
}

// complete gives the kustomization the label, and the images, whose tags are known only once they are built or pulled.
func (a AddOn) complete(folder filesys.FileSystem, loaded map[string]images.Image) error {
	text, err := folder.ReadFile(kustomizationFile)
	if err != nil {
		return err
	}
	var kustomization types.Kustomization
	if err := kustomization.Unmarshal(text); err != nil {
		return err
	}
	for name, image := range loaded {
		repository, tag, _ := strings.Cut(image.Tag, ":")
		kustomization.Images = append(kustomization.Images, types.Image{Name: name, NewName: repository, NewTag: tag})
	}
	if a.Values == nil { // two add-ons may apply one chart, and a new label would restart its pods
		label := types.Label{Pairs: map[string]string{Label: a.Name}, IncludeTemplates: true}
		kustomization.Labels = append(kustomization.Labels, label)
	}
	text, err = yaml.Marshal(kustomization)
	if err != nil {
		return err
	}
	return folder.WriteFile(kustomizationFile, text)
}

// writeUpstream drops an object that a later manifest replaces, since kustomize refuses duplicates.
func writeUpstream(folder filesys.FileSystem, upstream []string, charts manifest.ChartOptions) error {
	objects, err := (&manifest.Reader{Charts: charts}).Read(upstream)
	if err != nil {
		return err
	}
	if charts.Values != nil { // a chart's objects come in the order of its file names
		slices.SortStableFunc(objects, func(a, b manifest.Object) int { return installRank(a) - installRank(b) })
	}
	var documents [][]byte
	for at, object := range objects {
		if slices.ContainsFunc(objects[at+1:], func(later manifest.Object) bool { return later.Title() == object.Title() }) {
			continue
		}
		document, err := object.MarshalJSON()
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	return folder.WriteFile(upstreamFile, bytes.Join(documents, []byte("\n---\n")))
}

// installRank is the order of `helm install`.
func installRank(object manifest.Object) int {
	if rank := slices.Index(releaseutil.InstallOrder, object.GetKind()); rank >= 0 {
		return rank
	}
	return len(releaseutil.InstallOrder)
}

// imageField finds a container's image, and a key such as sidecar-image in a ConfigMap.
var imageField = regexp.MustCompile(`"(?:[\w-]+-)?image":"([^"]*)"`)

// imagesIn reads an object in JSON. A schema only describes images.
func imagesIn(kind string, encoded []byte) (references []string) {
	if kind == "CustomResourceDefinition" {
		return nil
	}
	for _, field := range imageField.FindAllSubmatch(encoded, -1) {
		references = append(references, string(field[1]))
	}
	return references
}

func replaceImage(encoded []byte, from, to string) []byte {
	return bytes.ReplaceAll(encoded, []byte(`image":"`+from+`"`), []byte(`image":"`+to+`"`))
}

// neverPulling decodes an object, and refuses one whose image was not side-loaded: the nodes cannot reach a registry.
func neverPulling(built *resource.Resource, loaded map[string]images.Image) (*unstructured.Unstructured, error) {
	encoded, err := built.MarshalJSON()
	if err != nil {
		return nil, err
	}
	references := imagesIn(built.GetKind(), encoded)
	for _, image := range references {
		if known, found := loaded[image]; found { // kustomize has not looked in this field
			encoded = replaceImage(encoded, image, known.Tag)
		} else if !strings.HasPrefix(image, "localhost/") {
			return nil, fmt.Errorf("the add-on has no image for %s", image)
		}
	}
	if len(references) > 0 {
		encoded = bytes.ReplaceAll(encoded, []byte(`"imagePullPolicy":"Always"`), []byte(`"imagePullPolicy":"Never"`))
	}
	object := &unstructured.Unstructured{}
	return object, decoder.Decode(bytes.NewReader(encoded), object)
}
