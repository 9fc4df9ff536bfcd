package resilience

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/report/evidence"
	"github.com/haruspex/haruspex/internal/report/plot"
)

// The report knows a timeline only by the names of its members.
func TestTheReportPlotsTheTimelineWithItsFaults(t *testing.T) {
	g := NewWithT(t)
	recorded, err := os.ReadFile("testdata/service-meets-objectives.json")
	g.Expect(err).To(Succeed())
	plots := plot.Of(evidence.ShapesOf(evidence.Arms(recorded)...))
	g.Expect(plots).To(HaveLen(1))
	for _, label := range []string{podKill, drain, rollout, "requests a second", "slowest answer in ms", "ready pods"} {
		g.Expect(plots[0].Texts).To(ContainElement(HaveField("Text", label)))
	}
	g.Expect(plots[0].Strokes).To(ContainElement(HaveField("Class", "line line1")), "the failed requests")
}
