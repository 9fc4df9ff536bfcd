package incluster

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/reports"
)

func TestAClusterReportPassesOnlyWhatWasProvenOfTheCluster(t *testing.T) {
	g := NewWithT(t)
	claim := func(verdict reports.Verdict, level reports.Level, fidelity reports.Fidelity) reports.Claim {
		return reports.Claim{Verdict: verdict, Level: level, Fidelity: fidelity}
	}
	unchecked := claim(reports.Skipped, reports.Required, reports.Real)
	unchecked.Skip = &reports.Skip{Kind: reports.NotChecked}
	report := &reports.Report{Result: reports.Failed, Claims: []reports.Claim{
		claim(reports.Proven, reports.Required, reports.Real), claim(reports.Proven, reports.Required, reports.Reference),
		claim(reports.Refuted, reports.Advisory, reports.Real), claim(reports.Refuted, reports.Required, reports.Real),
		claim(reports.Inconclusive, reports.Required, reports.Real), unchecked,
	}}
	g.Expect(ClusterReport("a").of(report).Summary).To(Equal(map[outcome]int{
		"pass":  1,
		"warn":  2,
		"fail":  1,
		"error": 2,
		"skip":  0,
	}))
	interrupted := &reports.Report{Result: reports.Incomplete, Interrupted: true, Claims: report.Claims[:1]}
	g.Expect(ClusterReport("a").of(interrupted).Summary).To(HaveKeyWithValue(outcome("error"), 1))
}

// The file has parts of the pod that Sonobuoy v0.57.5 made of the plugin.
func TestThePluginWritesWhereSonobuoysWorkerReads(t *testing.T) {
	g, plugin := NewWithT(t), Runner{}.Plugin()
	recorded, err := os.ReadFile("testdata/sonobuoy-pod.json")
	g.Expect(err).To(Succeed())
	var made corev1.PodSpec
	g.Expect(json.Unmarshal(recorded, &made)).To(Succeed())
	ours, shared := made.Containers[0], made.Containers[1].VolumeMounts[0]
	g.Expect(plugin.Spec.VolumeMounts).To(ContainElement(shared))
	g.Expect(ours.Env).To(ContainElement(corev1.EnvVar{Name: sonobuoyVariable, Value: shared.MountPath}))
	g.Expect(plugin.PodSpec.ServiceAccountName).To(Equal(made.ServiceAccountName))
}

func TestSonobuoyIsToldOfTheArchive(t *testing.T) {
	g, report, results := NewWithT(t), t.TempDir(), t.TempDir()
	t.Setenv(sonobuoyVariable, results)
	g.Expect(reports.Files{reports.JUnitFile: []byte("<testsuites/>")}.Save(report)).To(Succeed())
	g.Expect(ToSonobuoy.Make(report, nil)).To(Succeed())
	archive, err := os.ReadFile(filepath.Join(results, "done"))
	g.Expect(err).To(Succeed())
	g.Expect(command.New("tar", "-xzOf", string(archive), reports.JUnitFile).Run(t.Context())).To(Equal("<testsuites/>"))
	g.Expect(ToSonobuoy.Fail(errors.New("exit status 1"))).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(results, "done"))).To(Equal(archive), "a refuted run keeps its report")
}

func TestSonobuoyIsToldWhyThereIsNoReport(t *testing.T) {
	g, results := NewWithT(t), t.TempDir()
	t.Setenv(sonobuoyVariable, results)
	g.Expect(ToSonobuoy.Fail(errors.New("no <key> & no \x00luck"))).To(Succeed())
	file := filepath.Join(results, reports.JUnitFile)
	g.Expect(os.ReadFile(filepath.Join(results, "done"))).To(BeEquivalentTo(file))
	content, err := os.ReadFile(file)
	g.Expect(err).To(Succeed())
	var suite struct {
		Error string `xml:"testcase>error"`
	}
	g.Expect(xml.Unmarshal(content, &suite)).To(Succeed())
	g.Expect(suite.Error).To(HavePrefix("no <key> & no "))
}

func TestAClusterReportWarnsOfAHazardThatIsPresent(t *testing.T) {
	for verdict, want := range map[reports.Verdict]outcome{reports.Proven: "warn", reports.Refuted: "pass"} {
		hazard := reports.Claim{Verdict: verdict, Level: reports.Advisory, Fidelity: reports.Real, Hazard: true}
		NewWithT(t).Expect(resultOf(&reports.Report{}, hazard)).To(Equal(want))
	}
}
