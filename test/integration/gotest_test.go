//go:build integration

package integration

import (
	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/cluster"
	"github.com/haruspex/haruspex/internal/host/command"
)

// testGoTest runs both styles of examples/gotest in one test binary. The feature takes the cluster for the user's own,
// and finds the probe's image on its nodes.
func testGoTest(m *machine, name string) {
	kept, err := cluster.Find(name)
	m.Expect(err).To(Succeed())
	test := command.New("go", "test", "-count=1", "-v", "../../examples/gotest", "-kubeconfig", kept.Kubeconfig())
	test.Env = []string{"HARUSPEX_CLUSTER=" + name}
	m.Expect(test.Run(m.t.Context())).To(And(
		ContainSubstring("--- PASS: TestRootIsRemapped"),
		ContainSubstring("--- PASS: TestAsAFeature/user_namespaces/root_is_remapped"),
	))
}
