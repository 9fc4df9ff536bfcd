package userns

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/exit"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

func (c Check) loadText(documents ...string) (*experiment, error) {
	c.Files, c.Namespace, c.IDsPerPod = []string{"-"}, "shop", defaultIDs
	return c.loadFromFiles(check.NewInput(strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))))
}

func load(t *testing.T, c Check, documents ...string) *experiment {
	t.Helper()
	e, err := c.loadText(documents...)
	NewWithT(t).Expect(err).To(Succeed())
	return e
}

// assessed is what is found if the API server admits every pod.
func (e *experiment) assessed() (all []assessment) {
	for _, w := range e.workloads {
		all = append(all, e.assess(w, make([]answer, len(w.pods))))
	}
	return all
}

// brief has the label and the field of each finding.
func (a assessment) brief() string {
	var findings []string
	for _, f := range a.Findings {
		findings = append(findings, strings.TrimSpace(f.label()+" "+f.Field))
	}
	return strings.Join(findings, "; ")
}

func briefs(all []assessment) (lines []string) {
	for _, a := range all {
		lines = append(lines, strings.TrimSpace(a.Name+": "+a.brief()))
	}
	return lines
}

func podWith(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {" + spec + "}}"
}

// podMounting has one volume, "v".
func podMounting(source string) string {
	return podWith("containers: [{name: c, volumeMounts: [{name: v, mountPath: /v}]}], " +
		"volumes: [{name: v, " + source + "}]")
}

// page is a check.Printer.
type page struct{ strings.Builder }

func (p *page) Printf(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) Labelled(_ progress.Color, label, text string) { p.Printf("%s %s", label, text) }

func TestWrongFlags(t *testing.T) {
	files, namespaces := []string{"a"}, []string{"a"}
	for _, test := range []struct {
		check Check
		want  string
	}{
		{Check{}, "give one of"},
		{Check{Files: files, AllNamespaces: true}, "give one of"},
		{Check{FromNamespaces: namespaces, AllNamespaces: true}, "give one of"},
		{Check{Files: files, Excuses: []string{"fast"}}, "--excuse fast: write TYPE=NAME"},
		{Check{Files: files, Excuses: []string{"driver="}}, "write TYPE=NAME"},
		{Check{Files: files, IDsPerPod: 70000}, "a multiple of 65536"},
	} {
		NewWithT(t).Expect(test.check.validate()).To(MatchError(ContainSubstring(test.want)))
	}
}

func TestInputThatWouldLoseAWorkloadIsRefused(t *testing.T) {
	const block = "apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec: {hostPID: %t, containers: [{name: c}]}\n"
	for text, want := range map[string]string{
		fmt.Sprintf(block, "a", true) + fmt.Sprintf(block, "b", false):     "twice",
		"{apiVersion: apps/v1, kind: Daemonset, metadata: {name: a}}":      "Daemonset",
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}":     "spec.template.spec has no container",
		podWith("containers: [{name: c}], securityContext: {runAsUsr: 1}"): "runAsUsr",
	} {
		_, err := Check{}.loadText(podWith("containers: [{name: c}]"), text)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestInputWithNoWorkloadIsIncomplete(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	g.Expect(os.CopyFS(".", fstest.MapFS{
		"chart/Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
		"config.yaml":      {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")},
		"empty.yaml":       {},
	})).To(Succeed())
	loadPath := func(path string) (*experiment, error) {
		return (&Check{Files: []string{path}}).loadFromFiles(check.NewInput(nil))
	}
	g.Expect(loadPath("chart")).Error().To(HaveField("Status", exit.Incomplete))
	g.Expect(loadPath("config.yaml")).Error().To(HaveField("Status", exit.Incomplete))
	g.Expect(loadPath("empty.yaml")).Error().To(MatchError(manifest.ErrNoObject))
}

func TestAWorkloadThatWasPassedOverIsIncomplete(t *testing.T) {
	g, pod := NewWithT(t), "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: c}]}"
	t.Chdir(t.TempDir())
	g.Expect(os.CopyFS(".", fstest.MapFS{"a.yaml": {Data: []byte(pod)}, ".k8s/b.yaml": {Data: []byte(pod)}})).To(Succeed())
	e, err := (&Check{Files: []string{"."}}).loadFromFiles(check.NewInput(nil))
	g.Expect(err).To(Succeed())
	g.Expect(admitted.Objects(e.unread)).To(ConsistOf(And(
		HaveField("Outcome", reports.ObjectIncomplete), HaveField("Message", ContainSubstring("--exclude .k8s")))))
}

func TestOnlyRunNeedsNodes(t *testing.T) {
	g, text := NewWithT(t), podWith("containers: [{name: c}]")
	e := load(t, Check{}, text)
	g.Expect(e.Size()).To(Equal(target.APIServerOnly))
	g.Expect(e.Claims()).To(And(HaveLen(3), HaveEach(HaveField("Needs", BeEmpty()))))
	e.startsPods = true
	g.Expect(e.Size()).To(Equal(target.Nodes))
	g.Expect(e.Claims()).To(HaveLen(4))
}

func TestExcuses(t *testing.T) {
	documents := []string{
		podMounting("persistentVolumeClaim: {claimName: data}"),
		claimWith("data", "storageClassName: san"),
		classOf("san", "san.example.com", ""),
	}
	for excuse, want := range map[string]reports.ObjectOutcome{
		"driver=san.example.com":   reports.ObjectExcused,
		"storage-class=san":        reports.ObjectExcused,
		"claim=shop/data":          reports.ObjectExcused,
		"claim=other/data":         reports.ObjectIncomplete,
		"driver=san":               reports.ObjectIncomplete,
		"storage-class=_default":   reports.ObjectIncomplete,
		"device=san.example.com":   reports.ObjectIncomplete,
		"driver=other.example.com": reports.ObjectIncomplete,
	} {
		e := load(t, Check{Excuses: []string{excuse}}, documents...)
		NewWithT(t).Expect(fit.Objects(e.assessed())).To(ConsistOf(HaveField("Outcome", want)), excuse)
		NewWithT(t).Expect(len(e.excuses.unused()) == 0).To(Equal(want == reports.ObjectExcused), excuse)
	}

	e := load(t, Check{Excuses: []string{"driver=kubernetes.io/nfs"}}, podMounting("nfs: {server: a, path: /}"))
	NewWithT(t).Expect(e.assessed()[0].status()).To(Equal(blocked), "what breaks has no excuse")
}

func TestEveryUnknownFindingSuggestsAFlagThatExcusesIt(t *testing.T) {
	for _, text := range []string{
		podMounting("persistentVolumeClaim: {claimName: absent}"),
		podMounting("ephemeral: {volumeClaimTemplate: {spec: {}}}"),
		podMounting(`ephemeral: {volumeClaimTemplate: {spec: {storageClassName: ""}}}`),
		podMounting("hostPath: {path: /mnt/data/}"),
		podMounting("emptyDir: {medium: HugePages}"),
		podMounting("image: {reference: a}"),
		podWith("containers: [{name: c}], runtimeClassName: kata"),
		podWith("containers: [{name: c, resources: {limits: {example.com/fpga: 1}}}]"),
	} {
		g, a := NewWithT(t), load(t, Check{}, text).assessed()[0]
		g.Expect(a.status()).To(Equal(incomplete), text)
		excuse, isExcuse := strings.CutPrefix(a.Findings[0].Excusable, "--excuse ")
		g.Expect(isExcuse).To(BeTrue(), text)
		g.Expect(load(t, Check{Excuses: []string{excuse}}, text).assessed()[0].status()).To(Equal(excused), text)
	}
}
