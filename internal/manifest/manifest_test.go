package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/gomega"
)

const (
	podYAML = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: web\n    image: web\n"
	podJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, ` +
		`"spec": {"containers": [{"name": "web", "image": "web"}]}}`
)

func read(text string) ([]Object, error) {
	return (&Reader{Stdin: strings.NewReader(text)}).Read([]string{Stdin})
}

func TestTwoPodsInEveryForm(t *testing.T) {
	g := NewWithT(t)
	one, err := read(podYAML)
	g.Expect(err).To(Succeed())
	pod := HaveField("Unstructured.Object", Equal(one[0].Object))
	bare := strings.Replace(podJSON, `"apiVersion": "v1", "kind": "Pod", `, "", 1)
	for name, text := range map[string]string{
		"documents": podYAML + "---\n" + podYAML,
		"Helm": "---\n# Source: a.yaml\n---\n\n---\n# Source: b.yaml\n" + podYAML + "--- # next\n" +
			podYAML + "---\n# nothing",
		"no space":          podYAML + "---# next\n" + podYAML,
		"items of any kind": `{"apiVersion": "cilium.io/v2", "kind": "Bundle", "items": [` + podJSON + "," + podJSON + "]}",
		"end markers":       "%YAML 1.1\n---\n" + podYAML + "...\n" + podYAML + "...\n",
		"Windows":           "\ufeff" + strings.ReplaceAll(podYAML+"---\n"+podYAML, "\n", "\r\n"),
		"joined with cat":   "\ufeff" + podYAML + "\ufeff---\n" + podYAML,
		"jq":                podJSON + "\n" + strings.ReplaceAll(podJSON, " ", "\t") + "\n",
		"mixed":             podJSON + "\n--- " + strings.ReplaceAll(podJSON, `"`, ""),
		"List": `{"apiVersion": "v1", "kind": "List", "items": [` + podJSON +
			`, {"kind": "List", "items": [` + podJSON + `]}]}`,
		"PodList": `{"apiVersion": "v1", "kind": "PodList", "items": [` + bare + "," + bare + "]}",
		"anchors": "kind: List\nitems:\n- &pod " + podJSON + "\n- *pod\n---\nkind: List\nitems: []\n",
	} {
		g.Expect(read(text)).To(HaveExactElements(pod, pod), name)
	}
}

func TestScalarsMeanWhatTheyDoToKubectl(t *testing.T) {
	g := NewWithT(t)
	objects, err := read("apiVersion: x/v1\nkind: AllowList\nmetadata: {name: a}\nspec:\n  open: yes\n  mode: 0644\n" +
		"  big: 9007199254740993\n  text: |\n    a\n    ---\n    b\n")
	g.Expect(err).To(Succeed())
	g.Expect(objects[0].Object["spec"]).To(Equal(map[string]any{
		"open": true,
		"mode": int64(420),
		"big":  int64(9007199254740993),
		"text": "a\n---\nb\n",
	}))
}

func TestAFaultGetsItsFileDocumentAndPath(t *testing.T) {
	const first = "# one\n" + podYAML + "---\n---\n"
	const at = "standard input:12 (document 2)"
	for _, test := range []struct{ second, want string }{
		{podYAML + "    imagee: x\n", at + ": Pod web: spec.containers[0].imagee: is not a field (line 20)"},
		{
			podYAML + "  - ports: [{}, {containerPort: http}]\n",
			at + ": Pod web: spec.containers[1].ports[1].containerPort: is a string, and must be of type int32",
		},
		{
			podYAML + "    resources: {limits: {memory: 1 GB}}\n",
			at + ": Pod web: spec.containers[0].resources.limits.memory: quantities must match",
		},
		{podYAML + "Spec: {}\n", at + ": Pod web: Spec: is not a field"},
		{podYAML + "\tbad: tab\n", at + ": yaml: line 20:"},
		{"kind: List\nitems: [" + podJSON + ", 7]", at + ", item 2: is not a Kubernetes object"},
		{"```yaml\n" + podYAML, "a Markdown fence"},
		{strings.Replace(podYAML, ": ", ":\u00a0", 1), "a non-breaking space"},
		{"replicas: 3\n", at + ": is not a Kubernetes object: it needs an apiVersion and a kind"},
		{"[" + podJSON + "]", at + ": is not a Kubernetes object but an array"},
		{"just words", at + ": is not a Kubernetes object but a single value"},
		{"// a note\n" + podJSON, "a comment that starts with //"},
		{podYAML + podYAML, at + ": it has the key kind twice"},
		{strings.Replace(podYAML, "Pod", "POD", 1), at + `: v1 has no kind "POD"; it is written Pod`},
		{strings.Replace(podYAML, "Pod", "Ｐod.", 1), "it is written Pod"},
		{"apiVersion: v1\nkind: Pod\n", at + ": the Pod has no metadata.name"},
		{podJSON[:40], at + ": yaml:"},
		{"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "kustomize build"},
	} {
		NewWithT(t).Expect(read(first + test.second)).Error().To(MatchError(ContainSubstring(test.want)))
	}
	NewWithT(t).Expect(read("# nothing\n---\n")).Error().To(MatchError("there is no object in -"))
}

func TestLimitsAreRefusedQuickly(t *testing.T) {
	g := NewWithT(t)
	const custom = "apiVersion: x/v1\nkind: X\nmetadata: {name: a}\n"
	for text, want := range map[string]string{
		strings.Repeat(custom+"---\n", MaxObjects+1):                                                 "limit of 2000 objects",
		custom + "spec: " + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth):            "limit of 100 levels",
		custom + "spec: " + strings.Repeat("[", 1<<20):                                               "max depth",
		custom + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 1e4) + "]": "aliases expand",
		custom + "a: &a [*a]": "aliases expand",
	} {
		g.Expect(read(text)).Error().To(MatchError(ContainSubstring(want)))
	}
	endless := io.MultiReader(strings.NewReader(strings.Repeat("#", MaxBytes+1)),
		iotest.ErrReader(errors.New("read too far")))
	g.Expect((&Reader{Stdin: endless}).Read([]string{Stdin})).Error().
		To(MatchError(ContainSubstring("larger than the limit")))
}

