package addons

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/haruspex/haruspex/fixtures"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/manifest"
)

// objectsOf returns an add-on's objects as they are to be applied.
func objectsOf(bundle images.Bundle) ([]manifest.Object, error) {
	published, err := new(manifest.Reader).Read(bundle.Manifests)
	if err != nil {
		return nil, err
	}
	objects := lastOfEach(published)
	ours, err := fs.ReadFile(fixtures.Files(), "addons/"+bundle.Name+".yaml")
	if err == nil {
		objects, err = overlay(objects, ours)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, object := range objects {
		if err := useImages(object, bundle.Images); err != nil {
			return nil, object.Errorf("%w", err)
		}
	}
	return objects, nil
}

// lastOfEach drops an object that a later manifest replaces, and keeps the later one's place.
func lastOfEach(objects []manifest.Object) []manifest.Object {
	var kept []manifest.Object
	for _, object := range objects {
		replaced := func(earlier manifest.Object) bool { return earlier.Title() == object.Title() }
		kept = append(slices.DeleteFunc(kept, replaced), object)
	}
	return kept
}

// overlay takes each of our objects as a strategic merge patch of the published one of its name, or else adds it.
func overlay(objects []manifest.Object, ours []byte) ([]manifest.Object, error) {
	patches, err := (&manifest.Reader{Stdin: bytes.NewReader(ours)}).Read([]string{manifest.Stdin})
	if err != nil {
		return nil, err
	}
	for _, patch := range patches {
		at := slices.IndexFunc(objects, func(o manifest.Object) bool { return o.Title() == patch.Title() })
		if at < 0 {
			objects = append(objects, patch)
			continue
		}
		typed, err := scheme.Scheme.New(patch.GroupVersionKind())
		if err == nil {
			objects[at].Object, err = strategicpatch.StrategicMergeMapPatch(objects[at].Object, patch.Object, typed)
		}
		if err != nil {
			return nil, patch.Errorf("%w", err)
		}
	}
	return objects, nil
}

var imageField = regexp.MustCompile(`"image":"([^"]*)"`)

// useImages puts the side-loaded images in place of their placeholders, wherever those are: Knative
// has one in a ConfigMap.
func useImages(object manifest.Object, loaded map[string]images.Image) error {
	if object.GetKind() == "CustomResourceDefinition" {
		return nil
	}
	encoded, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	for placeholder, image := range loaded {
		reference := regexp.MustCompile(`"` + regexp.QuoteMeta(placeholder) + `(:[\w.-]+)?"`)
		encoded = reference.ReplaceAllLiteral(encoded, []byte(`"`+image.Tag+`"`))
	}
	for _, field := range imageField.FindAllSubmatch(encoded, -1) {
		if !bytes.HasPrefix(field[1], []byte("localhost/")) {
			return fmt.Errorf("the add-on has no image for %s", field[1])
		}
	}
	encoded = bytes.ReplaceAll(encoded, []byte(`"imagePullPolicy":"Always"`), []byte(`"imagePullPolicy":"Never"`))
	return object.UnmarshalJSON(encoded)
}
