package check

import (
	"bytes"
	"os"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"

	"github.com/haruspex/haruspex/internal/text/progress"
)

// loadRepository loads a check in a folder with a chart and other files, and returns what was printed.
func loadRepository(t *testing.T, f *fakeCheck, kubernetesVersion string, args ...string) (string, error) {
	t.Helper()
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	g.Expect(os.CopyFS(".", fstest.MapFS{
		"web/Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
		"web/templates/a.yaml": {Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}." +
			"{{ .Release.Namespace }}.{{ .Values.stage }}.{{ .Capabilities.KubeVersion.Minor }}")},
		"web/examples/b.yaml": {Data: []byte(oneObject)},
		"plain.yaml":          {Data: []byte(oneObject)},
		"prod.yaml":           {Data: []byte("stage: prod")},
		"test.yaml":           {Data: []byte("stage: test")},
	})).To(Succeed())

	flags, in := Flags{pflag.NewFlagSet("fake", pflag.ContinueOnError)}, NewInput(nil)
	f.AddFlags(flags)
	flags.Namespace(new(string))
	in.AddFlags(flags)
	g.Expect(flags.Parse(args)).To(Succeed())
	g.Expect(in.setRelease(kubernetesVersion)).To(Succeed())
	var out bytes.Buffer
	display := progress.New(&out)
	_, err := load(t.Context(), f, in, display)
	display.Close()
	return out.String(), err
}

func TestTheFlagsReachAChart(t *testing.T) {
	f := &fakeCheck{}
	_, err := loadRepository(t, f, "1.35", "-f", "web", "--values", "prod.yaml", "-n", "shop", "--release-name", "blue")
	NewWithT(t).Expect(err).To(Succeed())
	NewWithT(t).Expect(f.objects[0].GetName()).To(Equal("blue.shop.prod.35"))
}

func TestItSaysWhatWasReadAndPassedOver(t *testing.T) {
	NewWithT(t).Expect(loadRepository(t, &fakeCheck{}, "", "-f", ".", "--values", "prod.yaml")).To(Equal(
		"read         values from prod.yaml\n" +
			"read         1 object from web/Chart.yaml\n" +
			"read         1 object from plain.yaml\n" +
			"passed over  not a Kubernetes object: test.yaml\n" +
			"passed over  not a template of web/Chart.yaml: web/examples/b.yaml\n"))
}

func TestValuesThatNoChartUsesAreRefused(t *testing.T) {
	_, err := loadRepository(t, &fakeCheck{}, "", "-f", "plain.yaml", "--values", "prod.yaml")
	NewWithT(t).Expect(err).To(MatchError("--values is for a Helm chart, and the input has none"))
}

func TestAnExclusionWithNoEffectIsRefused(t *testing.T) {
	g := NewWithT(t)
	g.Expect(loadRepository(t, &fakeCheck{}, "", "-f", ".", "--exclude", "web")).
		To(ContainSubstring("passed over  named by --exclude: web\n"))
	_, err := loadRepository(t, &fakeCheck{}, "", "-f", "plain.yaml", "--exclude", "web")
	g.Expect(err).To(MatchError(HavePrefix("--exclude: web is in no folder")))
}