func TestTheAliasLimitIsForAllDocumentsTogether(t *testing.T) {
	// Merged keys leave no trace in the size of the result.
	one := "apiVersion: x/v1\nkind: X\nmetadata: {name: a}\na: &a {k: " + strings.Repeat("x", 1<<16) + "}\n" +
		"b: {<<: [" + strings.Repeat("*a,", 50) + "]}\n---\n"
	NewWithT(t).Expect(read(one)).To(HaveLen(1))
	NewWithT(t).Expect(read(strings.Repeat(one, 3))).Error().To(MatchError(ContainSubstring("aliases expand")))
}

// The quadratic reader took minutes over these.
func TestAStreamOfJSONObjectsIsSplitInLinearTime(t *testing.T) {
	const count = 700_000
	for _, between := range []string{"\n", ""} {
		text, found, last := []byte(strings.Repeat(`{"a": "\/"}`+between, count)), 0, 0
		deadline := time.Now().Add(30 * time.Second)
		for document := range split(text) {
			if found, last = found+1, document.line; time.Now().After(deadline) {
				break
			}
		}
		NewWithT(t).Expect(found).To(Equal(count))
		NewWithT(t).Expect(last).To(Equal(1 + (count-1)*len(between)))
	}
}

func TestFoldersAndStandardInput(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"a.yaml":      podYAML,
		"b/c.JSON":    podJSON,
		"b/empty.yml": "",
		"README.md":   "# no",
		".git/x.yaml": "[",
		"._a.yaml":    "\x00",
	} {
		g.Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(name, []byte(content), 0o644)).To(Succeed())
	}
	reader := &Reader{Stdin: strings.NewReader(podYAML)}
	g.Expect(reader.Read([]string{".", Stdin})).To(HaveExactElements(
		HaveField("Source", "a.yaml:1 (document 1)"),
		HaveField("Source", "b/c.JSON:1 (document 1)"),
		HaveField("Source", "standard input:1 (document 1)"),
	))
	g.Expect(reader.Read([]string{Stdin})).Error().To(MatchError("standard input can be read only once"))
	g.Expect(reader.Read([]string{"absent.yaml"})).Error().To(MatchError(fs.ErrNotExist))
	g.Expect(reader.Read([]string{"https://example.com/a.yaml"})).Error().To(MatchError(ContainSubstring("is a URL")))
}

func TestTheSizeLimitIsForAllFilesTogether(t *testing.T) {
	g := NewWithT(t)
	file := filepath.Join(t.TempDir(), "large.json")
	large := `{"apiVersion": "x/v1", "kind": "X", "metadata": {"name": "a"}, "text": "` +
		strings.Repeat("x", MaxBytes/2) + `"}`
	g.Expect(os.WriteFile(file, []byte(large), 0o644)).To(Succeed())
	g.Expect(new(Reader).Read([]string{file})).To(HaveLen(1))
	g.Expect(new(Reader).Read([]string{file, file})).Error().To(MatchError(ContainSubstring("together are larger")))
}
