package addon

import (
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/catalog/ownaddons"
	"github.com/haruspex/haruspex/internal/images"
)

const twoTags = `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: own},
  spec: {containers: [{name: a, image: server}, {name: b, image: "server:2"}]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: own}}
`

func TestADeclaredAddOnGetsEachOfItsImagesAndTheLabel(t *testing.T) {
	g := NewWithT(t)
	files := fstest.MapFS{"m/a.yaml": {Data: []byte(twoTags)}}
	a, err := fromDeclaration(&ownaddons.AddOn{Name: "own", Manifests: files}, nil)
	g.Expect(err).To(Succeed())
	loaded := map[string]images.Image{}
	for placeholder, source := range a.Images {
		tag := map[string]string{"server": "first", "server:2": "second"}[source.(images.Users).Reference]
		loaded[placeholder] = images.Image{Tag: "localhost/loaded:" + tag}
	}
	objects, err := a.Render(nil, loaded)
	g.Expect(err).To(Succeed())
	g.Expect(objects[0].GetKind()).To(Equal("Namespace"))
	g.Expect(objects[1].GetLabels()).To(HaveKeyWithValue(Label, "own"))
	g.Expect(objects[1].MarshalJSON()).To(ContainSubstring(
		`[{"image":"localhost/loaded:first","name":"a"},{"image":"localhost/loaded:second","name":"b"}]`))
}

func TestNoPartOfADeclaredAddOnIsLeftOut(t *testing.T) {
	files := fstest.MapFS{"a.yaml": {Data: []byte(twoTags)}, "b.yaml": {Data: []byte("metadata: {name: no-kind}")}}
	_, err := fromDeclaration(&ownaddons.AddOn{Name: "own", Manifests: files}, nil)
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("b.yaml")))
}
