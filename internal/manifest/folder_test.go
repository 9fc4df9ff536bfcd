package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// tree is files by their paths. A content of "-> TARGET" makes a link.
type tree map[string]string

// enter writes the files into a new folder, and makes that the current one.
func (files tree) enter(t *testing.T) {
	t.Helper()
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	for name, content := range files {
		g.Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			g.Expect(os.Symlink(target, name)).To(Succeed())
		} else {
			g.Expect(os.WriteFile(name, []byte(content), 0o644)).To(Succeed())
		}
	}
}

// places reads the paths, and returns such as "Pod web at a.yaml:1" for each object.
func places(r *Reader, paths ...string) ([]string, error) {
	objects, err := r.Read(paths)
	var found []string
	for _, object := range objects {
		found = append(found, fmt.Sprintf("%s at %s:%d", object.Title(), object.File, object.Line))
	}
	return found, err
}

func TestAFolderMayHoldOtherYAML(t *testing.T) {
	g := NewWithT(t)
	tree{
		"app.yaml":                 "kind: List\nitems:\n- " + podJSON + "\n- " + podJSON + "\n",
		"values.yaml":              "kind: DaemonSet\nreplicas: 1\nreplicas: 2\n# - apiVersion: v1\n",
		"extra.yaml":               "extraObjects: [" + podJSON + "]",
		"patch.json":               `[{"op": "remove", "path": "/spec"}]`,
		"tsconfig.json":            "// a comment\n{\"a\": [1,]}",
		"package-lock.json":        `{"a": "` + strings.Repeat("x", MaxBytes) + `"}`,
		"kind.yaml":                "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n",
		"skaffold.yaml":            objectOf("skaffold/v4beta1", "Config"),
		"secret.yaml":              objectOf("v1", "Secret") + "sops: {}\n",
		"web.yaml.j2":              podYAML,
		"README.md":                podYAML,
		"backup.tgz":               "not an archive",
		".github/workflows/ci.yml": "on: push\n",
	}.enter(t)
	r := &Reader{}
	g.Expect(places(r, ".")).To(HaveExactElements("Pod web at app.yaml:3", "Pod web at app.yaml:4"))
	g.Expect(r.Sources).To(HaveExactElements(Source{Path: "app.yaml", Form: Plain, Objects: 2}))
	harmless := map[string]bool{}
	for _, one := range r.PassedOver {
		harmless[one.Path] = one.Harmless
	}
	g.Expect(harmless).To(Equal(map[string]bool{
		"values.yaml": true, "patch.json": true, "tsconfig.json": true,
		"kind.yaml:1 (document 1)": true, "skaffold.yaml:1 (document 1)": true,
		"extra.yaml": false, "package-lock.json": false, "secret.yaml:1 (document 1)": false, "web.yaml.j2": false,
		"backup.tgz": false, ".github": false,
	}))
	g.Expect(r.Read([]string{"values.yaml"})).Error().To(HaveOccurred(), "a file that is named must be a manifest")
}

func TestABrokenManifestIsNotTakenForOtherYAML(t *testing.T) {
	for _, broken := range []string{
		strings.Replace(podYAML, "kind", "knid", 1),
		strings.Replace(podYAML, "apiVersion", "apiversion", 1),
		strings.Replace(podYAML, "apiVersion: v1\nkind: Pod\n", "", 1),
		strings.Replace(podYAML, "spec:", "---\nspec:", 1),
		podYAML + "\tbad: tab\n",
		strings.Replace(podYAML, "kind", "knid", 1) + "\tbad: tab\n",
		podYAML + podYAML,
		"[" + podJSON + "]",
		"-> nowhere.yaml",
	} {
		tree{"a.yaml": podYAML, "b.yaml": broken}.enter(t)
		NewWithT(t).Expect(places(&Reader{}, ".")).Error().To(MatchError(ContainSubstring("b.yaml")), broken)
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	g := NewWithT(t)
	tree{
		"shared/a.yaml": podYAML,
		"shared/loop":   "-> ../deploy",
		"deploy/again":  "-> ../shared",
		"deploy/b.yaml": "-> ../shared/a.yaml",
		"deploy/gone":   "-> ../absent",
		"deploy/here":   "-> .",
		"deploy/twice":  "-> ../shared",
		"link":          "-> deploy",
	}.enter(t)
	r := &Reader{}
	g.Expect(places(r, "link")).To(HaveExactElements("Pod web at link/again/a.yaml:1"))
	g.Expect(r.PassedOver).To(HaveExactElements(PassedOver{Path: "link/gone", Reason: "a link that leads nowhere"}))
}

func TestALinkFromAKustomizationDoesNotHideAFolder(t *testing.T) {
	tree{
		"app/kustomization.yaml": "resources: [a.yaml]",
		"app/a.yaml":             objectOf("v1", "Service"),
		"app/link":               "-> ../plain",
		"app/up":                 "-> ..",
		"plain/pod.yaml":         podYAML,
	}.enter(t)
	NewWithT(t).Expect(places(&Reader{}, ".")).
		To(HaveExactElements("Service a at app/a.yaml:1", "Pod web at plain/pod.yaml:1"))
}

func TestWhatIsExcludedIsNamed(t *testing.T) {
	g := NewWithT(t)
	tree{
		"app/kustomization.yaml":        "resources: [pod.yaml]",
		"app/pod.yaml":                  podYAML,
		"app/broken/kustomization.yaml": "resources: [absent.yaml]",
		"product.yaml":                  "metadata: {}\nspec: {}\n",
	}.enter(t)
	g.Expect(places(&Reader{Excluded: []string{"app/broken"}}, ".")).Error().To(MatchError(HaveSuffix(excludeIt)))

	r := &Reader{Excluded: []string{"./app/broken/", "product.yaml", "app/pod.yaml"}}
	g.Expect(places(r, ".")).To(HaveExactElements("Pod web at app/pod.yaml:1"))
	g.Expect(r.PassedOver).To(HaveExactElements(
		PassedOver{Path: "app/broken", Reason: excluded}, PassedOver{Path: "product.yaml", Reason: excluded}))
	g.Expect(r.UnusedExclusion()).To(Equal("app/pod.yaml"))
}
