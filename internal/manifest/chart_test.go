package manifest

import (
	"bytes"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
)

// configMapNamed is a template.
func configMapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// enterChart writes the chart web, with the changes.
func enterChart(t *testing.T, changes tree) {
	t.Helper()
	files := tree{
		"web/Chart.yaml":       "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"web/values.yaml":      "size: small\nnested: {a: one, b: two}\n",
		"web/templates/a.yaml": configMapNamed("{{ .Values.size }}"),
	}
	maps.Copy(files, changes)
	files.enter(t)
}

func pack(g Gomega, folder, into string) {
	loaded, err := loader.LoadDir(folder)
	g.Expect(err).To(Succeed())
	g.Expect(chartutil.Save(loaded, into)).Error().To(Succeed())
	g.Expect(os.RemoveAll(folder)).To(Succeed())
}

func TestAChartIsReadWithItsSubchartsDefinitionsAndHooks(t *testing.T) {
	g := NewWithT(t)
	enterChart(t, tree{
		"web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n" +
			"- {name: db, version: 1.0.0, alias: store}\n- {name: cache, version: 1.0.0}\n" +
			"- {name: extra, version: 1.0.0, condition: extra.enabled}\n",
		"web/values.yaml":            "size: small\nstore: {name: mine}\nextra: {enabled: false}\n",
		"web/templates/NOTES.txt":    "Welcome: to: web",
		"web/templates/_helpers.tpl": `{{ define "name" }}{{ .Release.Name }}{{ end }}`,
		"web/templates/hook.yaml": "{{- if true }}\n" + configMapNamed(`{{ include "name" . }}`) +
			"  annotations: {helm.sh/hook: pre-install}\n{{- end }}\n---\n{{- \"\" -}}\n" + objectOf("v1", "Secret"),
		"web/templates/widget.yaml": `{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}` + "\n" +
			objectOf("example.com/v1", "Widget") + "{{ end }}",
		"web/crds/widget.yaml": objectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition") +
			"spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1, served: true}]}\n",
		"web/ci/pod.yaml":                   podYAML,
		"web/charts/sql/Chart.yaml":         "{apiVersion: v2, name: db, version: 1.0.0}",
		"web/charts/sql/templates/a.yaml":   configMapNamed("{{ .Values.name }}"),
		"web/charts/extra/Chart.yaml":       "{apiVersion: v2, name: extra, version: 1.0.0}",
		"web/charts/extra/templates/a.yaml": podYAML,
		"cache/Chart.yaml":                  "{apiVersion: v2, name: cache, version: 1.0.0}",
		"cache/templates/a.yaml":            configMapNamed("cache"),
	})
	pack(g, "cache", "web/charts")
	r := &Reader{}
	g.Expect(places(r, ".")).To(HaveExactElements(
		"CustomResourceDefinition a at web/crds/widget.yaml:1",
		"ConfigMap small at web/templates/a.yaml:2",
		"ConfigMap web at web/templates/hook.yaml:3", "Secret a at web/templates/hook.yaml:11",
		"Widget a at web/templates/widget.yaml:3",
		"ConfigMap cache at web/charts/cache-1.0.0.tgz:1",
		"ConfigMap mine at web/charts/sql/templates/a.yaml:2",
	))
	g.Expect(r.Sources).To(HaveExactElements(Source{Path: "web/Chart.yaml", Form: Chart, Objects: 7}))
	g.Expect(r.PassedOver).To(HaveExactElements(
		PassedOver{Path: "web/ci/pod.yaml", Reason: "not a template of web/Chart.yaml"}))

	pack(g, "web", ".")
	for _, path := range []string{".", "web-1.0.0.tgz"} {
		g.Expect(new(Reader).Read([]string{path})).To(And(
			HaveLen(7), ContainElement(HaveField("Source", "web-1.0.0.tgz/templates/a.yaml:2 (rendered)"))))
	}
}

func TestLaterValuesWin(t *testing.T) {
	enterChart(t, tree{
		"web/templates/a.yaml": configMapNamed(
			`{{ .Values.size }}.{{ .Values.nested.a }}.{{ .Values.nested.b | default "gone" }}.{{ kindOf .Values.count }}`),
		"first.yaml":  "size: medium\nnested: {a: first}\ncount: 1\n",
		"second.json": `{"size": "large", "nested": {"b": null}}`,
	})
	r := &Reader{Charts: ChartOptions{ValuesFiles: []string{"first.yaml", "second.json"}}}
	NewWithT(t).Expect(places(r, "web")).To(HaveExactElements(HavePrefix("ConfigMap large.first.gone.float64 ")))
}

