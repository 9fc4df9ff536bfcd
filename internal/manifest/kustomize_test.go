package manifest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

const onHostPatch = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {hostNetwork: true}\n"

var overlays = tree{
	"base/kustomization.yaml": "resources: [app.yaml]\n",
	"base/app.yaml":           objectOf("v1", "Service") + "---\n" + podYAML,
	"base/old.yaml":           podYAML,
	"dev/kustomization.yml":   "resources: [../base]\nnamespace: dev\ntransformers: [prefix.yaml]\n",
	"dev/prefix.yaml": objectOf("builtin", "PrefixSuffixTransformer") +
		"prefix: dev-\nfieldSpecs: [{path: metadata/name}]\n",
	"host/kustomization.yaml": "kind: Component\npatches: [{path: patch.yaml}]\n",
	"host/patch.yaml":         onHostPatch,
	"prod/kustomization.yaml": "resources: [../base]\ncomponents: [../host]\nnamespace: prod\n" +
		"generatorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: conf, files: [k=conf.yaml]}]\n",
	"prod/conf.yaml": "not: [yaml",
	"plain.yaml":     objectOf("v1", "Namespace"),
}

func TestBasesAndPatchesAreReadOnlyThroughTheirOverlays(t *testing.T) {
	g := NewWithT(t)
	overlays.enter(t)
	r := &Reader{}
	g.Expect(places(r, ".")).To(HaveExactElements(
		"Service dev/dev-a at base/app.yaml:1", "Pod dev/dev-web at base/app.yaml:5",
		"Namespace a at plain.yaml:1",
		"Service prod/a at base/app.yaml:1", "Pod prod/web at base/app.yaml:5",
		"ConfigMap prod/conf at prod/kustomization.yaml:1",
	))
	g.Expect(r.PassedOver).To(HaveExactElements(
		PassedOver{Path: "base/kustomization.yaml", Reason: onlyAsPart, Harmless: true},
		PassedOver{Path: "base/old.yaml", Reason: "not used by base/kustomization.yaml"},
		PassedOver{Path: "host/kustomization.yaml", Reason: onlyAsPart, Harmless: true},
	))

	for _, path := range []string{"prod", "prod/", "prod/kustomization.yaml"} {
		objects, err := new(Reader).Read([]string{path})
		g.Expect(err).To(Succeed())
		g.Expect(objects[1].Source).To(Equal("base/app.yaml:5 (built by prod/kustomization.yaml)"))
		g.Expect(objects[1].Object["spec"]).To(HaveKeyWithValue("hostNetwork", true))
		g.Expect(objects[1].Object["metadata"]).NotTo(HaveKey("annotations"))
	}
	g.Expect(FilesIn("prod")).To(ContainElements("base/app.yaml", "host/patch.yaml", "prod/kustomization.yaml"))
}

func TestAKustomizationReachesNoNetwork(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	t.Setenv("PATH", "") // so there is no git
	address := server.Listener.Addr().String()
	plugin := func(kind, fields string) string {
		return fmt.Sprintf(`'{apiVersion: builtin, kind: %s, metadata: {name: a}, %s}'`, kind, fields)
	}
	for _, text := range []string{
		`resources: ["URL"]`, `bases: ["URL"]`, `components: ["URL"]`, `crds: ["URL"]`, `configurations: ["URL"]`,
		`resources: ["ssh://` + address + `/a/b"]`, `resources: ["git@127.0.0.1:a/b"]`, `resources: ["git::URL"]`,
		`openapi: {path: "URL"}`, `patches: [{path: "URL"}]`, `patchesJson6902: [{path: "URL"}]`,
		`patchesStrategicMerge: ["URL"]`, `replacements: [{path: "URL"}]`,
		`configMapGenerator: [{name: a, files: ["k=URL"]}]`, `secretGenerator: [{name: a, env: "URL"}]`,
		`generators: ["URL"]`, `transformers: ["URL"]`, `validators: ["URL"]`,
		"transformers: [" + plugin("PatchTransformer", `path: "URL"`) + "]",
		"transformers: [" + plugin("PatchStrategicMergeTransformer", `paths: ["URL"]`) + "]",
		"transformers: [" + plugin("ReplacementTransformer", `replacements: [{path: "URL"}]`) + "]",
		"transformers: [" + plugin("ValueAddTransformer", `targetFilePath: "URL"`) + "]",
		"generators: [" + plugin("ConfigMapGenerator", `envs: ["URL"]`) + "]",
	} {
		tree{
			"app/kustomization.yaml":  "resources: [../base]",
			"base/kustomization.yaml": "namePrefix: a\n" + strings.ReplaceAll(text, "URL", server.URL+"/MARK/b"),
		}.enter(t)
		NewWithT(t).Expect(places(&Reader{}, "app")).Error().To(MatchError(And(
			HavePrefix("base/kustomization.yaml:2: this is remote"), Not(ContainSubstring("MARK")))), text)
	}
	NewWithT(t).Expect(requests.Load()).To(BeZero())
}

