package manifest

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const jobYAML = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate}\nspec:\n  template:\n    spec:\n" +
	"      containers:\n      - {name: c, image: a}\n"

func unjudgedPaths(g Gomega, r *Reader, paths ...string) (found []string) {
	g.Expect(r.Read(paths)).Error().To(Succeed())
	for _, one := range r.Unjudged() {
		found = append(found, one.Path)
	}
	return found
}

func TestAWorkloadThatWasPassedOverIsUnjudged(t *testing.T) {
	g := NewWithT(t)
	indented := "  " + strings.ReplaceAll(jobYAML, "\n", "\n  ")
	tree{
		"pod.yaml":                 podYAML,
		".deploy/prod/job.yaml":    jobYAML,
		".job.yaml":                jobYAML,
		"job.yaml.j2":              jobYAML,
		"playbook.yaml":            "definition:\n" + indented,
		"job.yaml.orig":            jobYAML,
		"service.yaml.j2":          objectOf("v1", "Service"),
		"values.yaml":              "containers: []\nextra: [{apiVersion: v1, kind: Service}]",
		".github/workflows/ci.yml": "run: |\n" + indented,
		"node_modules/a/job.yaml":  jobYAML,
		".base/kustomization.yaml": "resources: [job.yaml]",
		".base/job.yaml":           jobYAML,
		"app/kustomization.yaml":   "resources: [../.base]",
		"app/unused.yaml":          jobYAML,
	}.enter(t)
	g.Expect(unjudgedPaths(g, &Reader{}, ".")).To(ConsistOf(".deploy", ".job.yaml", "job.yaml.j2", "playbook.yaml"))

	excluding := &Reader{Excluded: []string{".job.yaml", "playbook.yaml"}}
	g.Expect(unjudgedPaths(g, excluding, ".", ".deploy", "job.yaml.j2")).To(BeEmpty())
}

func TestAWorkloadOfAnotherRenderingIsUnjudged(t *testing.T) {
	g := NewWithT(t)
	enterChart(t, tree{
		"web/templates/upgrade.yaml": "{{ if .Release.IsUpgrade }}{{ with 1 }}{{ end }}\n" + jobYAML + "{{ end }}",
		"web/templates/lookup.yaml":  "{{ if lookup \"v1\" \"Secret\" \"a\" \"b\" }}\n" + jobYAML + "{{ end }}",
		"web/templates/install.yaml": "{{ if .Release.IsInstall }}\n" + jobYAML + "{{ end }}",
		"web/templates/off.yaml":     "{{ if .Values.on }}{{ if .Release.IsInstall }}#{{ end }}\n" + jobYAML + "{{ end }}",
	})
	g.Expect(unjudgedPaths(g, &Reader{}, "web")).To(ConsistOf("web/templates/upgrade.yaml", "web/templates/lookup.yaml"))

	r := &Reader{Excluded: []string{"web/templates/upgrade.yaml"}}
	g.Expect(unjudgedPaths(g, r, "web")).To(ConsistOf("web/templates/lookup.yaml"))
	g.Expect(r.UnusedExclusion()).To(BeEmpty())
}