func TestAChartSeesOnlyTheAPIsThatAreServed(t *testing.T) {
	for version, want := range map[string]string{
		"policy/v1": "true", "policy/v1/PodDisruptionBudget": "true", "policy/v1beta1": "false",
		"monitoring.coreos.com/v1": "true", "cert-manager.io/v1": "false",
	} {
		enterChart(t, tree{"web/templates/a.yaml": configMapNamed(`a-{{ .Capabilities.APIVersions.Has "` + version + `" }}`)})
		r := &Reader{Charts: ChartOptions{APIVersions: []string{"monitoring.coreos.com/v1"}}}
		NewWithT(t).Expect(places(r, "web")).To(HaveExactElements(HavePrefix("ConfigMap a-"+want)), version)
	}
}

func TestAChartMayRepeatAKeyAsHelmAllows(t *testing.T) {
	enterChart(t, tree{"web/templates/a.yaml": configMapNamed("first") + "  name: last\n"})
	r := &Reader{}
	NewWithT(t).Expect(places(r, "web")).To(HaveExactElements(HavePrefix("ConfigMap last")))
	NewWithT(t).Expect(r.PassedOver).To(HaveExactElements(
		HaveField("Path", "metadata.name in web/templates/a.yaml:2 (rendered)")))
}

func TestAFaultOfAChartIsNamedWithNoValue(t *testing.T) {
	const template, values, schema = "web/templates/a.yaml", "web/values.yaml", "web/values.schema.json"
	const description = "{apiVersion: v2, name: web, version: 1.0.0, "
	for want, changes := range map[string]tree{
		"charts/ lacks db":               {"web/Chart.yaml": description + "dependencies: [{name: db, version: 1.0.0}]}"},
		"needs Kubernetes <1.20":         {"web/Chart.yaml": description + "kubeVersion: <1.20}"},
		template + ":2: set the host":    {template: "\n{{ required \"set the host\" .Values.host }}"},
		template + ":1: (hidden) is bad": {template: `{{ fail (print .Values.a " is bad") }}`, values: "a: MARK"},
		template + ":1: at <.Values.a>":  {template: "{{ range .Values.a }}{{ end }}", values: "a: MARK"},
		template + ":3: ":                {template: "\n\n{{ tpl .Values.a . }}", values: `a: "MARK\t{{ nope }}"`},
		template + ":1: function":        {template: "{{ nope }}"},
		"the output of " + template:      {template: "a: {{ .Values.a }}", values: `a: "*MARK"`},
		"it has the key kind twice":      {template: podYAML + podYAML},
		"imagee: is not a field":         {template: podYAML + "    imagee: a\n"},
		"indented with a tab":            {values: "a:\n\tb: MARK"},
		"cannot load values.yaml":        {values: "a: *MARK"},
		`.Values.a breaks the rule "pattern"`: {
			schema: `{"properties": {"a": {"pattern": "^x$"}}}`, values: "a: MARK",
		},
	} {
		enterChart(t, changes)
		r := &Reader{Charts: ChartOptions{KubernetesVersion: "v1.36.3"}}
		NewWithT(t).Expect(places(r, "web")).Error().
			To(MatchError(And(ContainSubstring(want), Not(ContainSubstring("MARK")))))
	}
}

func TestHelmsWarningsAreNotPrinted(t *testing.T) {
	enterChart(t, tree{"web/values.yaml": "size: a\nb: {c: {password: MARK}}", "mine.yaml": "b: {c: text}"})
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	r := &Reader{Charts: ChartOptions{ValuesFiles: []string{"mine.yaml"}}}
	NewWithT(t).Expect(places(r, "web")).To(HaveLen(1))
	NewWithT(t).Expect(logged.String()).To(BeEmpty())
}

func TestAChartsSchemaReachesNoNetwork(t *testing.T) {
	g := NewWithT(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for _, schema := range []string{`{"$ref": "URL/a.json"}`, `{"$schema": "URL/a.json"}`} {
		enterChart(t, tree{"web/values.schema.json": strings.ReplaceAll(schema, "URL", server.URL)})
		r := &Reader{}
		g.Expect(places(r, "web")).To(HaveLen(1))
		g.Expect(r.PassedOver).To(HaveExactElements(HaveField("Path", "web/values.schema.json")))
	}
	g.Expect(requests.Load()).To(BeZero())
}

func TestATemplateThatMayRenderMoreOnAClusterIsNamed(t *testing.T) {
	for condition, want := range map[string]string{
		`lookup "v1" "Secret" "a" "b"`: "lookup", `getHostByName "localhost"`: "getHostByName",
		".Release.IsUpgrade": "upgrade", "not .Release.IsInstall": "upgrade",
	} {
		enterChart(t, tree{"web/templates/b.yaml": "{{ if " + condition + " }}\n" + podYAML + "{{ end }}"})
		r := &Reader{}
		NewWithT(t).Expect(places(r, "web")).To(HaveExactElements(HavePrefix("ConfigMap")))
		NewWithT(t).Expect(r.PassedOver).To(HaveExactElements(
			And(HaveField("Path", "web/templates/b.yaml"), HaveField("Reason", ContainSubstring(want)))))
	}
}