func TestAFaultOfAKustomizationIsNamed(t *testing.T) {
	const k = "app/kustomization.yaml"
	for want, files := range map[string]tree{
		k + ":2: resorces: is not a field":               {k: "namespace: a\nresorces: [pod.yaml]"},
		k + ":3: there is no file or folder app/b.yaml":  {k: "resources:\n- pod.yaml\n- b.yaml"},
		"it has the key resources twice":                 {k: "resources: [pod.yaml]\nresources: []"},
		"app/pod.yaml:1 (document 1): it has the key":    {"app/pod.yaml": podYAML + podYAML},
		"app/pod.yaml:1 (built by " + k + "): v1 has no": {"app/pod.yaml": objectOf("v1", "Pdo")},
		"item: is not a field of a list":                 {"app/pod.yaml": "{kind: List, items: [], item: []}"},
		"app/pod.yaml:1 (document 1): the Pod has no":    {"app/pod.yaml": "{apiVersion: v1, kind: Pod}"},
		"resource with name db does not match":           {k: "resources: [pod.yaml]\nreplicas: [{name: db, count: 1}]"},
		"kustomize would run helm":                       {k: "helmCharts: [{name: a}]"},
		"can have only one kustomization":                {"app/Kustomization": "resources: []"},
		"the folder app/b has no kustomization":          {k: "resources: [b]", "app/b/pod.yaml": podYAML},
		"is a base of itself": {
			k: "resources: [../other]", "other/kustomization.yaml": "resources: [../app]",
		},
		"app/ksops.yaml: ksops is a plugin": {
			k: "generators: [ksops.yaml]", "app/ksops.yaml": objectOf("viaduct.ai/v1", "ksops"),
		},
		"may only list resources": {
			k: "transformers: [more]", "app/more/kustomization.yaml": "namePrefix: a",
		},
		"spec.hostNetwrok: is not a field": {
			k:                "resources: [pod.yaml]\npatches: [{path: patch.yaml}]",
			"app/patch.yaml": strings.Replace(onHostPatch, "Network", "Netwrok", 1),
		},
		"no resource matches strategic merge patch": {
			k:                "resources: [pod.yaml]\npatches: [{path: patch.yaml}]",
			"app/patch.yaml": strings.Replace(onHostPatch, "web", "other", 1),
		},
		"literal": {k: "secretGenerator: [{name: a, literals: [a=MARK, MARK]}]"},
		"patch":   {k: "resources: [pod.yaml]\npatches: [{patch: 'password: MARK'}]"},
	} {
		all := tree{k: "resources: [pod.yaml]", "app/pod.yaml": podYAML}
		maps.Copy(all, files)
		all.enter(t)
		NewWithT(t).Expect(places(&Reader{}, ".")).Error().
			To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("MARK")))))
	}
}

func TestAKustomizationUsesNoFileFromOutsideTheRepository(t *testing.T) {
	g := NewWithT(t)
	tree{
		"private.env":                    "a=b",
		"repo/pod.yaml":                  podYAML,
		"repo/near/kustomization.yaml":   "resources: [../pod.yaml]",
		"repo/far/kustomization.yaml":    "secretGenerator: [{name: a, envs: [../../private.env]}]",
		"repo/linked/kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]",
		"repo/linked/a.env":              "-> ../../private.env",
	}.enter(t)
	t.Chdir("repo")
	g.Expect(places(&Reader{}, "near")).To(HaveExactElements("Pod web at pod.yaml:1"))
	g.Expect(places(&Reader{}, "far")).Error().To(MatchError(ContainSubstring("is outside")))
	g.Expect(places(&Reader{}, "linked")).Error().To(MatchError(ContainSubstring("is outside")))
}

func TestAManifestThatOnlyAGeneratorUsesIsNamed(t *testing.T) {
	tree{"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [../pod.yaml]}]", "pod.yaml": podYAML}.enter(t)
	r := &Reader{}
	NewWithT(t).Expect(places(r, ".")).To(HaveExactElements(HavePrefix("ConfigMap a-")))
	NewWithT(t).Expect(r.PassedOver).To(HaveExactElements(HaveField("Path", "pod.yaml")))
}

func TestAFileWithNoLastLineBreakIsReadAsEachToolReadsIt(t *testing.T) {
	tree{
		"kustomization.yaml": "resources: [a.yaml]",
		"a.yaml":             objectOf("v1", "ConfigMap") + "data:\n  a: |\n    text",
	}.enter(t)
	for path, want := range map[string]string{".": "text", "a.yaml": "text\n"} {
		NewWithT(t).Expect(new(Reader).Read([]string{path})).
			To(HaveExactElements(HaveField("Unstructured.Object", HaveKeyWithValue("data", HaveKeyWithValue("a", want)))))
	}
}
