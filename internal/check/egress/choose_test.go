package egress

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/reports"
)

const prometheus = "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: metrics}}\n---\n"

func TestAnOperatorsKindIsIncompleteUnlessExcused(t *testing.T) {
	for excused, want := range map[string]reports.ObjectOutcome{
		"Kafka": reports.ObjectIncomplete, "prometheus": reports.ObjectExcused,
	} {
		g := NewWithT(t)
		c := &Check{Files: []string{"-"}, Namespace: "shop", ExcusedKinds: []string{excused}}
		loaded, err := loadWith(c, check.NewInput(strings.NewReader(prometheus+workload)))
		g.Expect(err).To(Succeed())
		g.Expect(evidence{Checked: loaded.plan.subject()}.restrictionResult()).To(HaveExactElements(
			HaveField("Name", "Pod agent"), And(HaveField("Name", "Prometheus metrics"), HaveField("Outcome", want))))
	}
	NewWithT(t).Expect(load(prometheus, "")).Error().To(MatchError(ContainSubstring("only its controller knows")))
}

func TestWorkloadsThatAsRulesOutAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	NewWithT(t).Expect(os.WriteFile("agent.yaml", []byte(workload), 0o600)).To(Succeed())
	for _, as := range []string{"pod/agent", "agent.yaml"} {
		g := NewWithT(t)
		loaded, err := load(prometheus+workload+template("service: true"), as)
		g.Expect(err).To(Succeed())
		g.Expect(loaded.plan.Unjudged).To(BeEmpty())
		g.Expect(loaded.plan.Notes).To(HaveExactElements(HaveSuffix(": Prometheus metrics, SandboxTemplate t")))
	}
}
