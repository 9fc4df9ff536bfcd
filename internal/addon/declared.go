package addon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/cache"
	"github.com/haruspex/haruspex/internal/host/engine"
	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// FetchDeclared is Fetch for an add-on that someone's own module has declared.
func (i Installer) FetchDeclared(ctx context.Context, declared *ownaddons.AddOn) (install func() error, err error) {
	a, err := fromDeclaration(declared, i.Cluster.Engine)
	if err != nil {
		return nil, err
	}
	for _, installed := range i.Cluster.InstalledAddOns() {
		if installed.Name != a.Name {
			continue
		}
		if err := i.checkUnchanged(ctx, a, installed); err != nil {
			return nil, err
		}
	}
	i.AddOns = List{a}
	return i.Fetch(ctx, a.Name)
}

// checkUnchanged keeps a kept cluster from testing an earlier state of an add-on that someone is working on.
func (i Installer) checkUnchanged(ctx context.Context, a AddOn, installed cluster.AddOn) error {
	if installed.Version != a.Version || installed.Note != a.Note {
		return errors.New("the cluster has it from another version or other manifests; use a new cluster")
	}
	for _, source := range a.Images {
		image, err := i.Store.Get(ctx, source)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(installed.Images, func(had reports.Image) bool { return had.Digest == image.Digest }) {
			return fmt.Errorf("the cluster has it with an earlier %s; use a new cluster", image.Name)
		}
	}
	return nil
}

func fromDeclaration(declared *ownaddons.AddOn, from *engine.Engine) (AddOn, error) {
	a := AddOn{Name: declared.Name, Version: declared.Version, DryRun: declared.DryRun, Images: map[string]images.Source{}}
	objects, err := readDeclared(declared)
	if err != nil {
		return AddOn{}, err
	}
	placeholders := map[string]string{}
	var documents [][]byte
	for _, object := range objects {
		document, err := object.MarshalJSON()
		if err != nil {
			return AddOn{}, err
		}
		for _, reference := range imagesIn(object.GetKind(), document) {
			// kustomize would take "nginx" to mean every tag of that image.
			if placeholders[reference] == "" {
				placeholders[reference] = fmt.Sprintf("haruspex.invalid/image-%d", len(placeholders))
				a.Images[placeholders[reference]] = sourceOf(reference, from)
			}
			document = replaceImage(document, reference, placeholders[reference])
		}
		documents = append(documents, document)
	}
	all := bytes.Join(documents, []byte("\n---\n"))
	a.Files = fstest.MapFS{kustomizationFile: {Data: []byte("resources: [objects.yaml]")}, "objects.yaml": {Data: all}}
	inputs, err := cache.Inputs(declared.Manifests)
	a.Note = "declared by the claims' own module; its manifests have the digest " + cache.NewKey(a.Name, inputs...).Digest
	return a, err
}

// readDeclared returns the objects in the order in which to apply them.
func readDeclared(declared *ownaddons.AddOn) ([]manifest.Object, error) {
	dir, err := os.MkdirTemp("", "haruspex-add-on-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, declared.Manifests); err != nil {
		return nil, err
	}
	var reader manifest.Reader
	objects, err := reader.Read([]string{dir})
	for _, passed := range reader.PassedOver {
		if !passed.Harmless || passed.IsNoObject() {
			err = errors.Join(err, fmt.Errorf("%s would be left out: %s", passed.Path, passed.Reason))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("its manifests: %s", strings.ReplaceAll(err.Error(), dir+"/", ""))
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int { return installRank(a) - installRank(b) })
	return objects, nil
}

func sourceOf(reference string, from *engine.Engine) images.Source {
	if reference == ownaddons.ProbeImage {
		return images.ProbeImage
	}
	return images.Users{Reference: reference, Engine: from}
}
