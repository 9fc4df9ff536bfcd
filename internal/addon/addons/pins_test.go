package addons

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/mod/modfile"

	"github.com/haruspex/haruspex/internal/images"
)

func versionsIn(t *testing.T, folder string) map[string]string {
	t.Helper()
	g := NewWithT(t)
	content, err := os.ReadFile(folder + "/go.mod.pin")
	g.Expect(err).To(Succeed())
	pin, err := modfile.Parse(folder, content, nil)
	g.Expect(err).To(Succeed())
	versions := map[string]string{}
	for _, required := range pin.Require {
		versions[required.Mod.Path] = required.Mod.Version
	}
	return versions
}

// One other version of any of these costs a cold run a minute, since client-go is then compiled again.
func TestPinsThatShareKubernetesCompiledPackagesHaveItsVersions(t *testing.T) {
	const components = "../../../fixtures/components/"
	kubernetes := versionsIn(t, components+"kubernetes-"+images.DefaultVersion)
	for _, folder := range []string{components + "coredns", "../metricsserver", "../networkpolicies"} {
		own := versionsIn(t, folder)
		for _, module := range []string{
			"k8s.io/client-go", "k8s.io/api", "k8s.io/apimachinery", "k8s.io/kube-openapi", "k8s.io/klog/v2", "k8s.io/utils",
			"golang.org/x/net", "golang.org/x/sys", "golang.org/x/text", "golang.org/x/oauth2", "golang.org/x/time",
			"github.com/go-logr/logr", "github.com/go-openapi/swag", "google.golang.org/protobuf",
		} {
			NewWithT(t).Expect(own[module]).To(And(Not(BeEmpty()), Equal(kubernetes[module])), "%s in %s", module, folder)
		}
	}
}
